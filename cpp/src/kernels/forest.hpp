#pragma once

#include "kernels/vectors.hpp"

namespace carshape {
namespace {

inline void average_leaves(const std::uint8_t* const* leaves, int count, int outputs, const std::uint8_t* end,
                           float* mean) {
  for (int first = 0; first < outputs; first += kWords) {
    Integers sums{};
    for (int i = 0; i < count; ++i) {
      const std::uint8_t* values = leaves[i] + first;
      if (end - values >= kWords) {
        sums += widen(values);
      } else {
        std::uint8_t last[kWords] = {};
        __builtin_memcpy(last, values, end - values);
        sums += widen(last);
      }
    }
    const Floats means = to_floats(sums) / (255 * static_cast<float>(count));
    __builtin_memcpy(mean + first, &means, sizeof(float) * lesser(kWords, outputs - first));
  }
}

}  // namespace
}  // namespace carshape
