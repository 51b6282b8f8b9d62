#pragma once

#include "image/warp.hpp"

namespace carshape {

/// A region as it once looked. While only noise has changed there, fitting again would only add jitter.
class Stillness {
 public:
  Stillness(const ImageView& frame, const Box& region);

  bool holds(const ImageView& frame) const;

 private:
  Affine frame_from_patch_;
  Grey patch_;
  int texture_ = 0;  // the sum of its squared slopes
};

}  // namespace carshape
