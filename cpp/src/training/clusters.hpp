// Sorts shapes into views by their Procrustes distances. Points that are NaN are unlabelled.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "carshape/geometry.hpp"

namespace carshape {

/// Each shape's cluster, by k-means, and whether it is the mirror image of the cluster's prototype. `mirror` gives each
/// landmark's opposite, or is empty if shapes must not be mirrored.
std::vector<std::pair<int, bool>> cluster_shapes(const std::vector<Points>& shapes, const std::vector<int>& mirror,
                                                 std::uint64_t seed);

/// Given some shapes' views, and -1 for the rest: every shape's view, and the view that mirrors each view, or -1.
std::pair<std::vector<int>, std::vector<int>> match_views(const std::vector<Points>& shapes, std::vector<int> views,
                                                          const std::vector<int>& mirror);

/// The circular deviation of the shapes' rotations, in radians.
double roll_spread(const std::vector<Points>& shapes);

}  // namespace carshape
