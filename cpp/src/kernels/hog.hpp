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

/// A register of the votes of a quad's left or right pixel. The widest holds the next quad's too.
inline Halves pixel_votes(const std::uint32_t* lengths, const std::uint32_t* directions, int side,
                          const std::uint16_t* votes) {
#if defined(__AVX512F__)
  const Integers order = Integers{0, 0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2, 2, 2} + side;
  const __m512i own = _mm512_castsi256_si512(load<__m256i>(votes + directions[side]));
  return (Halves)_mm512_maskz_permutexvar_epi32(0xffff, (__m512i)order,
                                                _mm512_castsi128_si512(load<__m128i>(lengths))) *
         (Halves)_mm512_maskz_inserti64x4(0xff, own, load<__m256i>(votes + directions[side + 2]), 1);
#else
  return (Halves)(Integers{} + static_cast<int>(lengths[side])) * load<Halves>(votes + directions[side]);
#endif
}

inline void vote_quads(const std::uint32_t* lengths, const std::uint32_t* directions, int pitch, int quad_count,
                       const std::uint16_t* votes, std::uint16_t* quads) {
#pragma GCC unroll 4
  for (int q = 0; q < quad_count; q += greater(1, 2 * kWords / kLanes)) {
    for (int lane = 0; lane < kLanes; lane += 2 * kWords) {
      const auto vote = [&](int i, int side) { return pixel_votes(lengths + i, directions + i, side, votes + lane); };
      store(quads + q * kLanes + lane,
            vote(2 * q, 0) + vote(2 * q, 1) + vote(pitch + 2 * q, 0) + vote(pitch + 2 * q, 1));
    }
  }
  __builtin_memset(quads - kLanes, 0, 2 * kLanes);
  __builtin_memset(quads + quad_count * kLanes, 0, 2 * kLanes);
}

/// A Span of 0 stands for any.
template <int Span>
void pool_row(const CellJob& job, const std::uint16_t* quads, float* pooled) {
  const int span = Span != 0 ? Span : job.span, step = job.step, columns = job.columns;
  quads += job.first * kLanes;
  for (int j = 0; j < columns; ++j, quads += step * kLanes) {
    for (int lane = 0; lane < kLanes; lane += kWords) {
      Integers sum = widen(quads + lane);
      for (int v = 1; v < span; ++v) sum += widen(quads + v * kLanes + lane);
      store(pooled + j * kLanes + lane, to_floats(sum));
    }
  }
}

/// Makes a job's rows of quads, in order from the first that it needs.
class QuadRows {
 public:
  explicit QuadRows(const CellJob& job)
      : job_(job),
        pitch_((job.width + 63) & ~31),
        y_(2 * greater(job.first, 0)),
        lengths_(reinterpret_cast<std::uint32_t*>(job.scratch)),
        copies_(job.scratch + 16 * pitch_ + 32) {
    for (int y = y_ - 1; y < y_ + 3; ++y) fetch(y);
  }

  /// One of six spare rows. Each has room for a row of quads, with one more at either end, which `next` clears.
  std::uint16_t* spare(int index) const {
    return reinterpret_cast<std::uint16_t*>(copies_ + (8 + 16 * index) * pitch_ + 32);
  }

  void next(std::uint16_t* quads) {
    std::uint32_t* directions = lengths_ + 2 * pitch_;
    for (int half = 0; half < 2; ++half, ++y_) {
      fetch(y_ + 3);  // well ahead, so that the copy has landed before it is read
      describe_row(copy_of(y_ - 1), copy_of(y_), copy_of(y_ + 1), job_.width, job_.panel, lengths_ + half * pitch_,
                   directions + half * pitch_);
    }
    vote_quads(lengths_, directions, pitch_, job_.width / 2, job_.votes, quads);
  }

 private:
  std::uint8_t* copy_of(int y) const { return copies_ + (y & 7) * pitch_; }

  void fetch(int y) const {
    const std::uint8_t* row = job_.grey + greater(0, lesser(y, job_.height - 1)) * job_.stride;
    __builtin_memcpy(copy_of(y), row, job_.width);
    copy_of(y)[-1] = row[0];
    copy_of(y)[job_.width] = row[job_.width - 1];
  }

  const CellJob job_;
  int pitch_, y_;
  std::uint32_t* lengths_;
  std::uint8_t* copies_;
};

inline void pool_squares(const CellJob& job) {
  const int row_length = job.columns * kLanes,
            end = lesser(job.height / 2, (job.rows - 1) * job.step + job.first + job.span);
  QuadRows source(job);
  auto* pooled = reinterpret_cast<float*>(source.spare(1));
  for (int q = job.first; q < end; ++q) {
    source.next(source.spare(0));
    (job.span == 4 ? pool_row<4> : pool_row<0>)(job, source.spare(0), pooled);
    for (int i = lesser((q - job.first) / job.step, job.rows - 1); i >= 0; --i) {
      const int u = q - job.first - i * job.step;
      if (u >= job.span) break;
      float* row = job.cells + static_cast<std::ptrdiff_t>(i) * row_length;
      for (int x = 0; x < row_length; x += kWords) {
        store(row + x, (u == 0 ? Floats{} : load<Floats>(row + x)) + load<Floats>(pooled + x));
      }
    }
  }
}

/// (a + 3b + 3c + d) / 8, by means of pairs, which never leave 16 bits.
inline Halves triangle(const std::uint16_t* a, const std::uint16_t* b, const std::uint16_t* c, const std::uint16_t* d) {
  const Halves middle = mean(load<Halves>(b), load<Halves>(c));
  return mean(mean(mean(load<Halves>(a), load<Halves>(d)), middle), middle);
}

inline void pool_triangles(const CellJob& job) {
  QuadRows source(job);
  const auto quads = [&](int q) { return source.spare(q & 3); };
  const int length = job.width / 2 * kLanes, columns = job.columns;
  std::uint16_t *tall = source.spare(4), *means = source.spare(5);
  const auto make = [&](int q) {
    if (q >= 0 && q < job.height / 2) return source.next(quads(q));
    __builtin_memset(quads(q) - kLanes, 0, 2 * (length + 2 * kLanes));
  };
  make(-1);
  make(0);
  for (int i = 0; i < job.rows; ++i) {
    make(2 * i + 1);
    make(2 * i + 2);
    const std::uint16_t *a = quads(2 * i - 1), *b = quads(2 * i), *c = quads(2 * i + 1), *d = quads(2 * i + 2);
    for (int x = -kLanes; x < length + kLanes; x += 2 * kWords) store(tall + x, triangle(a + x, b + x, c + x, d + x));
    float* cells = job.cells + static_cast<std::ptrdiff_t>(i) * columns * kLanes;
    for (int j = 0; j < columns; ++j) {
      for (int lane = 0; lane < kLanes; lane += 2 * kWords) {
        const std::uint16_t* quad = tall + 2 * j * kLanes + lane;
        store(means + j * kLanes + lane, triangle(quad - kLanes, quad, quad + kLanes, quad + 2 * kLanes));
      }
    }
    for (int x = 0; x < columns * kLanes; x += kWords) store(cells + x, to_floats(widen(means + x)));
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
