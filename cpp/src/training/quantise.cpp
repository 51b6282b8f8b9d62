#include "training/quantise.hpp"

#include <cstring>
#include <utility>

#include "network/network.hpp"

namespace carshape {
namespace {

/// For each channel, the finest step in which its weights fit bytes and their runs fit 16 bits.
std::vector<float> finest_steps(const float* weights, int terms, int channels) {
  // Inputs reach 127, so weights of one sign may add up to 258, less a half for the rounding of each.
  constexpr float kStepsInSum = 258 - kShortRun;
  std::vector<float> steps(channels, 1e-12F), sums(channels), sizes(channels);
  for (int first = 0; first < terms; first += kPerWord * kShortRun) {
    for (const int half : {0, 2}) {
      for (int t = first + half; t < std::min(terms, first + kPerWord * kShortRun); t += kPerWord) {
        const float *a = weights + std::ptrdiff_t{t} * channels, *b = a + channels;
        for (int c = 0; c < channels; ++c) {
          sums[c] += a[c] + b[c];
          sizes[c] += std::abs(a[c]) + std::abs(b[c]);
          steps[c] = std::max(steps[c], std::max(std::abs(a[c]), std::abs(b[c])) * (1.0F / 127));
        }
      }
      for (int c = 0; c < channels; ++c) {
        const float larger_sum = (std::exchange(sizes[c], 0.0F) + std::abs(std::exchange(sums[c], 0.0F))) / 2;
        steps[c] = std::max(steps[c], larger_sum / kStepsInSum);
      }
    }
  }
  return steps;
}

}  // namespace

void quantise(const float* weights, int terms, int channels, float unit, std::int8_t* bytes, float* scales) {
  std::vector<float> gains = finest_steps(weights, terms, channels);
  for (int c = 0; c < channels; ++c) {
    scales[c] = gains[c] / (1 << kHiddenBits) / unit;
    gains[c] = 1 / gains[c];
  }
  std::vector<std::uint32_t> words(channels);
  for (int i = 0; i < terms * channels; i += 4 * channels) {
    for (int c = 0; c < channels; ++c) {
      const auto byte = [&](int t) {
        return static_cast<int>(weights[i + t * channels + c] * gains[c] + 256.5F) & 255U;
      };
      words[c] = byte(0) | byte(1) << 8 | byte(2) << 16 | byte(3) << 24;
    }
    std::memcpy(bytes + i, words.data(), sizeof words[0] * channels);
  }
}

void dequantise(const std::int8_t* bytes, const float* scales, int terms, int channels, float unit, float* weights) {
  for (int t = 0; t < terms; ++t) {
    for (int c = 0; c < channels; ++c) {
      const std::int8_t byte = bytes[(t / kPerWord * channels + c) * kPerWord + t % kPerWord];
      weights[t * channels + c] = static_cast<float>(byte) * scales[c] * (1 << kHiddenBits) * unit;
    }
  }
}

}  // namespace carshape
