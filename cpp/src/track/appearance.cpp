#include "track/appearance.hpp"

namespace carshape {

Appearance::Appearance(ImageView image, const Box& box) {
  constexpr double kInner = 0.8;  // the rest of a box is mostly background
  constexpr Size kWindow{2 * kSide * kCellStep, 2 * kSide * kCellStep};
  if (image.channels == 1) std::tie(image.channels, image.channel_stride) = std::pair(3, 0);
  const Colours colours =
      sample_colours(image, mesh_of(kWindow, map_between(kWindow.box(), scaled(box, kInner))), kWindow);
  for (int i = 0; i < count(colours.cells); ++i) {
    for (int c = 0; c < 3; ++c) {
      const float share = static_cast<float>(colours.cells[i][c]) / 4;
      cells_[i / colours.columns / 2 * kSide + i % colours.columns / 2][c] += share;
      brightness_ += share;
    }
  }
}

double Appearance::distance(const Appearance& other) const {
  const auto at_gain = [&](float gain) {
    std::array<float, kCells> gaps{};
    for (int i = 0; i < kCells; ++i) {
      for (int c = 0; c < 3; ++c) gaps[i] = std::max(gaps[i], std::abs(cells_[i][c] - gain * other.cells_[i][c]));
    }
    constexpr int kRank = kCells * 6 / 10;
    std::nth_element(gaps.begin(), gaps.begin() + kRank, gaps.end());
    return gaps[kRank];
  };
  return std::min(at_gain(1), at_gain(std::clamp(brightness_ / other.brightness_, 0.87F, 1.15F)));
}

}  // namespace carshape
