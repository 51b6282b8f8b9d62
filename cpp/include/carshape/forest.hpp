// Extremely randomised trees over byte descriptors, with tests d(i) - d(j) < t.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace carshape::forest {

inline constexpr int kMaxDepth = 16, kMaxFeatures = 65536;

struct Test {
  std::uint16_t first = 0, second = 0;
  std::int16_t threshold = 0;
};

/// Complete binary trees. Node n, from 1, leads to 2n + 1 where its test holds and to 2n where it does not.
struct Forest {
  int features = 0, outputs = 0, trees = 0, depth = 0;
  std::vector<Test> tests;           ///< 2^depth for each tree; the first is unused.
  std::vector<std::uint8_t> leaves;  ///< tree, leaf, output, in units of 1 / 255.
};

struct Options {
  int trees = 24, depth = 10;
  int samples = 5000;       ///< Drawn with replacement for each tree.
  int candidates = 1;       ///< Random tests tried at each node. The paper takes the first.
  bool thresholds = false;  ///< Draw t from the data. The paper's is 0.
  double smoothing = 1;     ///< Each node's mean counts its parent's as this many samples.
  std::uint64_t seed = 0;
  int threads = 0;
};

/// Leaves hold the mean of `targets` (samples x outputs, from 0 to 1), and tests are chosen to lower their variance.
Forest grow(std::span<const std::uint8_t> descriptors, int features, std::span<const float> targets,
            const Options& options = {});

/// Leaves hold class histograms. With `balanced`, class 0 fills half of each tree's sample however common it is.
Forest grow_classifier(std::span<const std::uint8_t> descriptors, int features, std::span<const int> labels,
                       int classes, bool balanced, const Options& options = {});

/// Eq. 15: the mean leaf, samples x outputs. Value i of sample s is data[places[s] + offsets[i]], so a descriptor can
/// be read in place from a map of features.
std::vector<float> predict(const Forest& forest, const std::uint8_t* data, std::span<const int> places,
                           std::span<const int> offsets);

/// The same for descriptors that lie one after another.
std::vector<float> predict(const Forest& forest, std::span<const std::uint8_t> descriptors);

/// Throws std::invalid_argument unless the forest's parts fit together.
void check(const Forest& forest);

}  // namespace carshape::forest
