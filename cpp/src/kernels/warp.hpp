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

/// Each sum takes `Width` neighbouring pixels, one or two, from every row.
template <int Taps, int Width>
void add_rows(const std::uint8_t* const* rows, int count, std::uint16_t* __restrict sums) {
  const auto add = [&](int first, int length) {
    for (int x = first; x < first + length; ++x) {
      std::uint16_t sum = 0;
      for (int tap = 0; tap < Taps; ++tap) {
        const std::uint16_t pixels = Width == 1 ? rows[tap][x] : load<std::uint16_t>(rows[tap] + 2 * x);
        sum = static_cast<std::uint16_t>(sum + (pixels & 255) + (pixels >> 8));
      }
      sums[x] = sum;
    }
  };
  if (count < 16) return add(0, count);
  if (count < 64) return in_runs<16>(count, [&](int first) { add(first, 16); });
  in_runs<64 / Width>(count, [&](int first) { add(first, 64 / Width); });
}

/// The mean of each `Step` sums, of 2 to 32 pixels in all. Both arrays have room for `count` rounded up to 64.
template <int Step>
void average_columns(const std::uint16_t* __restrict sums, int pixels, int count, std::uint8_t* __restrict out) {
  const auto share = static_cast<std::uint16_t>((65535 + pixels) / pixels);
  for (int x = 0; x < ((count + 4 * kWords - 1) & -(4 * kWords)); ++x) {
    auto sum = static_cast<std::uint16_t>(pixels / 2);
    for (int i = 0; i < Step; ++i) sum = static_cast<std::uint16_t>(sum + sums[x * Step + i]);
    out[x] = static_cast<std::uint8_t>(std::uint32_t{sum} * share >> 16);
  }
}

inline void shrink_row(const std::uint8_t* const* rows, int taps, int factor, int count, std::uint16_t* scratch,
                       std::uint8_t* out) {
  static constexpr decltype(&add_rows<1, 1>) kRows[2][kMaxTaps] = {
      {add_rows<1, 1>, add_rows<2, 1>, add_rows<3, 1>, add_rows<4, 1>},
      {add_rows<1, 2>, add_rows<2, 2>, add_rows<3, 2>, add_rows<4, 2>}};
  static constexpr decltype(&average_columns<1>) kColumns[] = {average_columns<1>, average_columns<2>,
                                                               average_columns<3>, average_columns<4>};
  const int paired = 1 - factor % 2, step = factor >> paired, pixels = factor * taps;
  kRows[paired][taps - 1](rows, count * step, scratch);
  if (step <= 4) return kColumns[step - 1](scratch, pixels, count, out);
  const float share = 1.0F / static_cast<float>(pixels);
  for (int x = 0; x < count; ++x) {
    int sum = 0;
    for (int i = 0; i < step; ++i) sum += scratch[x * step + i];
    out[x] = static_cast<std::uint8_t>(static_cast<int>(static_cast<float>(sum) * share + 0.5F));
  }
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
  constexpr int kPixels = kTile * kTile, kParts = kTile / kWords;
  constexpr int kAhead = 3;  // rows, so that loads overlap arithmetic, and stores have landed before they are read
  alignas(64) std::uint32_t places[kPixels], fractions[kPixels], quads[kPixels];
  const Integers last_x = Integers{} + ((patch.width - 1) << 16), last_y = Integers{} + ((patch.height - 1) << 16);
  Integers x[kParts], y[kParts], x_step[kParts], y_step[kParts];
  for (int p = 0; p < kParts; ++p) {
    const Floats u = (ramp() + static_cast<float>(p * kWords)) / kTile;
    const auto between = [&](int first) {
      return (corners[first] + u * (corners[first + 2] - corners[first])) * 65536;
    };
    x[p] = truncate(between(0)) + 128;
    y[p] = truncate(between(1)) + 128;
    x_step[p] = truncate((between(4) - between(0)) / kTile);
    y_step[p] = truncate((between(5) - between(1)) / kTile);
  }
  const Integers row_step = Integers{} + patch.stride;
  const auto locate = [&](int row) {
    for (int p = 0, i = row * kTile; p < kParts; ++p, i += kWords) {
      const Integers inside_x = lesser(greater(x[p], Integers{}), last_x),
                     inside_y = lesser(greater(y[p], Integers{}), last_y);
      store(places + i, add_short_products(inside_x >> 16, inside_y >> 16, row_step));
      store(fractions + i, (inside_x & 0xffff) | inside_y << 16);
      x[p] += x_step[p];
      y[p] += y_step[p];
    }
  };
  const auto gather = [&, pairs = patch.pairs](int row) {
#pragma GCC unroll 16
    for (int i = 0; i < kTile; ++i)  // volatile, because plain loads and stores beat a compiler's emulated gather
      *static_cast<volatile std::uint32_t*>(quads + row * kTile + i) =
          load<std::uint32_t>(pairs + places[row * kTile + i]);
  };
  const auto blend = [&](int row) {
    for (int i = 0; i < kTile; i += kWords) {
      const auto quad = load<Integers>(quads + row * kTile + i), fraction = load<Integers>(fractions + row * kTile + i);
      const Integers right = fraction >> 8 & 255, weights = (right << 16) + 256 - right;
      const Integers upper = add_short_products(Integers{}, quad & 0xff00ff, weights) >> 1;
      const Integers lower = add_short_products(Integers{}, quad >> 8 & 0xff00ff, weights) >> 1;
      narrow(out + row * stride + i,
             add_short_products((upper << 7) + 8192, lower - upper, fraction >> 25 & 127) >> 14);
    }
  };
  for (int row = 0; row < kTile + 2 * kAhead; ++row) {
    if (row < kTile) locate(row);
    if (row >= kAhead && row < kTile + kAhead) gather(row - kAhead);
    if (row >= 2 * kAhead) blend(row - 2 * kAhead);
  }
}

}  // namespace
}  // namespace carshape
