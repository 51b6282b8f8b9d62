// What each of the networks is shown.
#pragma once

#include <vector>

#include "model/data.hpp"
#include "training/augment.hpp"
#include "training/learner.hpp"

namespace carshape {

Distortion random_distortion(const Corpus& corpus, const Example& example, Random& random);
Box box_of_copy(const Corpus& corpus, const Example& example, const Distortion& distortion);
Box rough_box(const Box& box, Random& random);
/// Mostly what the proposer mistook for objects; else any place clear of them, an object upside down, or noise.
Picture no_object(const Corpus& corpus, Size window, double context, Random& random);

/// A distorted copy of an object, or of a part of it, in a window.
struct Copy {
  FeatureMap features;
  Points points;
  std::vector<std::uint8_t> labels;
};

/// The panel around one landmark, as if an earlier stage had found it roughly.
Copy panel_copy(const Corpus& corpus, const LandmarkModel& model, const Example& example, int landmark, Random& random);

/// Landmarks from a rough box.
Sample coarse_sample(const Corpus& corpus, const LandmarkModel& model, Size window, Random& random);
/// Landmarks from a rough shape, for the fine network or the small one.
Sample fine_sample(const Corpus& corpus, const LandmarkModel& model, Size window, bool small, Random& random);
/// One landmark from nearby.
Sample close_sample(const Corpus& corpus, const LandmarkModel& model, Random& random);
/// Where the objects are in a scene.
Sample proposer_sample(const Corpus& corpus, const Pyramid& pyramid, const ObjectHead& head, Size window,
                       Random& random);
/// Whether a rough box holds an object, and its true box, view and kind.
Sample verifier_sample(const Corpus& corpus, const Detector& detector, Size window, Random& random);

}  // namespace carshape
