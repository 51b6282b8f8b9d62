// One baseline's pairwise geometric histogram. Its neighbours are clipped a register at a time, and then added singly.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

inline Floats not_negative(Floats values) { return greater(values, Floats{}); }

/// Some neighbours in the baseline's frame. Each is inside the circle from `entry` to `leaving` px along it.
struct Chords {
  Chords(const PairJob& job, int first) {
    const int b = job.baseline;
    const float ux = job.dx[b], uy = job.dy[b];
    const Floats x = load<Floats>(job.x + first) - (job.x[b] + ux * job.length[b] / 2),
                 y = load<Floats>(job.y + first) - (job.y[b] + uy * job.length[b] / 2);
    const auto dx = load<Floats>(job.dx + first), dy = load<Floats>(job.dy + first);
    along = x * ux + y * uy;
    across = y * ux - x * uy;
    along_rate = dx * ux + dy * uy;
    across_rate = dy * ux - dx * uy;
    nearest = -(along * along_rate + across * across_rate);
    miss = along * across_rate - across * along_rate;
    const Floats half_chord = root(not_negative(job.radius * job.radius - miss * miss));
    entry = not_negative(nearest - half_chord);
    leaving = lesser(load<Floats>(job.length + first), nearest + half_chord);
  }

  void keep_band(const PairJob& job, int band) {
    const auto edge = [&](int n) {
      return job.radius * static_cast<float>(2 * n - job.along_bins) / static_cast<float>(job.along_bins);
    };
    const float start = band == 0 ? -2 * job.radius : edge(band),
                end = band + 1 == job.along_bins ? 2 * job.radius : edge(band + 1);
    const Floats pace = 1 / (along_rate == 0 ? Floats{} + 1e-20F : along_rate);
    entry = greater(entry, lesser((start - along) * pace, (end - along) * pace));
    leaving = lesser(leaving, greater((start - along) * pace, (end - along) * pace));
  }

  Floats along, across, along_rate, across_rate, nearest, miss, entry, leaving;
};

/// Stretches of line, in bins. For a radial histogram, `low` and `high` run along the line from its place nearest to
/// the centre, and `weight` is the squared distance of that place. Else they are distances, and it is px for each bin.
struct Stretches {
  float *low, *high, *weight;
  int *row, *kept;
};

/// Returns how many are not empty.
inline int find_stretches(const PairJob& job, int band, const Stretches& out) {
  const auto bins = static_cast<float>(job.distance_bins), per_px = bins / job.radius;
  const float half_turn = static_cast<float>(job.angle_bins) + 0.5F;  // and half a bin: bin 0 is centred on parallels
  for (int i = 0; i < job.count; i += kWords) {
    Chords c(job, i);
    if (job.along_bins > 1) c.keep_band(job, band);
    Integers turn = truncate(load<Floats>(job.angle + i) - job.angle[job.baseline] + half_turn);
    for (int wraps = 0; wraps < 2; ++wraps) turn = turn >= job.angle_bins ? turn - job.angle_bins : turn;
    store(out.row + i, c.leaving > c.entry ? (turn * job.along_bins + band) * job.distance_bins : Integers{} - 1);
    if (job.radial) {
      store(out.low + i, per_px * (c.entry - c.nearest));
      store(out.high + i, per_px * (c.leaving - c.nearest));
      store(out.weight + i, per_px * c.miss * (per_px * c.miss));
      continue;
    }
    const float gain = job.folded ? per_px : per_px / 2, zero = job.folded ? 0 : bins / 2;
    const Floats centre = zero + gain * (c.across + (c.entry + c.leaving) / 2 * c.across_rate),
                 reach = gain / 2 * (c.leaving - c.entry) * c.across_rate;
    // A line along a bin's edge, as a collinear one is, falls half on each side however its ends were rounded.
    const Floats half = greater(greater(reach, -reach), Floats{} + 0.01F);
    store(out.low + i, centre - half);
    store(out.high + i, centre + half);
    store(out.weight + i, (c.leaving - c.entry) / (2 * half));
  }
  out.row[job.baseline] = -1;
  int kept = 0;
  for (int i = 0; i < job.count; ++i) {
    out.kept[kept] = i;
    kept += out.row[i] >= 0 ? 1 : 0;
  }
  return kept;
}

inline void add_pairs(const PairJob& job) {
  auto* whole = reinterpret_cast<int*>(job.scratch + 3 * job.count);
  const Stretches s{job.scratch, job.scratch + job.count, job.scratch + 2 * job.count, whole, whole + job.count};
  const int bins = job.distance_bins;
  const Floats last = Floats{} + static_cast<float>(bins);
  for (int band = 0; band < job.along_bins; ++band) {
    const int kept = find_stretches(job, band, s);
    for (int first = 0; first < bins; first += kWords) {
      const Floats starts = lesser(ramp() + static_cast<float>(first), last), ends = lesser(starts + 1, last);
      const auto add_each = [&](const auto& share) {
        for (int k = 0; k < kept; ++k) {
          const int i = s.kept[k];
          const auto within = [&](Floats from, Floats to) {
            return not_negative(lesser(Floats{} + s.high[i], to) - greater(Floats{} + s.low[i], from));
          };
          float* place = job.histogram + s.row[i] + first;
          store(place, load<Floats>(place) + share(within, s.weight[i]));
        }
      };
      if (job.radial) {
        add_each([&](const auto& within, float squared_miss) {
          const Floats outer = root(not_negative(ends * ends - squared_miss)),
                       inner = root(not_negative(starts * starts - squared_miss));
          return job.radius / last * (within(inner, outer) + within(-outer, -inner));
        });
      } else if (job.folded) {
        add_each(
            [&](const auto& within, float weight) { return weight * (within(starts, ends) + within(-ends, -starts)); });
      } else {
        add_each([&](const auto& within, float weight) { return weight * within(starts, ends); });
      }
    }
  }
}

inline void unit_roots(const float* values, int count, float unit, std::int16_t* out) {
  Floats parts[kLanes / kWords] = {};
  for (int i = 0; i < count; i += kLanes) {
    for (int p = 0; p < kLanes / kWords; ++p) parts[p] += load<Floats>(values + i + p * kWords);
  }
  const float gain = unit * unit / (total(parts) + 1e-20F);
  for (int i = 0; i < count; i += kWords) narrow(out + i, rounded(root(gain * load<Floats>(values + i))));
}

}  // namespace
}  // namespace carshape
