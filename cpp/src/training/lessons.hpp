// What each of the four networks is shown.
#pragma once

#include <vector>

#include "network/learner.hpp"
#include "training/augment.hpp"

namespace carshape {

/// A distorted copy of an object in the fine window, as if an earlier stage had found it roughly.
struct NearCopy {
  Rendering rendering;
  Points points;  // in the window
  std::vector<std::uint8_t> labels;
};
NearCopy near_copy(const Corpus& corpus, const Example& example, const Points& anchors, Size window,
                   const Hardship& hardship, Random& random);

/// Landmarks from a rough box.
Lesson coarse_lesson(const Corpus& corpus, Size window, Random& random);
/// Landmarks from a rough shape. `anchors` holds each pattern's mean shape in the window.
Lesson fine_lesson(const Corpus& corpus, const std::vector<Points>& anchors, Size window, Random& random);
/// Whether a rough box holds an object, its view and its true box.
Lesson judge_lesson(const Corpus& corpus, int views, Size window, Random& random);
/// Where the objects of one size are in a scene.
Lesson scout_lesson(const Corpus& corpus, Size window, Random& random);

}  // namespace carshape
