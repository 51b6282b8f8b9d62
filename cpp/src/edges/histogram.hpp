#pragma once

#include <functional>
#include <span>

#include "edges/index.hpp"

namespace carshape::pgh {

void check(const Binning& binning);

/// Calls visit(segment, histogram) once for each segment, in no set order. Entries are the neighbours' lengths.
void for_each_histogram(const Segments& segments, const Binning& binning,
                        const std::function<void(int, std::span<float>)>& visit);

/// Where each bin goes when the baseline is reversed.
std::vector<int> reversal(const Binning& binning);

}  // namespace carshape::pgh
