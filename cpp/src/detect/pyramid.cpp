#include "detect/pyramid.hpp"

namespace carshape {
namespace {

constexpr double kSizeMargin = 0.8;  // a box a little under the least size may be that of an object over it

struct Stretch {
  /// From where to where a box is clear of the ends at which the level goes on.
  Point uncut(int whole, bool wanted) const {
    constexpr double kClear = 6, kFar = 1e6;
    return {wanted && first > 0 ? kClear : -kFar, wanted && first + length < whole ? length - kClear : kFar};
  }

  int first, length, core_first, core_end;
};

/// Neighbouring stretches share `context` px on each side.
std::vector<Stretch> cut(int length, int longest, int context, int stride) {
  if (length <= longest) return {{0, length, 0, length}};
  const int pieces = (length - 1) / (longest - 2 * context) + 1, core = round_up((length - 1) / pieces + 1, stride);
  std::vector<Stretch> stretches;
  for (int start = 0; start < length; start += core) {
    const int first = std::max(0, start - context);
    stretches.push_back({first, std::min(length, start + core + context) - first, start - first, start + core - first});
  }
  return stretches;
}

}  // namespace

double Pyramid::default_min_size(Size image) const {
  return std::clamp(longer_side(image.box()) / 40, default_min_sizes[0], default_min_sizes[1]);
}

std::vector<Tile> Pyramid::tiles(Size image, double min_size, int stride, Size largest) const {
  const bool limited = largest_side > 0;
  std::vector<Tile> found;
  for (int level = 0;; ++level) {
    const double step = min_size / smallest_side * std::pow(level_ratio, level);
    const double least = level == 0 ? smallest_side : limited ? handover_side : smallest_side;
    if (longer_side(image.box()) < 0.9 * least * step || std::min(image.width, image.height) < 8 * step) break;
    const auto side = [&](int pixels) { return round_up(static_cast<int>(std::ceil(pixels / step)), stride); };
    const Size whole{side(image.width), side(image.height)};
    const Affine frame = Affine::scaling(step, step).pinned(whole.box().centre(), image.box().centre());
    for (const Stretch& y : cut(whole.height, largest.height, context, stride)) {
      for (const Stretch& x : cut(whole.width, largest.width, context, stride)) {
        const Point across = x.uncut(whole.width, limited), down = y.uncut(whole.height, limited);
        found.push_back(
            {frame * Affine::scaling(1, 1, {1.0 * x.first, 1.0 * y.first}),
             {x.length, y.length},
             {1.0 * x.core_first, 1.0 * y.core_first, 1.0 * x.core_end - x.core_first, 1.0 * y.core_end - y.core_first},
             limited ? (level == 0 ? kSizeMargin : 1) * least : 0,
             limited ? largest_side : HUGE_VAL,
             {across.x, down.x, across.y - across.x, down.y - down.x}});
      }
    }
  }
  std::reverse(found.begin(), found.end());
  return found;
}

}  // namespace carshape
