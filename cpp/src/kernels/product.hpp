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
  static constexpr int kRun = 0;
  static Vector add(Vector sum, Vector a, Vector b) { return Add(sum, a, b); }
};

using FloatSums = WholeSums<Floats, add_product>;
using ShortSums = WholeSums<Integers, add_short_products>;
using ByteSums = WholeSums<Integers, add_byte_products>;

#if defined(__AVX2__) && !defined(__AVXVNNI__) && !defined(__AVX512VNNI__)
/// Without VNNI, widening costs as much as multiplying, so a run of terms is summed in 16 bits first.
struct ModestByteSums {
  using Type = Integers;
  static constexpr int kRun = kModestRun;
  static Integers add(Integers sum, Integers a, Integers b) {
    return (Integers)_mm256_add_epi16((__m256i)sum, _mm256_maddubs_epi16((__m256i)a, (__m256i)b));
  }
  static Integers widened(Integers sum) { return add_short_products(Integers{}, sum, Integers{} + 0x10001); }
};
#else
using ModestByteSums = ByteSums;
#endif

/// Rows x Vectors sums stay in registers while the terms stream past. Rows past the end repeat the last one.
/// Inlined, it would share the registers with its caller, and spill.
template <class Sums, int Rows, int Vectors, class Finish>
[[gnu::noinline]] void multiply_strip(const Product& shared, int column, const Finish& shared_finish) {
  using Vector = typename Sums::Type;
  using Word = decltype(Vector{}[0] + 0);
  const Product p = shared;  // local copies cannot alias the output
  const Finish finish = shared_finish;
  for (int first = 0; first < p.row_count; first += Rows) {
    const Word* a[Rows];
    const int filled = lesser(Rows, p.row_count - first);
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) a[r] = static_cast<const Word*>(p.a) + p.rows[first + lesser(r, filled - 1)];
    const auto add_terms = [&](int from, int to, auto& sums) {
      const Word* b = static_cast<const Word*>(p.b) + from * p.width + column;
      for (int j = from; j < to; ++j, b += p.width) {
        const std::ptrdiff_t term = p.terms[j];
        Vector weights[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) weights[v] = load<Vector>(b + v * kWords);
#pragma GCC unroll 16
        for (int r = 0; r < Rows; ++r) {
          const Vector value = load<Word>(a[r] + term) - Vector{};
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v) sums[r * Vectors + v] = Sums::add(sums[r * Vectors + v], value, weights[v]);
        }
      }
    };
    Vector sums[Rows * Vectors];
#pragma GCC unroll 32
    for (Vector& sum : sums) sum = Vector{};
    if constexpr (Sums::kRun == 0) {
      add_terms(0, p.term_count, sums);
    } else {
      for (int j = 0; j < p.term_count; j += Sums::kRun) {
        Vector parts[Rows * Vectors];
#pragma GCC unroll 32
        for (Vector& part : parts) part = Vector{};
        add_terms(j, lesser(j + Sums::kRun, p.term_count), parts);
#pragma GCC unroll 32
        for (int i = 0; i < Rows * Vectors; ++i) sums[i] += Sums::widened(parts[i]);
      }
    }
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
      if (r >= filled) break;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) finish(first + r, column + v * kWords, sums[r * Vectors + v]);
    }
  }
}

/// Calls finish(row, column, sums) for each register of the result.
template <class Sums, class Finish>
void multiply(const Product& p, const Finish& finish) {
  for (int column = 0; column < p.width;) {
    const int left = (p.width - column) / kWords;
    const int vectors = kRegisters == 16 ? 2 : left == 4 || left > 6 ? 4 : lesser(left, 3);
    if (vectors == 4) multiply_strip<Sums, 6, 4>(p, column, finish);
    if (vectors == 3) multiply_strip<Sums, 8, 3>(p, column, finish);
    if (vectors == 2) multiply_strip<Sums, kRegisters == 16 ? kNarrowRows : 8, 2>(p, column, finish);
    if (vectors == 1) multiply_strip<Sums, 8, 1>(p, column, finish);
    column += vectors * kWords;
  }
}

template <class Sums>
void multiply_into(const Product& product, const Destination& shared) {
  using Vector = typename Sums::Type;
  using Word = decltype(Vector{}[0] + 0);
  multiply<Sums>(product, [to = shared, width = product.width](int row, int column, Vector sums) {
    Word* place = static_cast<Word*>(to.out) + row * width + column;
    if (to.offsets != nullptr) sums += load<Vector>(static_cast<const Word*>(to.offsets) + column);
    const auto put = [&](auto sum) { store(place, to.accumulate ? sum + load<decltype(sum)>(place) : sum); };
    to.gain != 0 ? put(to.gain * __builtin_convertvector(sums, Floats)) : put(sums);
  });
}

}  // namespace
}  // namespace carshape
