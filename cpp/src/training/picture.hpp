// Training keeps its pixels in grey, and their colours more coarsely, which takes half the memory of a colour image.
#pragma once

#include "image/features.hpp"

namespace carshape {

/// Exchanges the left and the right of a picture of this size, if `mirrored`.
inline Affine mirror_if(bool mirrored, Size size) {
  return mirrored ? Affine::scaling(-1, 1, {size.width - 1.0, 0}) : Affine{};
}

/// Takes a mesh to a finer or coarser grid over the same area.
inline Affine regridded(double factor) { return Affine::scaling(factor, factor).pinned({-0.5, -0.5}, {-0.5, -0.5}); }

struct Picture {
  static constexpr int kStoredStep = 3;

  Picture() = default;
  explicit Picture(const ImageView& image);
  /// A window, whose colours are those of its cells.
  Picture(Grey pixels, Colours cells) : grey(std::move(pixels)), colours(std::move(cells)), step(kCellStep) {}

  FeatureMap features(int panel = 0) const { return cell_features(grey, colours, panel); }
  /// Blue, green and red for each pixel.
  std::vector<std::uint8_t> in_colour() const;

  Grey grey;
  Colours colours;
  int step = kStoredStep;  // px between colours
};

}  // namespace carshape
