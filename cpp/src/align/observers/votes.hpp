// A landmark's voting forest, which reads the same panel as the close network.
#pragma once

#include "align/search.hpp"

namespace carshape {

inline constexpr double kVoterReach = 12;  // panel px

/// The centre of the descriptor whose top left cell is (column, row).
inline Point voter_centre(int column, int row) {
  return {kCellStep * (column + kVoterSide / 2.0) - 0.5, kCellStep * (row + kVoterSide / 2.0) - 0.5};
}

struct Votes {
  Measurement mode;
  double mass;
};

/// The mode nearest to `near` of the votes cast in the panel whose first cell is `panel`.
Votes cast_votes(const forest::Forest& voter, const std::uint8_t* panel, const FeatureMap& strip,
                 const std::vector<int>& offsets, Point near);

}  // namespace carshape
