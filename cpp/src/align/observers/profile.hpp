// The baselines that look along a line across each edge.
#pragma once

#include <span>

#include "align/search.hpp"

namespace carshape {

/// The best match to each site's grey-level profile.
ObserverPointer observe_profiles(Search& search);
ObserverPointer observe_steepest_slopes(Search& search);

inline constexpr double kProfileStep = 1.5;  // standard px

/// The grey-level slopes along a line across an edge: `length` of them, centred on `point`, `step` apart.
std::vector<float> slopes_across(const Canvas& canvas, Point point, Point step, int length);
std::array<float, kProfileLength> normalised_profile(std::span<const float> slopes);

}  // namespace carshape
