#include "carshape/hog.hpp"

#include <numbers>

#include "base/buffer.hpp"
#include "image/features.hpp"

namespace carshape {
namespace {

using VoteTable = Buffer<std::uint16_t>;

/// Lanes hold `unsigned_bins` over half a turn, then `signed_bins` over a whole turn, then, after those, the length.
VoteTable vote_table(int unsigned_bins, int signed_bins) {
  VoteTable table(static_cast<std::size_t>(kDirections) * kLanes);
  for (int d = 0; d < kDirections; ++d) {
    const int half = d <= 128 ? d : 256 - d;
    const Point gradient{1 - half / 64.0, (d <= 128 ? 1 : -1) * (1 - std::abs(1 - half / 64.0))};
    const double turns = std::atan2(gradient.y, gradient.x) / (2 * std::numbers::pi);
    const auto vote = [&](int lane, double share) {
      table[d * kLanes + lane] = static_cast<std::uint16_t>(std::lround(kVoteUnit * norm(gradient) * share));
    };
    const auto share = [](double distance, int bins) {
      return std::max(0.0, 1 - std::abs(std::remainder(distance, bins)));
    };
    for (int b = 0; b < unsigned_bins; ++b) vote(b, share(2 * turns * unsigned_bins - b - 0.5, unsigned_bins));
    for (int b = 0; b < signed_bins; ++b) vote(unsigned_bins + b, share(turns * signed_bins - b - 0.5, signed_bins));
    if (signed_bins > 0) vote(kLanes - 1, 1);
  }
  return table;
}

const VoteTable& paper_votes() {
  static const VoteTable table = vote_table(9, 0);
  return table;
}

struct Pooling {
  void (*kernel)(const CellJob&);
  const VoteTable& votes;
  int span, step, first, panel = 0;
};

Scratch<float> pool(const ImageView& grey, const Pooling& pooling, int columns, int rows) {
  Scratch<std::uint8_t> scratch(static_cast<std::size_t>(kCellScratch) * (grey.width + 64));
  Scratch<float> cells(static_cast<std::size_t>(columns) * rows * kLanes);
  pooling.kernel({grey.data, grey.width, grey.height, grey.row_stride, pooling.votes.data(), pooling.span, pooling.step,
                  pooling.first, columns, rows, pooling.panel, scratch.data(), cells.data()});
  return cells;
}

/// Blocks `step` quads apart, the first of them `first` quads from the corner.
hog::Blocks normalised_blocks(const ImageView& grey, const hog::Options& options, int step, int first) {
  const int span = options.cell / 2, spacing = span / step, reach = (options.block - 1) * spacing;
  const auto fitting = [&](int pixels) { return std::max(0, pixels / 2 - 2 * first - span + step) / step; };
  const int columns = fitting(grey.width), rows = fitting(grey.height);
  hog::Blocks out{
      std::max(0, rows - reach), std::max(0, columns - reach), options.block * options.block * options.bins, {}};
  const std::size_t size = static_cast<std::size_t>(out.rows) * out.columns * out.length;
  if (size == 0) return out;
  const VoteTable custom = options.bins == 9 ? VoteTable() : vote_table(options.bins, 0);
  const Scratch<float> cells = pool(
      grey, {kernels().pool_squares, options.bins == 9 ? paper_votes() : custom, span, step, first}, columns, rows);
  out.values.resize(size + kLanes);
  const auto floor = static_cast<float>(square(kVoteUnit * options.cell * options.cell));  // one grey level a pixel
  kernels().normalise_blocks(
      {cells.data(), columns, options.block, spacing, options.bins, out.columns, out.rows, floor, out.values.data()});
  out.values.resize(size);
  return out;
}

void append_bytes(const std::vector<float>& values, std::uint8_t* out) {
  std::transform(values.begin(), values.end(), out, [](float value) {
    return static_cast<std::uint8_t>(std::min(static_cast<int>(value * 512 + 0.5F), 255));
  });
}

}  // namespace

FeatureMap cell_features(const Grey& window, const Colours& colours, int panel) {
  static const VoteTable votes = vote_table(9, 6);
  constexpr float kFloor = 9 * 4 * kVoteUnit * 3;  // 3 x 3 cells whose gradients are three grey levels
  FeatureMap map{window.size.width / kCellStep, window.size.height / kCellStep, kLanes, {}, chroma_of(colours)};
  map.values.resize(map.place(0, map.rows));
  const Scratch<float> cells =
      pool(window.view(), {kernels().pool_triangles, votes, 4, 2, -1, panel}, map.columns, map.rows);
  Scratch<float> scratch(2UL * (map.columns + kLanes + 1));
  kernels().normalise_cells(cells.data(), map.columns, map.rows, panel > 0 ? panel / kCellStep : map.columns, kFloor,
                            scratch.data(), map.values.data());
  return map;
}

FeatureMap block_features(const Grey& window) {
  const hog::Blocks blocks = normalised_blocks(window.view(), {}, kBlockStep / 2, 0);
  FeatureMap map{blocks.columns, blocks.rows, blocks.length, std::vector<std::uint8_t>(blocks.values.size())};
  append_bytes(blocks.values, map.values.data());
  return map;
}

hog::Blocks hog::blocks(const ImageView& image, const Options& options) {
  check_image(image);
  require(options.cell >= 2 && options.cell <= 64 && options.cell % 2 == 0, "cell must be even, from 2 to 64");
  require(options.block >= 1 && options.block <= 4, "block must be from 1 to 4");
  require(options.bins >= 2 && options.bins <= kLanes, "bins must be from 2 to 16");
  if (image.channels == 1 && image.pixel_stride == 1) return normalised_blocks(image, options, options.cell / 2, 0);
  return normalised_blocks(to_grey(image).view(), options, options.cell / 2, 0);
}

std::vector<std::uint8_t> hog::descriptors(const ImageView& image, const Points& centres) {
  check_image(image);
  require(std::all_of(centres.begin(), centres.end(), is_finite), "points must be finite");
  constexpr int kSide = kPatchSide + 4;  // a quad to spare all round, so that the border's gradients are true ones
  std::vector<std::uint8_t> out(centres.size() * kDescriptorLength);
  for (std::size_t i = 0; i < centres.size(); ++i) {
    const Grey patch = warp(image, Affine{}.pinned({kSide / 2.0, kSide / 2.0}, centres[i]), {kSide, kSide});
    append_bytes(normalised_blocks(patch.view(), {}, 4, 1).values, &out[i * kDescriptorLength]);
  }
  return out;
}

}  // namespace carshape
