// Between a layer's real weights and the bytes that it runs with.
#pragma once

#include <cstdint>

namespace carshape {

/// `weights` is terms x channels. `unit` is the value of the result's last bit.
void quantise(const float* weights, int terms, int channels, float unit, std::int8_t* bytes, float* scales);
void dequantise(const std::int8_t* bytes, const float* scales, int terms, int channels, float unit, float* weights);

}  // namespace carshape
