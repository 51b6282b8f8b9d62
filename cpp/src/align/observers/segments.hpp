// The observers that read the caller's line segments.
#pragma once

#include "align/search.hpp"

namespace carshape {

/// The segments that pairwise geometric histograms label best for each edge.
ObserverPointer observe_labelled_segments(Search& search);
ObserverPointer observe_nearest_segments(Search& search);

}  // namespace carshape
