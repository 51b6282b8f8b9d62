#pragma once

#include <cstddef>
#include <cstdint>

namespace carshape {

/// The longest side of an image that is accepted.
inline constexpr int kMaxImageSide = 65536;

/// Borrowed 8-bit pixels: grey, BGR or BGRA. Strides are in bytes and may be negative.
/// For a cv::Mat m: `ImageView(m.data, m.cols, m.rows, m.step, m.channels())`.
struct ImageView {
  ImageView() = default;
  ImageView(const std::uint8_t* pixels, int columns, int rows, std::ptrdiff_t stride, int channel_count = 1)
      : data(pixels),
        width(columns),
        height(rows),
        channels(channel_count),
        row_stride(stride),
        pixel_stride(channel_count) {}

  const std::uint8_t* data = nullptr;
  int width = 0, height = 0, channels = 1;
  std::ptrdiff_t row_stride = 0, pixel_stride = 1, channel_stride = 1;
};

/// The kernels in use: "baseline", "dotprod", "avx2", "avxvnni" or "avx512".
/// The environment variable CARSHAPE_CPU sets a ceiling.
const char* cpu_level();

}  // namespace carshape
