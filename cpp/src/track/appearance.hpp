#pragma once

#include <array>

#include "image/colour.hpp"

namespace carshape {

/// An object's colours on a coarse grid. They tell it from another that takes its place.
class Appearance {
 public:
  Appearance(ImageView image, const Box& box);

  /// In grey levels. A change of exposure counts for little, and so does whatever covers a third of the object.
  double distance(const Appearance& other) const;

 private:
  static constexpr int kSide = 8, kCells = kSide * kSide;

  std::array<std::array<float, 3>, kCells> cells_{};
  float brightness_ = 1;
};

}  // namespace carshape
