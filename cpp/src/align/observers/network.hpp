// The default observer: the whole object once its pose is normalised, then a panel around each landmark.
#pragma once

#include "align/search.hpp"

namespace carshape {

/// The panels are read by the close network, which passes over the landmarks that are sharp already.
ObserverPointer observe_by_networks(Search& search);
/// By the voting forests.
ObserverPointer observe_by_votes(Search& search);
ObserverPointer observe_by_networks_and_votes(Search& search);

}  // namespace carshape
