#include "training/optimiser.hpp"

#include "base/support.hpp"
#include "kernels/kernels.hpp"

namespace carshape {
namespace {

constexpr float kDecay = 0.03F, kAdamDecay = 0.01F, kMomentum = 0.85F;

/// out = a b, where a[i][j] lies at i * row_step + j * term_step.
void multiply(const float* a, int rows, int row_step, int terms, int term_step, const float* b, int width, float* out) {
  kernels().multiply_floats(
      {a, multiples(rows, row_step).data(), multiples(terms, term_step).data(), rows, terms, b, width}, {out});
}

/// Pushes every singular value of a matrix with n columns towards 1 (the Muon optimiser's Newton-Schulz steps),
/// working on the small Gram matrix.
Buffer<float> orthogonalise(const Buffer<float>& matrix, int n) {
  const int rows = count(matrix) / n;
  const auto product = [n](const Buffer<float>& a, const Buffer<float>& b) {
    Buffer<float> out(a.size());
    multiply(a.data(), count(a) / n, n, n, 1, b.data(), n, out.data());
    return out;
  };
  Buffer<float> gram(static_cast<std::size_t>(n) * n), whitener(gram.size());
  multiply(matrix.data(), n, 1, rows, n, matrix.data(), n, gram.data());
  float energy = 1e-20F;
  for (int i = 0; i < n; ++i) energy += gram[i * n + i];
  for (float& value : gram) value /= energy;
  for (int i = 0; i < n; ++i) {
    gram[i * n + i] += 1e-6F;  // rounding must not leave a negative eigenvalue, which would diverge
    whitener[i * n + i] = 1 / std::sqrt(energy);
  }
  for (int iteration = 0; iteration < 4; ++iteration) {
    Buffer<float> step = product(gram, gram);
    for (int i = 0; i < n * n; ++i) step[i] = 2.0315F * step[i] - 4.775F * gram[i];
    for (int i = 0; i < n; ++i) step[i * n + i] += 3.4445F;
    whitener = product(whitener, step);
    if (iteration < 3) gram = product(product(step, gram), step);
  }
  return product(matrix, whitener);
}

}  // namespace

void adam(Buffer<float>& values, const Buffer<float>& gradient, Buffer<float>& mean, Buffer<float>& second,
          float rate) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float g = gradient[i] + 1e-12F;  // keeps idle moments clear of denormal numbers, which are slow
    mean[i] += 0.1F * (g - mean[i]);
    second[i] += 0.01F * (g * g - second[i]);
    values[i] -= rate * (mean[i] / (std::sqrt(second[i]) + 1e-3F) + kAdamDecay * values[i]);
  }
}

void muon(Buffer<float>& weights, Buffer<float>& gradient, Buffer<float>& momentum, int channels, float rate) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    momentum[i] = kMomentum * momentum[i] + gradient[i] + 1e-12F;
    gradient[i] += kMomentum * momentum[i];
  }
  const Buffer<float> direction = orthogonalise(gradient, channels);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= rate * (direction[i] + kDecay * weights[i]);
}

}  // namespace carshape
