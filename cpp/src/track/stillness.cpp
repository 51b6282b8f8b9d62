#include "track/stillness.hpp"

#include <numeric>

namespace carshape {
namespace {

constexpr Size kPatch{64, 48};
constexpr int kBlock = 8, kBlocksAcross = kPatch.width / kBlock, kBlocks = kBlocksAcross * (kPatch.height / kBlock);

}  // namespace

Stillness::Stillness(const ImageView& frame, const Box& region)
    : frame_from_patch_(map_between(kPatch.box(), intersection(region, extent(frame)))),
      patch_(warp(frame, frame_from_patch_, kPatch)) {
  for (int y = 1; y < kPatch.height; ++y) {
    for (int x = 1, i = y * kPatch.width + 1; x < kPatch.width; ++x, ++i) {
      const int across = patch_.pixels[i] - patch_.pixels[i - 1],
                down = patch_.pixels[i] - patch_.pixels[i - kPatch.width];
      texture_ += across * across + down * down;
    }
  }
}

bool Stillness::holds(const ImageView& frame) const {
  const Grey now = warp(frame, frame_from_patch_, kPatch);
  std::array<int, kBlocks> changes{};
  for (int y = 1; y < kPatch.height; ++y) {
    for (int x = 1, i = y * kPatch.width + 1; x < kPatch.width; ++x, ++i) {
      const int step = now.pixels[i] - patch_.pixels[i];
      changes[y / kBlock * kBlocksAcross + x / kBlock] += step * step;
    }
  }
  const std::int64_t change = std::accumulate(changes.begin(), changes.end(), std::int64_t{0});
  // Noise is weak and even. Motion shows at the edges alone, and an occluder in one place.
  constexpr int kRounding = kBlock * kBlock;
  return 20 * change <= texture_ && std::ranges::max(changes) <= 3 * change / kBlocks + kRounding;
}

}  // namespace carshape
