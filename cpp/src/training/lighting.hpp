#pragma once

#include "training/picture.hpp"

namespace carshape {

/// Another day and another camera: colours, contrast and noise.
void relight(Picture& picture, Random& random);

/// Now and then, haze or dust that thickens towards the top, where things are farther off.
void add_weather(Picture& picture, Random& random);

}  // namespace carshape
