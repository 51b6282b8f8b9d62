#pragma once

#include "training/picture.hpp"

namespace carshape {

/// Another day and another camera: colours, contrast and noise.
void relight(Picture& picture, Random& random);

}  // namespace carshape
