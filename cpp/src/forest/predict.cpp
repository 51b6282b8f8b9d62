#include <cstring>
#include <numeric>

#include "carshape/forest.hpp"
#include "forest/walk.hpp"
#include "support.hpp"

namespace carshape::forest {
namespace {

constexpr int kInStep = 8;
constexpr int kGroup = 32;  // samples that go through all trees together, and so stay in the first cache

void add_leaf(const std::uint8_t* __restrict leaf, int outputs, std::uint32_t* __restrict sums) {
  int i = 0;
  for (; i + 16 <= outputs; i += 16) {
    for (int j = i; j < i + 16; ++j) sums[j] += leaf[j];
  }
  for (; i < outputs; ++i) sums[i] += leaf[i];
}

template <class Locate>
std::vector<float> mean_leaves(const Forest& forest, std::size_t total, const int* offsets, const Locate& locate) {
  const auto outputs = static_cast<std::size_t>(forest.outputs);
  const int padded = round_up(forest.outputs, 16);
  // Reading a whole register past a leaf is faster than its exact length, and safe unless the leaf is among the last.
  const std::uint8_t* last_safe = forest.leaves.data() + forest.leaves.size() - std::min<std::size_t>(padded, forest.leaves.size());
  const float share = 1.0F / (255.0F * static_cast<float>(forest.trees));
  std::vector<float> means(total * outputs);
  std::vector<std::uint32_t> sums(static_cast<std::size_t>(kGroup) * padded);
  for (std::size_t first = 0; first < total; first += kGroup) {
    const std::size_t group = std::min<std::size_t>(kGroup, total - first);
    std::fill(sums.begin(), sums.end(), 0);
    for (int tree = 0; tree < forest.trees; ++tree) {
      for (std::size_t s = 0; s < group; s += kInStep) {
        std::array<const std::uint8_t*, kInStep> samples{};
        for (int i = 0; i < kInStep; ++i) samples[i] = locate(std::min(first + s + i, total - 1));
        const auto leaves = walk(forest, tree, samples, offsets);
        for (int i = 0; i < kInStep; ++i) add_leaf(leaves[i], leaves[i] < last_safe ? padded : forest.outputs, &sums[(s + i) * padded]);
      }
    }
    for (std::size_t s = 0; s < group; ++s) {
      for (std::size_t o = 0; o < outputs; ++o) means[(first + s) * outputs + o] = share * static_cast<float>(sums[s * padded + o]);
    }
  }
  return means;
}

}  // namespace

std::vector<float> predict(const Forest& forest, const std::uint8_t* data, std::span<const int> places, std::span<const int> offsets) {
  require(count(offsets) == forest.features, "offsets must have one entry for each of the forest's features");
  return mean_leaves(forest, places.size(), offsets.data(), [&](std::size_t s) { return data + places[s]; });
}

std::vector<float> predict(const Forest& forest, std::span<const std::uint8_t> descriptors) {
  require(forest.features > 0 && descriptors.size() % forest.features == 0, "descriptors must be as long as those the forest was grown on");
  std::vector<int> offsets(forest.features);
  std::iota(offsets.begin(), offsets.end(), 0);
  return mean_leaves(forest, descriptors.size() / forest.features, offsets.data(),
                     [&](std::size_t s) { return &descriptors[s * forest.features]; });
}

void check(const Forest& forest) {
  require(forest.depth >= 1 && forest.depth <= kMaxDepth && forest.trees > 0 && forest.outputs > 0, "a forest has a bad size");
  const std::size_t nodes = static_cast<std::size_t>(forest.trees) << forest.depth;
  require(forest.tests.size() == nodes && forest.leaves.size() % nodes == 0 &&
              forest.leaves.size() / nodes == static_cast<std::size_t>(forest.outputs),
          "a forest has the wrong number of nodes");
  require(forest.features <= kMaxFeatures &&
              std::all_of(forest.tests.begin(), forest.tests.end(), [&](const Test& t) { return std::max(t.first, t.second) < forest.features; }),
          "a forest tests a feature that does not exist");
}

}  // namespace carshape::forest
