#pragma once

#include <vector>

namespace carshape {

/// The column of each row, or -1, such that the chosen gains add up to the most. A gain of 0 or less is never chosen.
/// `gains` is rows x columns.
std::vector<int> best_assignment(const std::vector<double>& gains, int rows, int columns);

}  // namespace carshape
