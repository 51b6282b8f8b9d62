#pragma once

#include "image/warp.hpp"

namespace carshape {

/// An image as a view model sees it: for a mirrored view x is negated, and no pixel is moved.
struct Canvas {
  Canvas(const ImageView& pixels, bool mirrored) : image(pixels), flip(Affine::scaling(mirrored ? -1 : 1, 1)) {}

  Grey window(const Affine& canvas_from_window, Size size) const {
    return warp(image, flip * canvas_from_window, size);
  }

  ImageView image;
  Affine flip;  // its own inverse
};

}  // namespace carshape
