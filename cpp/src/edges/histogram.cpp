#include "edges/histogram.hpp"

#include <cstring>
#include <numbers>
#include <numeric>

namespace carshape::pgh {
namespace {

/// The segments near a group of baselines, one array per quantity so that the clipping vectorises.
struct Neighbours {
  void resize(std::size_t size) {
    for (auto* values : {&x, &y, &dx, &dy, &length, &angle, &along, &across, &along_rate, &across_rate, &span})
      values->resize(size);
    bin.resize(size);
    kept.resize(size);
  }

  std::vector<float> x, y, dx, dy, length, angle;
  // In the baseline's frame: where the part inside the circle starts, its direction, and its length.
  std::vector<float> along, across, along_rate, across_rate, span;
  std::vector<int> bin, kept;
};

void clip_to_circle(Neighbours& n, int baseline, const Binning& binning) {
  const float ux = n.dx[baseline], uy = n.dy[baseline], turn = n.angle[baseline];
  const float cx = n.x[baseline] + ux * n.length[baseline] / 2, cy = n.y[baseline] + uy * n.length[baseline] / 2;
  const auto squared_radius = static_cast<float>(square(binning.radius)), bins = static_cast<float>(binning.angle_bins);
  const int size = count(n.x), angle_bins = binning.angle_bins;
#pragma GCC ivdep
  for (int i = 0; i < size; ++i) {
    const float px = n.x[i] - cx, py = n.y[i] - cy;
    const float a = px * ux + py * uy, d = py * ux - px * uy;
    const float a_rate = n.dx[i] * ux + n.dy[i] * uy, d_rate = n.dy[i] * ux - n.dx[i] * uy;
    const float nearest = -(a * a_rate + d * d_rate), miss = a * d_rate - d * a_rate;
    const float half_chord = std::sqrt(std::max(0.0F, squared_radius - miss * miss));
    const float entry = std::max(0.0F, nearest - half_chord), whole = n.length[i];
    n.span[i] = std::min(whole, nearest + half_chord) - entry;
    n.along[i] = a + entry * a_rate;
    n.across[i] = d + entry * d_rate;
    n.along_rate[i] = a_rate;
    n.across_rate[i] = d_rate;
    int bin = static_cast<int>(n.angle[i] - turn + bins + 0.5F);  // bin 0 is centred on parallel lines
    bin -= bin >= angle_bins ? angle_bins : 0;
    n.bin[i] = bin - (bin >= angle_bins ? angle_bins : 0);
  }
  n.span[baseline] = 0;
}

constexpr int kSpare = 3;

/// Spreads `mass` evenly over [a, b], measured in bins. It adds zeros to as many as kSpare values past the row.
inline void spread(float* row, int bins, float a, float b, float mass) {
  using Four = float __attribute__((vector_size(16)));
  // A line along a bin's edge, as a collinear one is, falls half on each side however its ends were rounded.
  const float half = std::max(std::abs(b - a) / 2, 0.01F), centre = (a + b) / 2, density = mass / (2 * half);
  const Four low = Four{} + (centre - half), high = Four{} + std::min(centre + half, static_cast<float>(bins));
  Four edges{0, 1, 2, 3}, values;
  for (int i = 0; i < bins; i += 4, edges += 4) {
    const Four ends = edges + 1, inside = (high < ends ? high : ends) - (low > edges ? low : edges);
    std::memcpy(&values, row + i, sizeof values);
    values += density * (inside > Four{} ? inside : Four{});
    std::memcpy(row + i, &values, sizeof values);
  }
}

/// Adds the stretch [from, to] of neighbour i to one row of distance bins.
inline void add_stretch(float* row, const Neighbours& n, int i, float from, float to, const Binning& binning) {
  const int bins = binning.distance_bins;
  const auto per_px = static_cast<float>(bins / binning.radius);
  const float a = per_px * (n.across[i] + from * n.across_rate[i]), b = per_px * (n.across[i] + to * n.across_rate[i]);
  if (binning.distance == Distance::kSigned) {
    spread(row, bins, (a + static_cast<float>(bins)) / 2, (b + static_cast<float>(bins)) / 2, to - from);
  } else if (binning.distance == Distance::kUnsigned) {
    spread(row, bins, a, b, to - from);
    spread(row, bins, -a, -b, to - from);
  } else {
    const float nearest = -(n.along[i] * n.along_rate[i] + n.across[i] * n.across_rate[i]);
    const float miss = n.along[i] * n.across_rate[i] - n.across[i] * n.along_rate[i];
    float inner = 0;
    for (int ring = 0; ring < bins; ++ring) {
      const float radius = static_cast<float>(ring + 1) / per_px,
                  half_chord = std::sqrt(std::max(0.0F, radius * radius - miss * miss));
      const float within = std::max(inner, std::min(to, nearest + half_chord) - std::max(from, nearest - half_chord));
      row[ring] += within - inner;
      inner = within;
    }
  }
}

void fill(Neighbours& n, const Binning& binning, float* histogram) {
  int kept = 0;
  for (int i = 0; i < count(n.span); ++i) {
    n.kept[kept] = i;
    kept += n.span[i] > 0 ? 1 : 0;
  }
  const auto per_px = static_cast<float>(binning.along_bins / (2 * binning.radius)),
             half = static_cast<float>(binning.along_bins) / 2;
  for (int k = 0; k < kept; ++k) {
    const int i = n.kept[k];
    float* rows = histogram + static_cast<std::ptrdiff_t>(n.bin[i]) * binning.along_bins * binning.distance_bins;
    if (binning.along_bins == 1) {
      add_stretch(rows, n, i, 0, n.span[i], binning);
      continue;
    }
    const float start = half + per_px * n.along[i], rate = per_px * n.along_rate[i];
    const auto band_at = [&](float t) {
      return std::clamp(static_cast<int>(start + t * rate), 0, binning.along_bins - 1);
    };
    float from = 0;
    for (int band = band_at(0), last = band_at(n.span[i]);; band += rate > 0 ? 1 : -1) {
      const float to =
          band == last ? n.span[i]
                       : std::clamp((static_cast<float>(band + (rate > 0 ? 1 : 0)) - start) / rate, from, n.span[i]);
      add_stretch(rows + static_cast<std::ptrdiff_t>(band) * binning.distance_bins, n, i, from, to, binning);
      if (band == last) break;
      from = to;
    }
  }
}

}  // namespace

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
  std::vector<std::pair<int, int>> order;  // by cell: baselines that lie together share one list of neighbours
  std::vector<float> angles;
  Points directions;
  for (int i = 0; i < count(segments); ++i) {
    order.emplace_back(index.cell_of(middle(segments[i])), i);
    const Point d = directions.emplace_back(direction(segments[i]));
    const double turns = std::atan2(d.y, d.x) / std::numbers::pi;
    angles.push_back(static_cast<float>((turns - std::floor(turns)) * binning.angle_bins));
  }
  std::sort(order.begin(), order.end());
  Neighbours n;
  std::vector<float> histogram(binning.size() + kSpare);
  std::vector<int> slots(segments.size());
  for (int first = 0, end = 0; first < count(order); first = end) {
    Points centres;
    for (; end < count(order) && order[end].first == order[first].first; ++end)
      centres.push_back(middle(segments[order[end].second]));
    const Box box = bounds(centres);
    const std::vector<int>& near =
        index.near(box_around(box.centre(), box.width + 2 * binning.radius, box.height + 2 * binning.radius));
    n.resize(near.size());
    for (int slot = 0; slot < count(near); ++slot) {
      const int i = near[slot];
      const Point from = segments[i].from - centres[0];  // a near origin keeps floats exact enough
      slots[i] = slot;
      n.x[slot] = static_cast<float>(from.x);
      n.y[slot] = static_cast<float>(from.y);
      n.dx[slot] = static_cast<float>(directions[i].x);
      n.dy[slot] = static_cast<float>(directions[i].y);
      n.length[slot] = static_cast<float>(dot(directions[i], segments[i].to - segments[i].from));
      n.angle[slot] = angles[i];
    }
    for (int k = first; k < end; ++k) {
      const int i = order[k].second;
      std::fill(histogram.begin(), histogram.end(), 0.0F);
      if (slots[i] < count(near) && near[slots[i]] == i && n.length[slots[i]] > 0) {
        clip_to_circle(n, slots[i], binning);
        fill(n, binning, histogram.data());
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
