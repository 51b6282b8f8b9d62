// The first round: the whole box, by the coarse network.
#pragma once

#include "align/search.hpp"

namespace carshape {

ObserverPointer observe_coarsely(Search& search);

}  // namespace carshape
