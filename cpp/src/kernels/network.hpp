#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

// Of 16 registers, fewer hold sums where a product needs some for its steps.
#if defined(__AVXVNNI__)
constexpr int kNarrowRows = 6;
#else
constexpr int kNarrowRows = 4;
#endif

/// Rows x Vectors sums stay in registers while the terms stream past. Rows past the end repeat the last one.
template <class Vector, auto Add, int Rows, int Vectors>
void multiply_strip(const Product& p, int column) {
  using Word = decltype(Vector{}[0] + 0);
  const int width = p.width, term_count = p.term_count;
  const Word* start = static_cast<const Word*>(p.start);
  for (int first = 0; first < p.row_count; first += Rows) {
    const Word* a[Rows];
    Vector sums[Rows][Vectors];
    Word* out = static_cast<Word*>(p.out) + first * width + column;
    const int filled = lesser(Rows, p.row_count - first);
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
      a[r] = static_cast<const Word*>(p.a) + p.rows[first + lesser(r, filled - 1)];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sums[r][v] = start != nullptr ? load<Vector>(start + column + v * kWords) : Vector{};
    }
    const Word* b = static_cast<const Word*>(p.b) + column;
    for (int j = 0; j < term_count; ++j, b += width) {
      const std::ptrdiff_t term = p.terms[j];
      Vector weights[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) weights[v] = load<Vector>(b + v * kWords);
#pragma GCC unroll 16
      for (int r = 0; r < Rows; ++r) {
        const Vector value = load<Word>(a[r] + term) - Vector{};
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] = Add(sums[r][v], value, weights[v]);
      }
    }
    const bool accumulate = p.accumulate;
    const float gain = p.gain;
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
      if (r >= filled) break;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        Word* place = out + r * width + v * kWords;
        const auto finish = [&](auto sum) { store(place, accumulate ? sum + load<decltype(sum)>(place) : sum); };
        gain != 0 ? finish(gain * __builtin_convertvector(sums[r][v], Floats)) : finish(sums[r][v]);
      }
    }
  }
}

template <class Vector, Vector (*Add)(Vector, Vector, Vector)>
void multiply(const Product& p) {
  for (int column = 0; column < p.width;) {
    const int left = (p.width - column) / kWords;
    const int vectors = kRegisters == 16 ? 2 : left == 4 || left > 6 ? 4 : lesser(left, 3);
    if (vectors == 4) multiply_strip<Vector, Add, 6, 4>(p, column);
    if (vectors == 3) multiply_strip<Vector, Add, 8, 3>(p, column);
    if (vectors == 2) multiply_strip<Vector, Add, kRegisters == 16 ? kNarrowRows : 8, 2>(p, column);
    if (vectors == 1) multiply_strip<Vector, Add, 8, 1>(p, column);
    column += vectors * kWords;
  }
}

constexpr float kHiddenUnit = 1 << kHiddenBits, kValueUnit = 1 << kValueBits;

/// In units of the result's last bit.
template <bool Placed, bool Skip, class Out>
void activate(const Activation& shared, Out* out) {
  constexpr float kTop = sizeof(Out) == 1 ? 127 : 32767, kUnit = sizeof(Out) == 1 ? kHiddenUnit : kValueUnit;
  const Activation job = shared;  // a local copy cannot alias the output
  const Floats low = Floats{} + (job.rectify ? 0 : -kTop), high = Floats{} + kTop;
  for (int c = 0; c < job.channels; c += kWords) {
    const auto bias_of = [&](int i) {
      return to_floats(widen(job.bias + i * job.channels + c)) * (kUnit / kValueUnit);
    };
    const Floats scales = load<Floats>(job.scales + c), bias = bias_of(0);
    for (int i = 0; i < job.cells; ++i) {
      Floats values =
          to_floats(load<Integers>(job.sums + i * job.channels + c)) * scales + (Placed ? bias_of(i) : bias);
      if (Skip) values += to_floats(widen(job.skip + job.skip_places[i] + c)) * (kUnit / kHiddenUnit);
      narrow(out + job.places[i] + c, rounded(lesser(greater(values, low), high)));
    }
  }
}

inline void activate(const Activation& job) {
  const auto into = [&](auto* out) {
    if (job.placed_bias) return job.skip != nullptr ? activate<true, true>(job, out) : activate<true, false>(job, out);
    return job.skip != nullptr ? activate<false, true>(job, out) : activate<false, false>(job, out);
  };
  job.output != nullptr ? into(job.output) : into(job.hidden);
}

inline void find_peaks(const std::int16_t* values, int columns, int rows, int channels, int row_step, int count,
                       int* peaks) {
  for (int c = 0; c < count; c += kWords) {
    Integers best = Integers{} + INT32_MIN;
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x)
        best = greater(best, widen(values + y * row_step + x * channels + c) * 65536 + (y * 256 + x));
    }
    store(peaks + c, best);
  }
}

inline void scatter_add(const float* values, const int* places, int cells, int channels, float* target) {
  for (int i = 0; i < cells; ++i, values += channels) {
    float* cell = target + places[i];
    for (int c = 0; c < channels; c += kWords) store(cell + c, load<Floats>(cell + c) + load<Floats>(values + c));
  }
}

inline float gate(const float* gradient, const std::int8_t* hidden, const int* places, int cells, int channels, int low,
                  float* out) {
  Floats largest{};
  for (int i = 0; i < cells; ++i) {
    for (int c = 0; c < channels; c += kWords) {
      auto passed = load<Floats>(gradient + places[i] + c);
      if (hidden != nullptr) {
        const Integers level = widen(hidden + places[i] + c);
        passed = level > low ? (level < 127 ? passed : Floats{}) : Floats{};
      }
      largest = greater(largest, greater(passed, -passed));
      if (out != nullptr) store(out + i * channels + c, passed);
    }
  }
  float peak = 0;
  for (int lane = 0; lane < kWords; ++lane) peak = greater(peak, largest[lane]);
  return peak;
}

inline void round_to_shorts(const float* values, int count, float gain, std::int16_t* out) {
  for (int i = 0; i < count; i += kWords) narrow(out + i, rounded(gain * load<Floats>(values + i)));
}

inline void round_to_bytes(const float* values, int count, float gain, int lift, std::int8_t* out) {
  using Unsigned = std::uint32_t __attribute__((vector_size(4 * kWords)));
  constexpr std::uint32_t kGolden = 0x9e3779b9;  // its multiples spread evenly; the gain's bits say where they start
  Unsigned dither{};
  for (int lane = 0; lane < kWords; ++lane) dither[lane] = (load<std::uint32_t>(&gain) + lane) * kGolden;
  for (int i = 0; i < count; i += kWords, dither += kWords * kGolden)
    narrow(out + i, rounded(gain * load<Floats>(values + i) + 0x0.ffp-32F * to_floats((Integers)dither)) + lift);
}

inline void interleave(const std::int8_t* const* parts, int count, std::uint32_t* words) {
  const std::int8_t *a = parts[0], *b = parts[1], *c = parts[2], *d = parts[3];
  for (int i = 0; i < count; i += kWords) {
    const auto bytes = [i](const std::int8_t* part) { return widen(reinterpret_cast<const std::uint8_t*>(part + i)); };
    store(words + i, bytes(a) | bytes(b) << 8 | bytes(c) << 16 | bytes(d) << 24);
  }
}

}  // namespace
}  // namespace carshape
