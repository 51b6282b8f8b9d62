// The losses of the landmark head. Each adds its derivative to `gradient`, laid out like the output.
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

}  // namespace carshape
