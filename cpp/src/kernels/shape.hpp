#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

inline void multiply_doubles(const double* a, int rows, int row_step, int terms, int term_step, const double* b,
                             int width, double* out) {
  using Doubles = double __attribute__((vector_size(4 * kWords)));
  constexpr int kRows = 4, kSize = kWords / 2, kVectors = kWords == 16 ? 1 : 2;
  for (int first = 0; first < rows; first += kRows) {
    const double* row[kRows];
    for (int r = 0; r < kRows; ++r) row[r] = a + lesser(first + r, rows - 1) * row_step;
    for (int column = 0; column < width; column += kVectors * kSize) {
      Doubles sums[kRows][kVectors] = {};
      for (int j = 0; j < terms; ++j) {
        for (int r = 0; r < kRows; ++r) {
          for (int v = 0; v < kVectors; ++v)
            sums[r][v] += row[r][j * term_step] * load<Doubles>(b + j * width + column + v * kSize);
        }
      }
      for (int r = 0; r < kRows; ++r) {
        for (int v = 0; v < kVectors; ++v)
          store(out + lesser(first + r, rows - 1) * width + column + v * kSize, sums[r][v]);
      }
    }
  }
}

/// The natural logarithm of positive values, to within 0.006: enough to rank hypotheses.
inline Floats rough_log(Floats values) {
  const Floats fraction = to_floats((Integers)values & 0x7fffff) * 0x1p-23F;
  return 0.6931472F * (to_floats(((Integers)values >> 23) - 127) + fraction + 0.3466F * fraction * (1 - fraction));
}

/// Each pivot is one step of an L D L' factorisation of the rows' covariance, which needs no square root.
inline void score_subset(const Subset& job) {
  const int rows = job.rows;
  float *residual = job.scratch, *doubt = residual + rows, *factor = doubt + rows,
        *foretold = factor + job.pivot_count * rows, *gains = foretold + 2 * job.pivot_count;
  for (int p = 0; p < job.pivot_count; ++p) {
    const int pivot = job.pivots[p];
    const float *old_residual = p == 0 ? job.target : residual, *old_doubt = p == 0 ? job.doubt : doubt;
    const float miss = foretold[2 * p] = old_residual[pivot], unsure = foretold[2 * p + 1] = old_doubt[pivot];
    const float gain = gains[p] = 1 / (greater(unsure, 0.0F) + job.noise[pivot]);
    for (int i = 0; i < rows; i += kWords) {
      auto column = load<Floats>(job.covariances + job.slots[pivot] + i);
      for (int j = 0; j < p; ++j) column -= gains[j] * factor[j * rows + pivot] * load<Floats>(factor + j * rows + i);
      store(factor + p * rows + i, column);
      store(residual + i, load<Floats>(old_residual + i) - gain * (miss * column));
      store(doubt + i, load<Floats>(old_doubt + i) - gain * (column * column));
    }
  }
  for (int p = 0; p < job.pivot_count; ++p) {
    residual[job.pivots[p]] = foretold[2 * p];
    doubt[job.pivots[p]] = foretold[2 * p + 1];
  }
  for (int i = 0; i < rows; i += kWords) {
    const Floats miss = load<Floats>(residual + i),
                 spread = greater(load<Floats>(doubt + i), Floats{}) + load<Floats>(job.noise + i);
    store(job.scores + i, -0.5F * (miss * miss / spread + rough_log(spread)));
  }
}

}  // namespace
}  // namespace carshape
