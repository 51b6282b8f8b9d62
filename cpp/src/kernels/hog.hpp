#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

/// A gradient as its L1 length (twice over, ready to broadcast) and its place on the diamond. The table of votes
/// turns those into the true length and angle, so no pixel needs a square root or an arc tangent.
inline void describe_gradients(Integers gx, Integers gy, std::uint32_t* lengths, std::uint32_t* directions) {
  const Integers rise = gy < 0 ? -gy : gy, sum = (gx < 0 ? -gx : gx) + rise;
  const Integers part = truncate(to_floats(rise << 6) / (to_floats(sum) + 1e-6F) + 0.5F);
  const Integers half = gx < 0 ? 128 - part : part;
  store(directions, (gy < 0 ? 256 - half : half) << 4);
  store(lengths, sum | sum << 16);
}

/// Works on copies of the rows, which have a pixel to spare on the left and a register's width on the right.
inline void describe_row(const std::uint8_t* above, const std::uint8_t* row, const std::uint8_t* below, int width,
                         int panel, std::uint32_t* lengths, std::uint32_t* directions) {
  for (int x = 0; x < width; x += kWords) {
    describe_gradients(widen(row + x + 1) - widen(row + x - 1), widen(below + x) - widen(above + x), lengths + x,
                       directions + x);
  }
  for (int x = 0; panel > 0 && x < width; x += panel) lengths[x] = lengths[x + panel - 1] = 0;
}

using Votes = std::uint16_t __attribute__((vector_size(4 * kWords)));

/// A register of the votes of a quad's left or right pixel. The widest holds the next quad's too.
inline Votes pixel_votes(const std::uint32_t* lengths, const std::uint32_t* directions, int side,
                         const std::uint16_t* votes) {
#if defined(__AVX512F__)
  const Integers order = Integers{0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2} + side;
  const __m512i own = _mm512_castsi256_si512(load<__m256i>(votes + directions[side]));
  return (Votes)_mm512_maskz_permutexvar_epi32(0xffff, (__m512i)order, _mm512_castsi128_si512(load<__m128i>(lengths))) *
         (Votes)_mm512_maskz_inserti64x4(0xff, own, load<__m256i>(votes + directions[side + 2]), 1);
#else
  return (Votes)(Integers{} + static_cast<int>(lengths[side])) * load<Votes>(votes + directions[side]);
#endif
}

