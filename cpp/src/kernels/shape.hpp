#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

using Doubles = double __attribute__((vector_size(4 * kWords)));
constexpr int kDoubles = kWords / 2;

inline void multiply_doubles(const double* a, int rows, int row_step, int terms, int term_step, const double* b,
                             int width, double* out) {
  constexpr int kRows = 4, kVectors = kWords == 16 ? 1 : 2;
  for (int first = 0; first < rows; first += kRows) {
    const double* row[kRows];
    for (int r = 0; r < kRows; ++r) row[r] = a + lesser(first + r, rows - 1) * row_step;
    for (int column = 0; column < width; column += kVectors * kDoubles) {
      Doubles sums[kRows][kVectors] = {};
      for (int j = 0; j < terms; ++j) {
        for (int r = 0; r < kRows; ++r) {
          for (int v = 0; v < kVectors; ++v)
            sums[r][v] += row[r][j * term_step] * load<Doubles>(b + j * width + column + v * kDoubles);
        }
      }
      for (int r = 0; r < kRows; ++r) {
        for (int v = 0; v < kVectors; ++v)
          store(out + lesser(first + r, rows - 1) * width + column + v * kDoubles, sums[r][v]);
      }
    }
  }
}

/// Gaussian elimination by whole rows: [L L' | I] becomes [L' | L^-1], both kept in one square.
inline void invert_root(double* matrix, int n, int width) {
  constexpr double kColumns[] = {0, 1, 2, 3, 4, 5, 6, 7};
  for (int i = 0; i < n; ++i) {
    double* pivot = matrix + i * width;
    const double share = 1 / greater(pivot[i], 1.0), scale = __builtin_sqrt(share);
    double factors[kWidestRoot];
    for (int c = 0; c < width; c += kDoubles) store(factors + c, share * load<Doubles>(pivot + c));
    for (int c = 0; c < width; c += kDoubles) {
      const auto own = load<Doubles>(kColumns) == i - c;
      const Doubles step = own ? Doubles{} + 1 : load<Doubles>(pivot + c);
      store(pivot + c, scale * step);
      for (int j = i + 1; j < n; ++j) {
        double* row = matrix + j * width + c;
        store(row, (own ? Doubles{} : load<Doubles>(row)) - factors[j] * step);
      }
    }
  }
}

/// The natural logarithm of positive values, to within 0.006: enough to rank hypotheses.
inline Floats rough_log(Floats values) {
  const Floats fraction = to_floats((Integers)values & 0x7fffff) * 0x1p-23F;
  return 0.6931472F * (to_floats(((Integers)values >> 23) - 127) + fraction + 0.3466F * fraction * (1 - fraction));
}

/// Each pivot is one step of an L D L' factorisation of the rows' covariance, which needs no square root. A step waits
/// on the one before, so the subsets take turns.
inline void score_subsets(const Subsets& shared) {
  const Subsets job = shared;  // a local copy cannot alias the output
  const int rows = job.rows, pitch = rows + kLanes;
  // A subset's scratch is its residuals, its variances, and a row for each pivot, which ends with these three.
  const int miss_at = rows, pivot_variance_at = rows + 1, gain_at = rows + 2;
  const auto scratch = [&](int s, int n) { return job.scratch + (s * (job.most_pivots + 2L) + n) * pitch; };
  for (int p = 0; p < job.most_pivots; ++p) {
    for (int s = 0; s < job.count; ++s) {
      if (p >= job.pivot_counts[s]) continue;
      const int pivot = job.pivots[s * job.most_pivots + p];
      float *residual = scratch(s, 0), *variance = scratch(s, 1), *factor = scratch(s, 2 + p);
      const float *old_residual = p == 0 ? job.target : residual,
                  *old_variance = p == 0 ? job.prior_variance : variance;
      const float miss = factor[miss_at] = old_residual[pivot],
                  pivot_variance = factor[pivot_variance_at] = old_variance[pivot];
      const float gain = factor[gain_at] = 1 / (greater(pivot_variance, 0.0F) + job.noise[pivot]);
      const float* covariances = job.covariances + job.slots[pivot];
      for (int first = 0; first < rows; first += kSubsetRows) {
        Floats columns[kSubsetRows / kWords];
        for (int v = 0; v < kSubsetRows / kWords; ++v) columns[v] = load<Floats>(covariances + first + v * kWords);
        for (const float* earlier = scratch(s, 2); earlier != factor; earlier += pitch) {
          const float weight = earlier[gain_at] * earlier[pivot];
          for (int v = 0; v < kSubsetRows / kWords; ++v)
            columns[v] -= weight * load<Floats>(earlier + first + v * kWords);
        }
        for (int v = 0, i = first; v < kSubsetRows / kWords; ++v, i += kWords) {
          store(factor + i, columns[v]);
          store(residual + i, load<Floats>(old_residual + i) - gain * miss * columns[v]);
          store(variance + i, load<Floats>(old_variance + i) - gain * columns[v] * columns[v]);
        }
      }
    }
  }
  for (int s = 0; s < job.count; ++s) {
    for (int p = 0; p < job.pivot_counts[s]; ++p) {
      scratch(s, 0)[job.pivots[s * job.most_pivots + p]] = scratch(s, 2 + p)[miss_at];
      scratch(s, 1)[job.pivots[s * job.most_pivots + p]] = scratch(s, 2 + p)[pivot_variance_at];
    }
  }
  for (int s = 0; s < job.count; ++s) {
    for (int i = 0; i < rows; i += kWords) {
      const Floats miss = load<Floats>(scratch(s, 0) + i),
                   spread = greater(load<Floats>(scratch(s, 1) + i), Floats{}) + load<Floats>(job.noise + i);
      store(job.scores + s * rows + i, -0.5F * (miss * miss / spread + rough_log(spread)));
    }
  }
}

}  // namespace
}  // namespace carshape
