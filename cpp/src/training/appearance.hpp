// What the voting forests and the grey-level profiles learn.
#pragma once

#include "model/landmarks.hpp"
#include "training/corpus.hpp"

namespace carshape {

/// An example at the mean shape's size and angle, and its points there.
std::pair<Grey, Points> standard_view(const LandmarkModel& model, const Example& example);

forest::Forest grow_voter(const Corpus& corpus, const LandmarkModel& model, int view_model, int landmark, int panels,
                          std::uint64_t seed, int threads);

std::vector<GreyProfile> learn_profiles(const LandmarkModel& model, const pgh::Wire& wire,
                                        const std::vector<const Example*>& examples);

}  // namespace carshape
