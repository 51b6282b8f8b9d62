#include "edges/histogram.hpp"

#include <array>
#include <numbers>

#include "base/buffer.hpp"
#include "kernels/kernels.hpp"

namespace carshape::pgh {

void check(const Binning& binning) {
  require(binning.radius > 1e-6 && binning.radius < 1e9, "radius must be positive");
  require(binning.angle_bins > 0 && binning.distance_bins > 0 && binning.along_bins > 0 &&
              1.0 * binning.angle_bins * binning.distance_bins * binning.along_bins <= kMaxBins,
          "the numbers of bins must be positive, and their product at most 16384");
  require(binning.distance <= Distance::kRadial, "distance is of an unknown kind");
}

void for_each_histogram(const Segments& segments, const Binning& binning,
                        const std::function<void(int, std::span<float>)>& visit) {
  check(binning);
  SegmentIndex index(segments, binning.radius * 0.75);
  std::vector<std::pair<int, int>> order;     // by cell: baselines that lie together share one list of neighbours
  std::vector<std::array<float, 4>> courses;  // dx, dy, length, angle
  for (int i = 0; i < count(segments); ++i) {
    order.emplace_back(index.cell_of(middle(segments[i])), i);
    const Point d = direction(segments[i]);
    const double turns = std::atan2(d.y, d.x) / std::numbers::pi;
    courses.push_back({static_cast<float>(d.x), static_cast<float>(d.y),
                       static_cast<float>(dot(d, segments[i].to - segments[i].from)),
                       static_cast<float>((turns - std::floor(turns)) * binning.angle_bins)});
  }
  std::sort(order.begin(), order.end());
  Buffer<float> columns, histogram(binning.size() + kLanes);
  std::vector<int> slots(segments.size());
  Points centres;
  for (int first = 0, end = 0; first < count(order); first = end, centres.clear()) {
    for (; end < count(order) && order[end].first == order[first].first; ++end)
      centres.push_back(middle(segments[order[end].second]));
    const Box box = bounds(centres);
    const std::vector<int>& near =
        index.near(box_around(box.centre(), box.width + 2 * binning.radius, box.height + 2 * binning.radius));
    const int padded = round_up(count(near), kLanes);
    columns.resize(std::max(columns.size(), 11UL * padded));
    const auto column = [&](std::ptrdiff_t n) { return columns.data() + n * padded; };
    for (int n = 0; n < 6; ++n) std::fill(column(n) + count(near), column(n + 1), 0.0F);
    for (int slot = 0; slot < count(near); ++slot) {
      const int i = near[slot];
      const Point from = segments[i].from - centres[0];  // a near origin keeps floats exact enough
      slots[i] = slot;
      column(0)[slot] = static_cast<float>(from.x);
      column(1)[slot] = static_cast<float>(from.y);
      for (int n = 0; n < 4; ++n) column(2 + n)[slot] = courses[i][n];
    }
    for (int k = first; k < end; ++k) {
      const int i = order[k].second;
      std::fill(histogram.begin(), histogram.end(), 0.0F);
      if (slots[i] < count(near) && near[slots[i]] == i && column(4)[slots[i]] > 0) {
        kernels().add_pairs({column(0), column(1), column(2), column(3), column(4), column(5), padded, slots[i],
                             static_cast<float>(binning.radius), binning.angle_bins, binning.distance_bins,
                             binning.along_bins, binning.distance != Distance::kSigned,
                             binning.distance == Distance::kRadial, column(6), histogram.data()});
      }
      visit(i, std::span(histogram).first(binning.size()));
    }
  }
}

std::vector<float> histograms(const Segments& segments, const Binning& binning) {
  check(binning);
  check_segments(segments);
  std::vector<float> all(segments.size() * binning.size());
  for_each_histogram(segments, binning, [&](int i, std::span<float> histogram) {
    const auto baseline = static_cast<float>(length(segments[i]));
    std::transform(histogram.begin(), histogram.end(), &all[i * histogram.size()],
                   [&](float value) { return baseline * value; });
  });
  return all;
}

std::vector<int> reversal(const Binning& binning) {
  std::vector<int> bins;
  bins.reserve(binning.size());
  for (int angle = 0; angle < binning.angle_bins; ++angle) {
    for (int band = binning.along_bins - 1; band >= 0; --band) {
      for (int d = 0; d < binning.distance_bins; ++d) {
        bins.push_back((angle * binning.along_bins + band) * binning.distance_bins +
                       (binning.distance == Distance::kSigned ? binning.distance_bins - 1 - d : d));
      }
    }
  }
  return bins;
}

}  // namespace carshape::pgh
