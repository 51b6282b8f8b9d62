// What each of the networks is shown.
#pragma once

#include <vector>

#include "model/data.hpp"
#include "network/learner.hpp"
#include "training/augment.hpp"

namespace carshape {

/// A distorted copy of an object, or of a part of it, in a window.
struct Copy {
  FeatureMap features;
  Points points;
  std::vector<std::uint8_t> labels;
};

/// The panel around one landmark, as if an earlier stage had found it roughly.
Copy panel_copy(const Corpus& corpus, const Example& example, const Points& anchors, int landmark, Random& random);

/// Landmarks from a rough box.
Lesson coarse_lesson(const Corpus& corpus, const ModelData& model, Size window, Random& random);
/// Landmarks from a rough shape.
Lesson fine_lesson(const Corpus& corpus, const ModelData& model, Size window, Random& random);
/// One landmark from nearby.
Lesson close_lesson(const Corpus& corpus, const ModelData& model, Random& random);
/// Whether a rough box holds an object, its view and its true box.
Lesson judge_lesson(const Corpus& corpus, int views, Size window, Random& random);
/// Where the objects of one size are in a scene.
Lesson scout_lesson(const Corpus& corpus, Size window, Random& random);

}  // namespace carshape
