// Training keeps its pixels in grey, and their colours more coarsely, which takes half the memory of a colour image.
#pragma once

#include <optional>

#include "image/features.hpp"

namespace carshape {

/// Exchanges the left and the right of a picture of this size, if `mirrored`.
inline Affine mirror_if(bool mirrored, Size size) {
  return mirrored ? Affine::scaling(-1, 1, {size.width - 1.0, 0}) : Affine{};
}

struct Picture {
  Picture() = default;
  explicit Picture(const ImageView& image);
  /// A window, whose colours are those of its cells.
  Picture(Grey pixels, Colours cells) : grey(std::move(pixels)), colours(std::move(cells)), step(kCellStep) {}

  /// A window from `region`, which is in whole px; its border repeats. `mesh` is relative to the whole picture.
  Picture window(const Points& mesh, Size size, double blur = 1, std::optional<Box> region = {}) const;
  FeatureMap features(int panel = 0) const { return cell_features(grey, colours, panel); }
  /// Blue, green and red for each pixel.
  std::vector<std::uint8_t> in_colour() const;

  Grey grey;
  Colours colours;
  int step = 3;  // px between colours
};

}  // namespace carshape
