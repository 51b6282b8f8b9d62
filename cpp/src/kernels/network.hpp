#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

/// Rows x Vectors sums stay in registers while the terms stream past. Rows past the end repeat the last one.
template <class Vector, auto Add, int Rows, int Vectors>
void multiply_strip(const Product& p, int column) {
  using Word = decltype(Vector{}[0] + 0);
  const int width = p.width, term_count = p.term_count;
  for (int first = 0; first < p.row_count; first += Rows) {
    const Word* a[Rows];
    Vector sums[Rows][Vectors];
    Word* out = static_cast<Word*>(p.out) + first * width + column;
    const int filled = lesser(Rows, p.row_count - first);
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
      a[r] = static_cast<const Word*>(p.a) + p.rows[first + lesser(r, filled - 1)];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] = Vector{};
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
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
      if (r >= filled) break;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        Word* place = out + r * width + v * kWords;
        store(place, accumulate ? sums[r][v] + load<Vector>(place) : sums[r][v]);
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
    if (vectors == 2) multiply_strip<Vector, Add, kRegisters == 16 ? 4 : 8, 2>(p, column);
    if (vectors == 1) multiply_strip<Vector, Add, 8, 1>(p, column);
    column += vectors * kWords;
  }
}

constexpr float kHiddenUnit = 1 << kHiddenBits, kValueUnit = 1 << kValueBits;

/// To the nearest whole number, for values under 2^22.
inline Floats rounded(Floats values) { return (values + 0x1.8p23F) - 0x1.8p23F; }

template <class Sum, class Hidden, class Wide>
void activate(const Activation<Sum, Hidden, Wide>& shared) {
  constexpr bool kInteger = sizeof(Hidden) == 1;
  const auto job = shared;  // a local copy cannot alias the output
  const float top = job.output != nullptr ? 32767 : 127;
  const Floats low = Floats{} + (job.rectify ? 0 : -top), high = Floats{} + top;
  const float unit = job.output != nullptr ? kValueUnit : kHiddenUnit;
  for (int c = 0; c < job.channels; c += kWords) {
    for (int i = 0; i < job.cells; ++i) {
      const int place = job.places[i] + c;
      Floats values;  // in units of the last bit
      if constexpr (kInteger) {
        values = to_floats(load<Integers>(job.sums + i * job.channels + c)) * load<Floats>(job.scales + c) +
                 to_floats(widen(job.bias + i * job.bias_step + c)) * (unit / kValueUnit);
        if (job.skip != nullptr) values += to_floats(widen(job.skip + job.skip_places[i] + c)) * (unit / kHiddenUnit);
      } else {
        values = load<Floats>(job.sums + i * job.channels + c) + load<Floats>(job.bias + i * job.bias_step + c);
        if (job.skip != nullptr) values += load<Floats>(job.skip + job.skip_places[i] + c);
        values *= unit;
      }
      values = rounded(lesser(greater(values, low), high));
      if constexpr (kInteger) {
        job.output != nullptr ? narrow(job.output + place, truncate(values))
                              : narrow(job.hidden + place, truncate(values));
      } else {
        store((job.output != nullptr ? job.output : job.hidden) + place, values * (1 / unit));
      }
    }
  }
}

inline void scatter_add(const float* values, const int* rows, int row_count, const int* terms, int term_count,
                        float* target) {
  for (int i = 0; i < row_count; ++i, values += term_count) {
    float* row = target + rows[i];
    for (int j = 0; j < term_count; j += kWords) {
      store(row + terms[j], load<Floats>(row + terms[j]) + load<Floats>(values + j));
    }
  }
}

inline void gate(const float* gradient, const float* value, const int* places, int cells, int channels, float low,
                 float high, float* out) {
  for (int i = 0; i < cells; ++i, out += channels) {
    for (int c = 0; c < channels; c += kWords) {
      const auto passed = load<Floats>(gradient + places[i] + c);
      const auto level = load<Floats>(value + places[i] + c);
      store(out + c, level > low ? (level < high ? passed : Floats{}) : Floats{});
    }
  }
}

}  // namespace
}  // namespace carshape
