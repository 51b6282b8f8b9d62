#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"
#include "kernels/warp.hpp"

namespace carshape {
namespace {

/// A gradient as its L1 length (twice over, ready to broadcast) and its place on the diamond. The table of votes
/// turns those into the true length and angle, so no pixel needs a square root or an arc tangent.
inline void describe_gradient(int gx, int gy, std::uint32_t& length, std::uint16_t& direction) {
  const int rise = gy < 0 ? -gy : gy, sum = (gx < 0 ? -gx : gx) + rise;
  const int part = static_cast<int>(static_cast<float>(rise * 64) / static_cast<float>(greater(sum, 1)) + 0.5F);
  const int half = gx < 0 ? 128 - part : part;
  direction = static_cast<std::uint16_t>((gy < 0 ? 256 - half : half) * kLanes);
  length = static_cast<std::uint32_t>(sum | sum << 16);
}

inline void describe_row(const CellJob& job, int y, std::uint32_t* __restrict lengths,
                         std::uint16_t* __restrict directions) {
  const std::uint8_t* __restrict row = job.grey + y * job.stride;
  const std::uint8_t* __restrict above = y > 0 ? row - job.stride : row;
  const std::uint8_t* __restrict below = y + 1 < job.height ? row + job.stride : row;
  const int last = job.width - 1;
  const auto inside = [&](int first, int length) {
#pragma GCC ivdep
    for (int x = first + 1; x < first + 1 + length; ++x) {
      describe_gradient(row[x + 1] - row[x - 1], below[x] - above[x], lengths[x], directions[x]);
    }
  };
  if (last - 1 < 32) {
    inside(0, last - 1);
  } else {
    in_runs<32>(last - 1, [&](int first) { inside(first, 32); });
  }
  describe_gradient(row[1] - row[0], below[0] - above[0], lengths[0], directions[0]);
  describe_gradient(row[last] - row[last - 1], below[last] - above[last], lengths[last], directions[last]);
}

inline void vote_quads(const std::uint32_t* lengths, const std::uint16_t* directions, int pitch, int quad_count,
                       const std::uint16_t* votes, std::uint16_t* quads) {
  constexpr int kBytes = kWords >= 8 ? 32 : 16;
  using Votes = std::uint16_t __attribute__((vector_size(kBytes)));
  using Words = std::uint32_t __attribute__((vector_size(kBytes)));
  for (int q = 0; q < quad_count; ++q) {
    for (int lane = 0; lane < kLanes; lane += kBytes / 2) {
      const auto vote = [&](int i) { return (Votes)(Words{} + lengths[i]) * load<Votes>(votes + directions[i] + lane); };
      store(quads + q * kLanes + lane, vote(2 * q) + vote(2 * q + 1) + vote(pitch + 2 * q) + vote(pitch + 2 * q + 1));
    }
  }
}

inline Floats widen(const std::uint16_t* values) {
#if defined(__AVX512F__)
  const auto words = (Integers)_mm512_maskz_cvtepu16_epi32(0xffff, load<__m256i>(values));
#elif defined(__AVX2__)
  const auto words = (Integers)_mm256_cvtepu16_epi32(load<__m128i>(values));
#else
  using Halves = std::uint16_t __attribute__((vector_size(2 * kWords)));
  const auto words = __builtin_convertvector(load<Halves>(values), Integers);
#endif
  return __builtin_convertvector(words, Floats);
}

/// A Span of 0 stands for any. `quads` may be read up to one quad past either end, where it holds zeros.
template <int Span>
void pool_row(const CellJob& job, const std::uint16_t* quads, float* pooled) {
  const int span = Span != 0 ? Span : job.span, step = job.step, columns = job.columns;
  const float* __restrict weights = job.weights;
  quads += job.first * kLanes;
  for (int j = 0; j < columns; ++j, quads += step * kLanes) {
    for (int lane = 0; lane < kLanes; lane += kWords) {
      Floats sum = weights[0] * widen(quads + lane);
      for (int v = 1; v < span; ++v) sum += weights[v] * widen(quads + v * kLanes + lane);
      store(pooled + j * kLanes + lane, sum);
    }
  }
}

inline void pool_cells(const CellJob& job) {
  const int pitch = (job.width + 63) & ~31, quad_count = job.width / 2, row_length = job.columns * kLanes;
  auto* pooled = reinterpret_cast<float*>(job.scratch);
  auto* lengths = reinterpret_cast<std::uint32_t*>(pooled + 8 * pitch);
  auto* directions = reinterpret_cast<std::uint16_t*>(lengths + 2 * pitch);
  std::uint16_t* quads = directions + 2 * pitch + kLanes;
  for (int lane = 0; lane < kLanes; ++lane) quads[lane - kLanes] = quads[quad_count * kLanes + lane] = 0;
  const int first = greater(job.first, 0), end = lesser(job.height / 2, (job.rows - 1) * job.step + job.first + job.span);
  for (int q = first; q < end; ++q) {
    describe_row(job, 2 * q, lengths, directions);
    describe_row(job, 2 * q + 1, lengths + pitch, directions + pitch);
    vote_quads(lengths, directions, pitch, quad_count, job.votes, quads);
    (job.span == 4 ? pool_row<4> : pool_row<0>)(job, quads, pooled);
    for (int i = lesser((q - job.first) / job.step, job.rows - 1); i >= 0; --i) {
      const int u = q - job.first - i * job.step;
      if (u >= job.span) break;
      float* row = job.cells + static_cast<std::ptrdiff_t>(i) * row_length;
      const float weight = job.weights[u];
      const bool fresh = u == 0 || q == first;
      for (int x = 0; x < row_length; x += kWords) {
        store(row + x, (fresh ? Floats{} : load<Floats>(row + x)) + weight * load<Floats>(pooled + x));
      }
    }
  }
}

template <class Whole>
void scaled_roots(const float* __restrict values, int count, float gain, Whole* __restrict out) {
  constexpr int kLargest = sizeof(Whole) == 1 ? 255 : 32767;
  for (int i = 0; i < count; ++i) {
    out[i] = static_cast<Whole>(lesser(static_cast<int>(__builtin_sqrtf(gain * values[i]) + 0.5F), kLargest));
  }
}

/// The last lane holds each cell's gradient energy; its sum over 3 x 3 cells is the divisor.
inline void normalise_cells(const float* cells, int columns, int rows, float floor, float* scratch, std::uint8_t* out) {
  const int row_length = columns * kLanes;
  float* __restrict energy = scratch + row_length;
  for (int y = 0; y < rows; ++y) {
    const float* row = cells + y * row_length;
    const float *above = y > 0 ? row - row_length : row, *below = y + 1 < rows ? row + row_length : row;
    for (int x = 0, i = kLanes - 1; x < columns; ++x, i += kLanes) energy[x + 1] = above[i] + row[i] + below[i];
    energy[0] = energy[1];
    energy[columns + 1] = energy[columns];
    for (int x = 0; x < columns; ++x) {
      const float gain = 3 * 255 * 255 / (energy[x] + energy[x + 1] + energy[x + 2] + floor);
      for (int lane = x * kLanes; lane < (x + 1) * kLanes; lane += kWords) {
        store(scratch + lane, gain * load<Floats>(row + lane));
      }
    }
    scaled_roots(scratch, row_length, 1, out + y * row_length);
  }
}

/// Sums in an order that does not depend on the register width, so that all levels round alike.
inline float total(const Floats* parts) {
  using Four = float __attribute__((vector_size(16)));
  Four quarters[4];
  __builtin_memcpy(quarters, parts, sizeof quarters);
  const Four sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
  return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/// L2-Hys: scale to unit length, clip at 0.2, scale again. A Side of 0 stands for any.
template <int Side>
void normalise_blocks(const BlockJob& job) {
  constexpr int kParts = kLanes / kWords;
  const int side = Side != 0 ? Side : job.side, bins = job.bins;
  const std::ptrdiff_t across = job.spacing * kLanes, down = across * job.cell_columns;
  float* out = job.blocks;
  for (int i = 0; i < job.rows; ++i) {
    for (int j = 0; j < job.columns; ++j) {
      const float* corner = job.cells + (static_cast<std::ptrdiff_t>(i) * job.cell_columns + j) * kLanes;
      const auto cell = [&](int c, int p) { return load<Floats>(corner + c / side * down + c % side * across + p * kWords); };
      Floats raw[kParts] = {}, clipped[kParts] = {};
      for (int c = 0; c < side * side; ++c) {
        for (int p = 0; p < kParts; ++p) raw[p] += cell(c, p) * cell(c, p);
      }
      const float squared = total(raw) + job.floor;
      const Floats ceiling = Floats{} + 0.2F * __builtin_sqrtf(squared);
      for (int c = 0; c < side * side; ++c) {
        for (int p = 0; p < kParts; ++p) clipped[p] += lesser(cell(c, p), ceiling) * lesser(cell(c, p), ceiling);
      }
      const float gain = 1 / __builtin_sqrtf(total(clipped) + 1e-3F * squared);
      for (int c = 0; c < side * side; ++c, out += bins) {  // spare lanes are overwritten by the next cell
        for (int p = 0; p < kParts; ++p) store(out + p * kWords, gain * lesser(cell(c, p), ceiling));
      }
    }
  }
}

inline void normalise_blocks(const BlockJob& job) { job.side == 2 ? normalise_blocks<2>(job) : normalise_blocks<0>(job); }

}  // namespace
}  // namespace carshape
