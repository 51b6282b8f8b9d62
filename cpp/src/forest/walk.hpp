#pragma once

#include <array>
#include <cstdint>

#include "carshape/forest.hpp"

namespace carshape::forest {

/// Drops a few samples through one tree in step, so that their loads overlap, and returns the leaves they reach.
template <std::size_t Samples>
std::array<const std::uint8_t*, Samples> walk(const Forest& forest, int tree,
                                              const std::array<const std::uint8_t*, Samples>& samples, const int* offsets) {
  const std::size_t first = static_cast<std::size_t>(tree) << forest.depth;
  const Test* tests = &forest.tests[first];
  std::array<std::size_t, Samples> nodes{};
  nodes.fill(1);
  for (int level = 0; level < forest.depth; ++level) {
#pragma GCC unroll 16
    for (std::size_t s = 0; s < Samples; ++s) {
      const Test& test = tests[nodes[s]];
      const int difference = samples[s][offsets[test.first]] - samples[s][offsets[test.second]];
      nodes[s] = 2 * nodes[s] + (difference < test.threshold ? 1 : 0);
    }
  }
  std::array<const std::uint8_t*, Samples> leaves{};
  for (std::size_t s = 0; s < Samples; ++s) {
    leaves[s] = &forest.leaves[(first + nodes[s] - (std::size_t{1} << forest.depth)) * forest.outputs];
  }
  return leaves;
}

}  // namespace carshape::forest
