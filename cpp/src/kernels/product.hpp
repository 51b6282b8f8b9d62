// The one matrix product, behind the networks, their training and the PGH labels.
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

template <class Vector, Vector (*Add)(Vector, Vector, Vector)>
struct WholeSums {
  using Type = Vector;
  static constexpr int kRun = 1;
  static Vector add(Vector sum, Vector a, Vector b) { return Add(sum, a, b); }
};

using FloatSums = WholeSums<Floats, add_product>;
using ShortSums = WholeSums<Integers, add_short_products>;
using ByteSums = WholeSums<Integers, add_byte_products>;

#if defined(__AVX2__) && !defined(__AVXVNNI__) && !defined(__AVX512VNNI__)
/// Without VNNI, widening costs as much as multiplying, so a run of terms is summed in 16 bits first.
template <int Run>
struct ByteRuns : ByteSums {
  static constexpr int kRun = Run;

  static Integers begin_run(Integers /*sum*/, Integers a, Integers b) {
    return (Integers)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
  }
  static Integers add_to_run(Integers sum, Integers a, Integers b) {
    Integers term;  // from intrinsics, GCC multiplies far ahead of adding, and runs out of registers
    asm volatile("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+x"(sum), "=&x"(term) : "x"(a), "x"(b));
    return sum;
  }
  static Integers add_run(Integers sum, Integers run) { return add_short_products(sum, run, Integers{} + 0x10001); }
};
#else
template <int Run>
using ByteRuns = ByteSums;
#endif

/// Rows x Vectors sums stay in registers while the terms stream past. Rows past the end repeat the last one.
/// Inlined, it would share the registers with its caller, and spill.
template <class Sums, int Rows, int Vectors, class Finish>
[[gnu::noinline]] void multiply_strip(const Product& shared, int column, const Finish& shared_finish) {
  using Vector = typename Sums::Type;
  using Word = decltype(Vector{}[0] + 0);
  const Product p = shared;  // local copies cannot alias the output
  const Finish finish = shared_finish;
  const std::ptrdiff_t width = p.width;
  for (int first = 0; first < p.row_count; first += Rows) {
    const Word* a[Rows];
    const int filled = lesser(Rows, p.row_count - first);
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) a[r] = static_cast<const Word*>(p.a) + p.rows[first + lesser(r, filled - 1)];
    const int begin = first + filled <= p.blank_start.rows ? p.blank_start.terms / Sums::kRun * Sums::kRun : 0;
    const int* end = p.terms + p.term_count - (first >= p.row_count - p.blank_end.rows ? p.blank_end.terms : 0);
    const int* term = p.terms + begin;
    const Word* b = static_cast<const Word*>(p.b) + begin * width + column;
    const auto add_term = [&](auto& sums, auto add) __attribute__((always_inline)) {
      Vector weights[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) weights[v] = load<Vector>(b + v * kWords);
#pragma GCC unroll 16
      for (int r = 0; r < Rows; ++r) {
        const Vector value = load<Word>(a[r] + *term) - Vector{};
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] = add(sums[r][v], value, weights[v]);
      }
      ++term;
      b += width;
    };
    Vector sums[Rows][Vectors];
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = Vector{};
    if constexpr (Sums::kRun > 1) {
      while (end - term >= Sums::kRun) {
        Vector run[Rows][Vectors] = {};
        add_term(run, Sums::begin_run);
#pragma GCC unroll 8
        for (int j = 1; j < Sums::kRun; ++j) add_term(run, Sums::add_to_run);
#pragma GCC unroll 8
        for (int i = 0; i < Rows * Vectors; ++i)
          sums[i / Vectors][i % Vectors] = Sums::add_run(sums[i / Vectors][i % Vectors], run[i / Vectors][i % Vectors]);
      }
    }
    while (term < end) add_term(sums, Sums::add);
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
      if (r >= filled) break;
      finish(first + r, column, sums[r]);
    }
  }
}

/// Calls finish(row, column, sums) for each few neighbouring registers of the result.
template <class Sums, class Finish>
void multiply(const Product& p, const Finish& finish) {
  for (int column = 0, vectors = 2; column < p.width; column += vectors * kWords) {
    if constexpr (kRegisters == 16) {
      multiply_strip<Sums, kNarrowRows, 2>(p, column, finish);
    } else {
      const int left = (p.width - column) / kWords;
      vectors = left == 4 || left > 6 ? 4 : lesser(left, 3);
      if (vectors == 4) multiply_strip<Sums, 6, 4>(p, column, finish);
      if (vectors == 3) multiply_strip<Sums, 8, 3>(p, column, finish);
      if (vectors == 2) multiply_strip<Sums, 8, 2>(p, column, finish);
      if (vectors == 1) multiply_strip<Sums, 8, 1>(p, column, finish);
    }
  }
}

template <class Sums>
void multiply_into(const Product& product, const Destination& shared) {
  using Vector = typename Sums::Type;
  using Word = decltype(Vector{}[0] + 0);
  multiply<Sums>(product, [to = shared, width = product.width](int row, int column, const auto& registers) {
#pragma GCC unroll 4
    for (Vector sums : registers) {
      Word* place = static_cast<Word*>(to.out) + row * width + column;
      if (to.offsets != nullptr) sums += load<Vector>(static_cast<const Word*>(to.offsets) + column);
      const auto put = [&](auto sum) { store(place, to.accumulate ? sum + load<decltype(sum)>(place) : sum); };
      to.gain != 0 ? put(to.gain * __builtin_convertvector(sums, Floats)) : put(sums);
      column += kWords;
    }
  });
}

}  // namespace
}  // namespace carshape
