// The losses of the two heads. Each adds its derivative to `gradient`, laid out like the output.
#pragma once

#include <vector>

#include "network/heads.hpp"
#include "training/corpus.hpp"

namespace carshape {

/// `points` are in the window's frame.
double landmark_loss(const Output& output, Size window, const Points& points, const std::vector<std::uint8_t>& labels,
                     float* gradient);

/// For a window with no object: wherever the votes fall, nothing shows there.
double absence_loss(const Output& output, Size window, int landmarks, float* gradient);

struct ObjectTarget {
  int column = 0, row = 0;
  bool present = false;
  Box box;
  int view = -1;
};

double object_loss(const Output& output, const ObjectHead& head, const ObjectTarget& target, int views,
                   float* gradient);

}  // namespace carshape
