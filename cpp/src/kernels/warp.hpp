#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

template <int Channels>
void to_grey(const std::uint8_t* __restrict pixels, int count, std::uint8_t* __restrict grey) {
  for (int x = 0; x < count; ++x, pixels += Channels) {  // BT.601, rounded as OpenCV rounds it
    grey[x] = static_cast<std::uint8_t>((pixels[0] * 3735 + pixels[1] * 19235 + pixels[2] * 9798 + (1 << 14)) >> 15);
  }
}

inline void to_grey(const std::uint8_t* pixels, int channels, int count, std::uint8_t* grey) {
  (channels == 3 ? to_grey<3> : to_grey<4>)(pixels, count, grey);
}

/// Calls run(first) for runs of `Length` items that cover [0, count), overlapping at the end: no scalar tail.
template <int Length, class Run>
inline void in_runs(int count, const Run& run) {
  for (int first = 0; first < count; first += Length) run(greater(0, lesser(first, count - Length)));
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
  if (count < 64) return add(0, count);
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
  for (int x = 0; x < count; ++x) pairs[x] = static_cast<std::uint16_t>(upper[x] | lower[x] << 8);
}

inline void sample_tile(const PairedPatch& patch, const float* corners, std::uint8_t* out, int stride) {
  constexpr int kPixels = kTile * kTile;
  alignas(64) int places[kPixels], across[kPixels], down[kPixels];
  alignas(64) std::uint32_t quads[kPixels];
  const int last_x = (patch.width - 1) * 256, last_y = (patch.height - 1) * 256, pitch = patch.stride;
  float c[8];
  for (int i = 0; i < 8; ++i) c[i] = corners[i] * 256 + 0.5F;
  for (int i = 0; i < kPixels; ++i) {
    const float u = static_cast<float>(i & (kTile - 1)) / kTile, v = static_cast<float>(i >> 4) / kTile;
    const float top_x = c[0] + u * (c[2] - c[0]), bottom_x = c[4] + u * (c[6] - c[4]);
    const float top_y = c[1] + u * (c[3] - c[1]), bottom_y = c[5] + u * (c[7] - c[5]);
    const int x = lesser(greater(static_cast<int>(top_x + v * (bottom_x - top_x)), 0), last_x);
    const int y = lesser(greater(static_cast<int>(top_y + v * (bottom_y - top_y)), 0), last_y);
    places[i] = (y >> 8) * pitch + (x >> 8);
    across[i] = x & 255;
    down[i] = y & 255;
  }
#pragma GCC unroll 8
  for (int i = 0; i < kPixels; ++i) quads[i] = load<std::uint32_t>(patch.pairs + places[i]);
  alignas(64) std::uint8_t tile[kPixels];
  for (int i = 0; i < kPixels; ++i) {  // the upper and lower rows blend together, in the two halves of a word
    const auto right = static_cast<std::uint32_t>(across[i]), lower = static_cast<std::uint32_t>(down[i]);
    const std::uint32_t left_pair = (quads[i] & 255) | (quads[i] << 8 & 0xff0000);
    const std::uint32_t right_pair = (quads[i] >> 16 & 255) | (quads[i] >> 8 & 0xff0000);
    const std::uint32_t pair = (left_pair << 8) + (right_pair - left_pair) * right;
    tile[i] = static_cast<std::uint8_t>((((pair & 65535) << 8) + ((pair >> 16) - (pair & 65535)) * lower + 32768) >> 16);
  }
  for (int y = 0; y < kTile; ++y) __builtin_memcpy(out + y * stride, tile + y * kTile, kTile);
}

}  // namespace
}  // namespace carshape
