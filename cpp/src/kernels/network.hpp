#pragma once

#include "kernels/kernels.hpp"
#include "kernels/product.hpp"

namespace carshape {
namespace {

constexpr float kHiddenUnit = 1 << kHiddenBits, kValueUnit = 1 << kValueBits;

/// Finishes a layer's sums, in units of the result's last bit.
template <class Sums, class Out>
void run_layer(const Product& product, const Activation& shared, Out* out) {
  constexpr int kTop = sizeof(Out) == 1 ? 127 : 32767;
  constexpr float kUnit = sizeof(Out) == 1 ? kHiddenUnit : kValueUnit;
  multiply<Sums>(product, [out, job = shared, low = shared.rectify ? 0 : -kTop,
                           bias_step = shared.placed_bias ? product.width : 0]<int Vectors>(
                              int cell, int column, const Integers(&sums)[Vectors]) {
    Floats values[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const int c = column + v * kWords;
      values[v] = add_product(to_floats(sums[v]) * load<Floats>(job.scales + c),
                              to_floats(widen(job.bias + cell * bias_step + c)), Floats{} + kUnit / kValueUnit);
    }
    if (job.skip != nullptr) {
      const std::int8_t* skip = job.skip + job.skip_places[cell] + column;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) values[v] += to_floats(widen(skip + v * kWords)) * (kUnit / kHiddenUnit);
    }
    round_into(out + job.places[cell] + column, values, low);
  });
}

inline void run_layer(const Product& product, const Activation& job) {
  const auto into = [&](auto* out) {
    job.fits_16_bits ? run_layer<ByteRuns<kShortRun>>(product, job, out) : run_layer<ByteSums>(product, job, out);
  };
  job.output != nullptr ? into(job.output) : into(job.hidden);
}

inline void find_peaks(const std::int16_t* values, int columns, int rows, int channels, int row_step, int count,
                       int* peaks) {
  for (int c = 0; c < count; c += kWords) {
    Integers best = Integers{} + INT32_MIN;
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x)
        best = greater(best, widen(values + y * row_step + x * channels + c) * 65536 + (y * 256 + x));
    }
    store(peaks + c, best);
  }
}

inline void scatter_add(const float* values, const int* places, int cells, int channels, float* target) {
  for (int i = 0; i < cells; ++i, values += channels) {
    float* cell = target + places[i];
    for (int c = 0; c < channels; c += kWords) store(cell + c, load<Floats>(cell + c) + load<Floats>(values + c));
  }
}

inline float gate(const float* gradient, const std::int8_t* hidden, const int* places, int cells, int channels, int low,
                  float* out) {
  Floats largest{};
  for (int i = 0; i < cells; ++i) {
    for (int c = 0; c < channels; c += kWords) {
      auto passed = load<Floats>(gradient + places[i] + c);
      if (hidden != nullptr) {
        const Integers level = widen(hidden + places[i] + c);
        passed = level > low ? (level < 127 ? passed : Floats{}) : Floats{};
      }
      largest = greater(largest, greater(passed, -passed));
      store(out + i * channels + c, passed);
    }
  }
  float peak = 0;
  for (int lane = 0; lane < kWords; ++lane) peak = greater(peak, largest[lane]);
  return peak;
}

inline void round_to_shorts(const float* values, int count, float gain, std::int16_t* out) {
  for (int i = 0; i < count; i += kWords) narrow(out + i, rounded(gain * load<Floats>(values + i)));
}

inline void round_to_bytes(const float* values, int count, float gain, int lift, std::int8_t* out) {
  using Unsigned = std::uint32_t __attribute__((vector_size(4 * kWords)));
  constexpr std::uint32_t kGolden = 0x9e3779b9;  // its multiples spread evenly; the gain's bits say where they start
  Unsigned dither{};
  for (int lane = 0; lane < kWords; ++lane) dither[lane] = (load<std::uint32_t>(&gain) + lane) * kGolden;
  for (int i = 0; i < count; i += kWords, dither += kWords * kGolden)
    narrow(out + i, rounded(gain * load<Floats>(values + i) + 0x0.ffp-32F * to_floats((Integers)dither)) + lift);
}

inline void interleave(const std::int8_t* const* parts, int count, std::uint32_t* words) {
  const std::int8_t *a = parts[0], *b = parts[1], *c = parts[2], *d = parts[3];
  for (int i = 0; i < count; i += kWords) {
    const auto bytes = [i](const std::int8_t* part) { return widen(reinterpret_cast<const std::uint8_t*>(part + i)); };
    store(words + i, bytes(a) | bytes(b) << 8 | bytes(c) << 16 | bytes(d) << 24);
  }
}

}  // namespace
}  // namespace carshape
