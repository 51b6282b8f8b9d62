// Carrying a trained model over to one that has its views, and perhaps more kinds and landmarks after its own.
#pragma once

#include "training/corpus.hpp"
#include "training/learner.hpp"
#include "training/role.hpp"

namespace carshape {

/// Where a network of `heir`, whose last layer has `channels`, finds its parts in `start`'s. A new landmark takes after
/// the nearest old one.
Inheritance inheritance_of(const ModelData& start, const ModelData& heir, Role role, int channels);

/// Gives a view model the geometry of the landmarks that were added to its list. The old ones keep theirs.
void extend_geometry(ViewModel& view_model, const ViewModel& old, const std::vector<Example*>& examples,
                     Random& random);

/// Moves each landmark of a prior's mean that the labels as a rule put elsewhere. The prior would else overrule them.
void follow_moved_landmarks(shape::Model& prior, const std::vector<Example*>& examples);

/// Drops what cannot follow new landmarks, and makes room for them in what can.
void make_room_for_landmarks(ModelData& model);

}  // namespace carshape
