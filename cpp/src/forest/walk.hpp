#pragma once

#include <array>
#include <cstdint>

#include "carshape/forest.hpp"

namespace carshape::forest {

/// Drops a sample through a few trees in step, so that their loads overlap, and notes the leaves that it reaches.
template <std::size_t Trees, class Feature>
void walk_in_step(const Forest& forest, int first_tree, const Feature& feature, const std::uint8_t** leaves) {
  const std::size_t size = std::size_t{1} << forest.depth, first = first_tree * size;
  std::array<std::size_t, Trees> nodes{};
  nodes.fill(1);
  for (int level = forest.depth; level > 0; --level) {
    const Test* tests = &forest.tests[first];
#pragma GCC unroll 8
    for (std::size_t t = 0; t < Trees; ++t, tests += size) {
      const Test& test = tests[nodes[t]];
      // The sign bit, since a compiler may turn a comparison into a branch, which would be a coin toss.
      nodes[t] = 2 * nodes[t] +
                 (static_cast<std::uint32_t>(feature(test.first) - feature(test.second) - test.threshold) >> 31);
    }
  }
#pragma GCC unroll 8
  for (std::size_t t = 0; t < Trees; ++t)
    leaves[first_tree + t] = &forest.leaves[(first + t * size + nodes[t] - size) * forest.outputs];
}

/// `feature(i)` is value i of the sample. `leaves` gets one entry for each tree.
template <class Feature>
void walk(const Forest& forest, const Feature& feature, const std::uint8_t** leaves) {
  int tree = 0;
  for (; tree + 8 <= forest.trees; tree += 8) walk_in_step<8>(forest, tree, feature, leaves);
  for (; tree + 4 <= forest.trees; tree += 4) walk_in_step<4>(forest, tree, feature, leaves);
  for (; tree < forest.trees; ++tree) walk_in_step<1>(forest, tree, feature, leaves);
}

}  // namespace carshape::forest
