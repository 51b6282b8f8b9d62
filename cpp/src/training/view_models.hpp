// A view's geometry, from its examples: its shape model, and how it stands in its box and in the fine window.
#pragma once

#include "model/landmarks.hpp"
#include "training/corpus.hpp"

namespace carshape {

/// NaN where a point is unlabelled.
Points labelled_points(const Example& example);

/// Completes a view model that has only its landmarks and midpoints, and fills in its examples' unlabelled points.
void learn_geometry(ViewModel& view_model, const std::vector<Example*>& examples, Size fine_window, Random& random);

/// Puts the example's unlabelled points where the shape model expects them.
void complete(Example& example, const ViewModel& view_model);

/// For each view model, the sharp objects of other views that have nearly all its landmarks, in nearly its shape. They
/// teach it more builds than it has of its own.
std::vector<Example> borrow_examples(const LandmarkModel& model, const std::vector<Example>& examples,
                                     PictureStore& store);

}  // namespace carshape