inline void vote_quads(const std::uint32_t* lengths, const std::uint32_t* directions, int pitch, int quad_count,
                       const std::uint16_t* votes, std::uint16_t* quads) {
  for (int q = 0; q < quad_count; q += greater(1, 2 * kWords / kLanes)) {
    for (int lane = 0; lane < kLanes; lane += 2 * kWords) {
      const auto vote = [&](int i, int side) { return pixel_votes(lengths + i, directions + i, side, votes + lane); };
      store(quads + q * kLanes + lane,
            vote(2 * q, 0) + vote(2 * q, 1) + vote(pitch + 2 * q, 0) + vote(pitch + 2 * q, 1));
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) quads[lane - kLanes] = quads[quad_count * kLanes + lane] = 0;
}

/// A Span of 0 stands for any. `quads` may be read up to one quad past either end, where it holds zeros.
template <int Span>
void pool_row(const CellJob& job, const std::uint16_t* quads, float* pooled) {
  const int span = Span != 0 ? Span : job.span, step = job.step, columns = job.columns;
  const float* __restrict weights = job.weights;
  quads += job.first * kLanes;
  for (int j = 0; j < columns; ++j, quads += step * kLanes) {
    for (int lane = 0; lane < kLanes; lane += kWords) {
      Floats sum = weights[0] * to_floats(widen(quads + lane));
      for (int v = 1; v < span; ++v) sum += weights[v] * to_floats(widen(quads + v * kLanes + lane));
      store(pooled + j * kLanes + lane, sum);
    }
  }
}

/// The networks' weights, 1 3 3 1, in integers. The sums are the same.
inline void pool_triangle(const CellJob& job, const std::uint16_t* quads, float* pooled) {
  const int columns = job.columns;
  for (int lane = 0; lane < kLanes; lane += kWords) {
    const std::uint16_t* quad = quads - kLanes + lane;
    Integers rising = widen(quad) + 3 * widen(quad + kLanes);
    for (int j = 0; j < columns; ++j) {
      quad += 2 * kLanes;
      const Integers first = widen(quad), second = widen(quad + kLanes), both = first + second;
      store(pooled + j * kLanes + lane, to_floats(rising + both + first + first));
      rising = both + second + second;
    }
  }
}

inline void pool_cells(const CellJob& job) {
  const int pitch = (job.width + 63) & ~31, quad_count = job.width / 2, row_length = job.columns * kLanes;
  auto* pooled = reinterpret_cast<float*>(job.scratch);
  auto* lengths = reinterpret_cast<std::uint32_t*>(pooled + 8 * pitch);
  std::uint32_t* directions = lengths + 2 * pitch;
  std::uint16_t* quads = reinterpret_cast<std::uint16_t*>(directions + 2 * pitch) + kLanes;
  std::uint8_t* ring = reinterpret_cast<std::uint8_t*>(quads + 8 * pitch) + 32;
  const auto copy_of = [&](int y) { return ring + (y & 7) * pitch; };
  const auto fetch = [&](int y) {
    const std::uint8_t* row = job.grey + greater(0, lesser(y, job.height - 1)) * job.stride;
    __builtin_memcpy(copy_of(y), row, job.width);
    copy_of(y)[-1] = row[0];
    copy_of(y)[job.width] = row[job.width - 1];
  };
  const int first = greater(job.first, 0),
            end = lesser(job.height / 2, (job.rows - 1) * job.step + job.first + job.span);
  for (int y = 2 * first - 1; y < 2 * first + 3; ++y) fetch(y);
  for (int q = first; q < end; ++q) {
    for (int half = 0, y = 2 * q; half < 2; ++half, ++y) {
      fetch(y + 3);  // well ahead, so that the copy has landed before it is read
      describe_row(copy_of(y - 1), copy_of(y), copy_of(y + 1), job.width, job.panel, lengths + half * pitch,
                   directions + half * pitch);
    }
    vote_quads(lengths, directions, pitch, quad_count, job.votes, quads);
    (job.triangle ? pool_triangle : job.span == 4 ? pool_row<4> : pool_row<0>)(job, quads, pooled);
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

/// The last lane holds each cell's gradient energy; its sum over 3 x 3 cells of one panel is the divisor.
inline void normalise_cells(const float* cells, int columns, int rows, int panel, float floor, float* scratch,
                            std::uint8_t* out) {
  const int row_length = columns * kLanes;
  float *energy = scratch + 1, *gains = scratch + columns + kLanes + 1;
  constexpr float kFull = 3 * 255 * 255;
  for (int y = 0; y < rows; ++y, out += row_length) {
    const float* row = cells + y * row_length;
    const float *above = y > 0 ? row - row_length : row, *below = y + 1 < rows ? row + row_length : row;
    for (int x = 0, i = kLanes - 1; x < columns; ++x, i += kLanes) {  // volatile, as in sample_tile
      *static_cast<volatile float*>(energy + x) = above[i] + row[i] + below[i];
    }
    for (int x = 0; x < columns; x += kWords) {
      store(gains + x,
            kFull / (load<Floats>(energy + x - 1) + load<Floats>(energy + x) + load<Floats>(energy + x + 1) + floor));
    }
    for (int first = 0, last = panel - 1; first < columns; first += panel, last += panel) {
      gains[first] = kFull / (energy[first] + energy[first] + energy[lesser(first + 1, last)] + floor);
      gains[last] = kFull / (energy[greater(first, last - 1)] + energy[last] + energy[last] + floor);
    }
    for (int i = 0; i < row_length; i += kWords) {
      const Floats level = root(gains[i / kLanes] * load<Floats>(row + i)) + 0.5F;
      narrow(out + i, lesser(truncate(level), Integers{} + 255));
    }
  }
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
      const auto cell = [&](int c, int p) {
        return load<Floats>(corner + c / side * down + c % side * across + p * kWords);
      };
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

inline void normalise_blocks(const BlockJob& job) {
  job.side == 2 ? normalise_blocks<2>(job) : normalise_blocks<0>(job);
}

}  // namespace
}  // namespace carshape
