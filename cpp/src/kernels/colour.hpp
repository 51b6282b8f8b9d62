#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vectors.hpp"

namespace carshape {
namespace {

inline void sample_colours(const ColourSource& shared, const float* corners, std::uint8_t* out, int stride) {
  constexpr int kSide = 4, kCells = kSide * kSide, kTaps = 4;
  // The taps lie on a turned grid, so that no two share a row or a column.
  constexpr float kAcross[kTaps] = {0, 1, 2, 3}, kDown[kTaps] = {1, 3, 0, 2};
  alignas(64) static constexpr int kRamp[kCells] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  alignas(64) int xs[kTaps][kCells], ys[kTaps][kCells];
  alignas(64) std::uint32_t pixels[kTaps][kCells], means[kCells];
  const ColourSource image = shared;
  for (int tap = 0; tap < kTaps; ++tap) {
    for (int i = 0; i < kCells; i += kWords) {
      const auto cell = load<Integers>(kRamp + i);
      const Floats u = (to_floats(cell & 3) * kSide + kAcross[tap]) / kTile,
                   v = (to_floats(cell >> 2) * kSide + kDown[tap]) / kTile;
      const auto nearest = [&](int axis, int size) {
        const Floats top = corners[axis] + u * (corners[axis + 2] - corners[axis]),
                     bottom = corners[axis + 4] + u * (corners[axis + 6] - corners[axis + 4]);
        return truncate(
            lesser(greater(top + v * (bottom - top) + 0.5F, Floats{}), Floats{} + static_cast<float>(size - 1)));
      };
      store(xs[tap] + i, nearest(0, image.width));
      store(ys[tap] + i, nearest(1, image.height));
    }
  }
  for (int tap = 0; tap < kTaps; ++tap) {
    for (int i = 0; i < kCells; ++i) {  // volatile, as in sample_tile
      const std::uint8_t* pixel = image.data + ys[tap][i] * image.row_stride + xs[tap][i] * image.pixel_stride;
      *static_cast<volatile std::uint32_t*>(pixels[tap] + i) =
          image.channel_stride == 1
              ? load<std::uint16_t>(pixel) | pixel[2] << 16
              : pixel[0] | pixel[image.channel_stride] << 8 | pixel[2 * image.channel_stride] << 16;
    }
  }
  for (int i = 0; i < kCells; i += kWords) {
    Integers ends = Integers{} + 0x20002, middle = Integers{} + 0x200;
    for (int tap = 0; tap < kTaps; ++tap) {
      ends += load<Integers>(pixels[tap] + i) & 0xff00ff;
      middle += load<Integers>(pixels[tap] + i) & 0xff00;
    }
    store(means + i, (ends >> 2 & 0xff00ff) | (middle >> 2 & 0xff00));
  }
  for (int row = 0; row < kSide; ++row) __builtin_memcpy(out + row * stride, means + row * kSide, 4 * kSide);
}

inline void to_chroma(const std::uint8_t* colours, int count, std::uint8_t* chroma) {
  for (int i = 0; i < count; i += kWords) {
    const auto colour = load<Integers>(colours + 4 * i);
    const Integers blue = colour & 255, green = colour >> 8 & 255, red = colour >> 16 & 255;
    // The constant keeps the noise of dark places from passing for colour.
    const Floats half_way = to_floats(red + green + blue + 60) * 0.15F;
    const auto opposed = [&](Integers difference) {
      const Floats size = to_floats(difference < 0 ? -difference : difference);
      const Integers level = truncate(127 * size / (size + half_way));
      return difference < 0 ? level << 8 : level;
    };
    store(chroma + 4 * i, opposed(red - green) | opposed(green - blue) << 16);
  }
}

}  // namespace
}  // namespace carshape
