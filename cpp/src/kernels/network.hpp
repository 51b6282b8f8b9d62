#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

/// Rows x Vectors sums stay in registers while the terms stream past. Rows past the end repeat the last one.
template <class Vector, int Rows, int Vectors>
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
        for (int v = 0; v < Vectors; ++v) sums[r][v] = multiply_add(sums[r][v], value, weights[v]);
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

template <class Vector>
void multiply(const Product& p) {
  for (int column = 0; column < p.width;) {
    const int left = (p.width - column) / kWords;
    const int vectors = kRegisters == 16 ? 2 : left == 4 || left > 6 ? 4 : lesser(left, 3);
    if (vectors == 4) multiply_strip<Vector, 6, 4>(p, column);
    if (vectors == 3) multiply_strip<Vector, 8, 3>(p, column);
    if (vectors == 2) multiply_strip<Vector, kRegisters == 16 ? 6 : 8, 2>(p, column);
    if (vectors == 1) multiply_strip<Vector, 8, 1>(p, column);
    column += vectors * kWords;
  }
}

inline Floats load_values(const float* values) { return load<Floats>(values); }
inline Floats rescale(const float* sums) { return load<Floats>(sums); }
inline void store_values(float* out, Floats values, bool rectify) {
  store(out, rectify ? greater(values, Floats{}) : values);
}

inline Integers load_values(const std::int16_t* values) {
#if defined(__AVX512F__)
  return (Integers)_mm512_maskz_cvtepi16_epi32(0xffff, load<__m256i>(values));
#elif defined(__AVX2__)
  return (Integers)_mm256_cvtepi16_epi32(load<__m128i>(values));
#else
  return __builtin_convertvector(load<Shorts>(values), Integers);
#endif
}
inline Integers rescale(const std::int32_t* sums) { return ((load<Integers>(sums) >> (kWeightBits - 1)) + 1) >> 1; }
inline void store_values(std::int16_t* out, Integers values, bool rectify) {
  values = lesser(greater(values, Integers{} + (rectify ? 0 : -32768)), Integers{} + 32767);
  store(out, __builtin_convertvector(values, Shorts));
}

template <class Sum, class Value>
void activate(const Activation<Sum, Value>& shared) {
  const Activation<Sum, Value> job = shared;  // a local copy cannot alias the output
  for (int i = 0; i < job.cells; ++i) {
    const Value* skip = job.skip != nullptr ? job.skip + job.skip_places[i] : nullptr;
    Value* out = job.out + job.places[i];
    for (int c = 0; c < job.channels; c += kWords) {
      auto values = rescale(job.sums + i * job.channels + c) + load_values(job.bias + i * job.bias_step + c);
      if (skip != nullptr) values += load_values(skip + c);
      store_values(out + c, values, job.rectify);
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

inline void gate(const float* gradient, const float* value, const int* places, int cells, int channels, bool rectified,
                 float* out) {
  for (int i = 0; i < cells; ++i, out += channels) {
    for (int c = 0; c < channels; c += kWords) {
      const auto passed = load<Floats>(gradient + places[i] + c);
      store(out + c, rectified ? (load<Floats>(value + places[i] + c) > 0 ? passed : Floats{}) : passed);
    }
  }
}

}  // namespace
}  // namespace carshape
