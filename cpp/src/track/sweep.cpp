#include "track/sweep.hpp"

namespace carshape {
namespace {

constexpr double kWeakest = -2.6;      // a logit
constexpr double kCoarseMargin = 1.7;  // near its least size, a coarse level is less sure than the level before

/// `margin` is how many times the tile's least size the box must be.
bool answers_for(const Tile& tile, const Box& box, double margin) {
  const Box own = mapped(tile.image_from_window.inverse(), box);
  return contains(tile.core, own.centre()) && !tile.cuts(scaled(own, 1.1)) &&
         longer_side(own) > margin * tile.smallest && 1.2 * longer_side(own) < tile.largest;
}

}  // namespace

Sweep::Sweep(const Detector& detector, Size frame, double min_size) {
  // The second level takes over as soon as it can, so that the strips need little context.
  Pyramid pyramid = detector.pyramid;
  if (pyramid.largest_side > 0) pyramid.handover_side = 1.1 * pyramid.smallest_side;
  const int stride = detector.deepest_stride();
  const double wanted = min_size > 0 ? min_size : pyramid.default_min_size(frame),
               step = wanted / pyramid.smallest_side;
  const auto is_finest = [&](const Tile& tile) { return tile.image_from_window.scale() < 1.01 * step; };
  coarse_ = pyramid.tiles(frame, wanted, stride, Pyramid::kLargestTile);
  std::erase_if(coarse_, is_finest);
  pyramid.largest_side =
      std::min(pyramid.largest_side, 1.2 * kCoarseMargin * pyramid.level_ratio * pyramid.handover_side);
  pyramid.context = stride;
  const auto strip = [&](int pixels) {
    return round_up(static_cast<int>(pixels / step / kShares) + 1, stride) + 2 * stride;
  };
  const Size largest =
      frame.width >= frame.height
          ? Size{std::min(strip(frame.width), Pyramid::kLargestTile.width), Pyramid::kLargestTile.height}
          : Size{Pyramid::kLargestTile.width, std::min(strip(frame.height), Pyramid::kLargestTile.height)};
  strips_ = pyramid.tiles(frame, wanted, stride, largest);
  std::erase_if(strips_, [&](const Tile& tile) { return !is_finest(tile); });
}

std::vector<Proposal> Sweep::next(const Detector& detector, const ImageView& frame) {
  share_ = (share_ + 1) % kShares;
  std::vector<Proposal> proposals;
  for (const Tile& tile : coarse_) detector.sweep(frame, tile, kWeakest, proposals);
  for (int i = share_; i < count(strips_); i += kShares) detector.sweep(frame, strips_[i], kWeakest, proposals);
  detector.merge(proposals);
  return proposals;
}

bool Sweep::covered(const Box& box) const {
  for (int i = share_; i < count(strips_); i += kShares) {
    if (answers_for(strips_[i], box, 1.2)) return true;
  }
  return std::ranges::any_of(coarse_, [&](const Tile& tile) { return answers_for(tile, box, kCoarseMargin); });
}

}  // namespace carshape
