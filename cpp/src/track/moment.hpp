#pragma once

#include "fit/fit.hpp"

namespace carshape {

/// One frame, and all that its tracks need to know of it.
struct Moment {
  const ModelData& model;
  ImageView frame;
  const Camera* camera = nullptr;
  double seconds = 0;  // since the frame before
  bool timed = false;  // whether those are the caller's, and not a guess
};

}  // namespace carshape
