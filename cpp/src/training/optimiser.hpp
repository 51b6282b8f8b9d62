// One step of each optimiser.
#pragma once

#include "base/buffer.hpp"

namespace carshape {

void adam(Buffer<float>& values, const Buffer<float>& gradient, Buffer<float>& mean, Buffer<float>& second, float rate);

/// For a matrix of weights with `channels` columns. It spoils `gradient`.
void muon(Buffer<float>& weights, Buffer<float>& gradient, Buffer<float>& momentum, int channels, float rate);

}  // namespace carshape
