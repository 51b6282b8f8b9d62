#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

/// Calls run(first) for runs of `Length` items that cover [0, count), overlapping at the end: no scalar tail.
template <int Length, class Run>
inline void in_runs(int count, const Run& run) {
  for (int first = 0; first < count; first += Length) run(greater(0, lesser(first, count - Length)));
}

/// kWords pixels, one in each word: blue, green, red and a byte to ignore. Reads no byte past them.
template <int Channels>
inline Integers load_pixels(const std::uint8_t* pixels) {
  if constexpr (Channels == 4) return load<Integers>(pixels);
#if defined(__AVX512F__)
  const Integers quarters{0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11};
  const Integers order = Integers{0, 3, 6, 9, 0, 3, 6, 9, 0, 3, 6, 9, 0, 3, 6, 9} * 0x010101 + 0x020100;
  const __m512i bytes = _mm512_maskz_loadu_epi32(0xfff, pixels);
  return (Integers)_mm512_shuffle_epi8(_mm512_maskz_permutexvar_epi32(0xffff, (__m512i)quarters, bytes),
                                       (__m512i)order);
#elif defined(__AVX2__)
  const Integers order = Integers{0, 3, 6, 9, 4, 7, 10, 13} * 0x010101 + 0x020100;
  return (Integers)_mm256_shuffle_epi8(_mm256_set_m128i(load<__m128i>(pixels + 8), load<__m128i>(pixels)),
                                       (__m256i)order);
#else
  return Integers{load<int>(pixels), load<int>(pixels + 3), load<int>(pixels + 6), load<int>(pixels + 8) >> 8};
#endif
}

/// BT.601, rounded as OpenCV rounds it.
template <int Channels>
void to_grey(const std::uint8_t* pixels, int count, std::uint8_t* grey) {
  constexpr int kBlue = 3735, kGreen = 19235, kRed = 9798, kHalf = 1 << 14;
  if (count < kWords) {
    for (int x = 0; x < count; ++x, pixels += Channels) {
      grey[x] = static_cast<std::uint8_t>((pixels[0] * kBlue + pixels[1] * kGreen + pixels[2] * kRed + kHalf) >> 15);
    }
    return;
  }
  in_runs<kWords>(count, [&](int x) {
    const Integers words = load_pixels<Channels>(pixels + x * Channels);
    const Integers ends = add_short_products(Integers{} + kHalf, words & 0xff00ff, Integers{} + (kRed << 16 | kBlue));
    narrow(grey + x, add_short_products(ends, words >> 8 & 255, Integers{} + kGreen) >> 15);
  });
}

inline void to_grey(const std::uint8_t* pixels, int channels, int count, std::uint8_t* grey) {
  (channels == 3 ? to_grey<3> : to_grey<4>)(pixels, count, grey);
}

template <int Taps>
void add_rows(const std::uint8_t* const* rows, int count, std::uint16_t* __restrict sums) {
  const auto add = [&](int first, int length) {
    for (int x = first; x < first + length; ++x) {
      std::uint16_t sum = 0;
      for (int tap = 0; tap < Taps; ++tap) sum = static_cast<std::uint16_t>(sum + rows[tap][x]);
      sums[x] = sum;
    }
  };
  if (count < 16) return add(0, count);
  if (count < 64) return in_runs<16>(count, [&](int first) { add(first, 16); });
  in_runs<64>(count, [&](int first) { add(first, 64); });
}

/// A Factor of 0 stands for any. Both arrays have room for `count` rounded up to 64.
template <int Factor>
void add_columns(const std::uint16_t* __restrict sums, int factor, int taps, int count, std::uint8_t* __restrict out) {
  const int step = Factor != 0 ? Factor : factor;
  const float share = 1.0F / static_cast<float>(step * taps);
  for (int x = 0; x < (Factor != 0 ? (count + 63) & ~63 : count); ++x) {
    int sum = 0;
    for (int i = 0; i < step; ++i) sum += sums[x * step + i];
    out[x] = static_cast<std::uint8_t>(static_cast<int>(static_cast<float>(sum) * share + 0.5F));
  }
}

inline void shrink_row(const std::uint8_t* const* rows, int taps, int factor, int count, std::uint16_t* scratch,
                       std::uint8_t* out) {
  static constexpr decltype(&add_rows<1>) kRows[] = {add_rows<1>, add_rows<2>, add_rows<3>, add_rows<4>};
  static constexpr decltype(&add_columns<0>) kColumns[] = {add_columns<0>, add_columns<1>, add_columns<2>,
                                                           add_columns<3>, add_columns<4>, add_columns<0>,
                                                           add_columns<6>, add_columns<0>, add_columns<8>};
  kRows[taps - 1](rows, count * factor, scratch);
  kColumns[factor <= 8 ? factor : 0](scratch, factor, taps, count, out);
}

inline void pair_rows(const std::uint8_t* __restrict upper, const std::uint8_t* __restrict lower, int count,
                      std::uint16_t* __restrict pairs) {
  const auto pair = [&](int first, int length) {
    for (int x = first; x < first + length; ++x) pairs[x] = static_cast<std::uint16_t>(upper[x] | lower[x] << 8);
  };
  if (count < 16) return pair(0, count);
  if (count < 64) return in_runs<16>(count, [&](int first) { pair(first, 16); });
  in_runs<64>(count, [&](int first) { pair(first, 64); });
}

inline void sample_tile(const PairedPatch& patch, const float* corners, std::uint8_t* out, int stride) {
  constexpr int kPixels = kTile * kTile;
  alignas(64) std::uint32_t places[kPixels], across[kPixels], down[kPixels], quads[kPixels];
  const Integers last_x = Integers{} + ((patch.width - 1) << 16), last_y = Integers{} + ((patch.height - 1) << 16);
  for (int column = 0; column < kTile; column += kWords) {
    const Floats u = (ramp() + static_cast<float>(column)) / kTile;
    const auto between = [&](int first) {
      return (corners[first] + u * (corners[first + 2] - corners[first])) * 65536;
    };
    Integers x = truncate(between(0)), y = truncate(between(1));
    const Integers x_step = truncate((between(4) - between(0)) / kTile),
                   y_step = truncate((between(5) - between(1)) / kTile);
    for (int i = column; i < kPixels; i += kTile, x += x_step, y += y_step) {
      const Integers inside_x = lesser(greater(x + 128, Integers{}), last_x),
                     inside_y = lesser(greater(y + 128, Integers{}), last_y);
      const Integers right = inside_x >> 8 & 255;
      store(places + i, add_short_products(inside_x >> 16, inside_y >> 16, Integers{} + patch.stride));
      store(across + i, (right << 16) + 256 - right);
      store(down + i, inside_y >> 9 & 127);
    }
  }
  const std::uint16_t* pairs = patch.pairs;
#pragma GCC unroll 8
  for (int i = 0; i < kPixels; ++i) {  // volatile, because plain loads and stores beat a compiler's emulated gather
    *static_cast<volatile std::uint32_t*>(quads + i) = load<std::uint32_t>(pairs + places[i]);
  }
  for (int i = 0; i < kPixels; i += kWords) {
    const auto quad = load<Integers>(quads + i), weights = load<Integers>(across + i);
    const Integers upper = add_short_products(Integers{}, quad & 0xff00ff, weights) >> 1;
    const Integers lower = add_short_products(Integers{}, quad >> 8 & 0xff00ff, weights) >> 1;
    narrow(out + i / kTile * stride + i % kTile,
           add_short_products((upper << 7) + 8192, lower - upper, load<Integers>(down + i)) >> 14);
  }
}

}  // namespace
}  // namespace carshape
