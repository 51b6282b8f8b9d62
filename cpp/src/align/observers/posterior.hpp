// The paper's observer: where the joint forest's posterior for each landmark peaks.
#pragma once

#include "align/search.hpp"
#include "carshape/hog.hpp"

namespace carshape {

ObserverPointer observe_posteriors(Search& search);

/// The window in which a shape has the size and angle of the mean, as the paper normalises its cars.
struct StandardFrame {
  StandardFrame(const shape::Model& model, const Points& shape, double margin);

  Affine canvas_from_window;
  Size size;
};

/// The joint forest's posteriors at every second pixel. Entry (i, j) is for the point (2j + 20, 2i + 20).
hog::Blocks posterior_map(const forest::Forest& classifier, const Grey& image);

}  // namespace carshape
