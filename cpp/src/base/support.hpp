// Small tools that every layer uses: argument checks and random numbers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <numbers>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace carshape {

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class Container>
int count(const Container& items) {
  return static_cast<int>(std::size(items));
}

inline constexpr double kDegree = std::numbers::pi / 180;

/// The same angle, from -pi to pi.
inline double wrapped(double angle) { return std::remainder(angle, 2 * std::numbers::pi); }

constexpr int round_up(int value, int multiple) { return (value + multiple - 1) / multiple * multiple; }
constexpr double square(double value) { return value * value; }
inline double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

template <std::size_t N>
double logit_of(const std::array<double, N>& weights, const std::array<double, N>& features) {
  double logit = 0;
  for (std::size_t i = 0; i < N; ++i) logit += weights[i] * features[i];
  return logit;
}

/// Turns logits into chances that add up to 1.
inline std::vector<double> softmax(std::vector<double> values) {
  const double top = values.empty() ? 0 : std::ranges::max(values);
  double total = 0;
  for (double& value : values) total += value = std::exp(value - top);
  for (double& value : values) value /= total;
  return values;
}

template <class Container>
int index_of_largest(const Container& values) {
  return static_cast<int>(std::ranges::max_element(values) - std::begin(values));
}

/// 0, step, 2 * step, ...
inline std::vector<int> multiples(int number, int step) {
  std::vector<int> values(number);
  for (int i = 0; i < number; ++i) values[i] = i * step;
  return values;
}

/// Reorders `values`.
inline double median(std::vector<double>& values) {
  const auto middle = values.begin() + count(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// SplitMix64. The standard distributions differ between libraries; these do not.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(seed) { state_ = next() ^ stream; }

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  int below(int limit) { return static_cast<int>((next() >> 32) * static_cast<std::uint64_t>(limit) >> 32); }
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  bool chance(double probability) { return uniform() < probability; }
  /// A bell curve of unit variance that ends at 3.5, which suits augmentation better than true tails.
  double normal() {
    double sum = -2;
    for (int i = 0; i < 4; ++i) sum += uniform();
    return sum * 1.7320508075688772;
  }
  /// An index drawn in proportion to its weight, given the running totals of the weights.
  int weighted(const std::vector<double>& totals) {
    return static_cast<int>(std::upper_bound(totals.begin(), totals.end() - 1, uniform() * totals.back()) -
                            totals.begin());
  }

 private:
  std::uint64_t state_;
};

}  // namespace carshape
