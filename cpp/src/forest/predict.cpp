#include "base/support.hpp"
#include "carshape/forest.hpp"
#include "forest/walk.hpp"
#include "kernels/kernels.hpp"

namespace carshape::forest {
namespace {

/// `feature(s)(i)` is value i of sample s.
template <class Feature>
std::vector<float> mean_leaves(const Forest& forest, std::size_t total, const Feature& feature) {
  constexpr std::size_t kGroup = 8;  // samples walked before any is summed, so that their leaves are fetched together
  const auto outputs = static_cast<std::size_t>(forest.outputs), trees = static_cast<std::size_t>(forest.trees);
  std::vector<float> means(total * outputs);
  std::vector<const std::uint8_t*> leaves(kGroup * trees);
  const auto average = kernels().average_leaves;
  for (std::size_t first = 0; first < total; first += kGroup) {
    const std::size_t group = std::min(kGroup, total - first);
    for (std::size_t s = 0; s < group; ++s) walk(forest, feature(first + s), &leaves[s * trees]);
    for (std::size_t s = 0; s < group; ++s) {
      average(&leaves[s * trees], forest.trees, forest.outputs, forest.leaves.data() + forest.leaves.size(),
              &means[(first + s) * outputs]);
    }
  }
  return means;
}

}  // namespace

std::vector<float> predict(const Forest& forest, const std::uint8_t* data, std::span<const int> places,
                           std::span<const int> offsets) {
  require(count(offsets) == forest.features, "offsets must have one entry for each of the forest's features");
  return mean_leaves(forest, places.size(), [&](std::size_t s) {
    return [sample = data + places[s], table = offsets.data()](std::size_t i) { return sample[table[i]]; };
  });
}

std::vector<float> predict(const Forest& forest, std::span<const std::uint8_t> descriptors) {
  require(forest.features > 0 && descriptors.size() % forest.features == 0,
          "descriptors must be as long as those the forest was grown on");
  return mean_leaves(forest, descriptors.size() / forest.features, [&](std::size_t s) {
    return [sample = &descriptors[s * forest.features]](std::size_t i) { return sample[i]; };
  });
}

void check(const Forest& forest) {
  require(forest.depth >= 1 && forest.depth <= kMaxDepth && forest.trees > 0 && forest.outputs > 0,
          "a forest has a bad size");
  const std::size_t nodes = static_cast<std::size_t>(forest.trees) << forest.depth;
  require(forest.tests.size() == nodes && forest.leaves.size() % nodes == 0 &&
              forest.leaves.size() / nodes == static_cast<std::size_t>(forest.outputs),
          "a forest has the wrong number of nodes");
  require(forest.features <= kMaxFeatures &&
              std::all_of(forest.tests.begin(), forest.tests.end(),
                          [&](const Test& t) { return std::max(t.first, t.second) < forest.features; }),
          "a forest tests a feature that does not exist");
}

}  // namespace carshape::forest
