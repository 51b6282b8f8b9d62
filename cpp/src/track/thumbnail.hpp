#pragma once

#include <array>
#include <numeric>

#include "image/warp.hpp"

namespace carshape {

/// A region at 16 x 16 px. It tells one scene from the next.
class Thumbnail {
 public:
  Thumbnail() = default;
  Thumbnail(const ImageView& image, const Box& region) {
    constexpr Size kSize{kTile, kTile};
    const Grey small = warp(image, map_between(kSize.box(), region), kSize);
    const int mean = std::accumulate(small.pixels.begin(), small.pixels.end(), 0) / count(values_);
    for (int i = 0; i < count(values_); ++i) values_[i] = static_cast<std::int16_t>(small.pixels[i] - mean);
  }

  /// The correlation, from -1 to 1.
  double likeness(const Thumbnail& other) const {
    return product(other) / std::sqrt(product(*this) * other.product(other) + 1);
  }

 private:
  double product(const Thumbnail& other) const {
    return std::inner_product(values_.begin(), values_.end(), other.values_.begin(), 0);
  }

  std::array<std::int16_t, std::size_t{kTile} * kTile> values_{};
};

}  // namespace carshape
