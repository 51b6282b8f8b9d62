// The observers that read pixels. Those that read segments are in edges/scene.hpp.
#pragma once

#include <span>

#include "carshape/hog.hpp"
#include "model/data.hpp"
#include "network/heads.hpp"
#include "search/canvas.hpp"
#include "search/frame.hpp"

namespace carshape {

/// A voter's descriptor is 6 x 6 cells of a panel, and it is asked at the 3 x 3 places where that fits.
inline constexpr int kVoterSide = 6, kVoterPlaces = 3, kVoterFeatures = kVoterSide * kVoterSide * kLanes;
inline constexpr int kMostVoterTrees = 16;
inline constexpr double kVoterReach = 12;  // panel px

/// The centre of the descriptor whose top left cell is (column, row).
inline Point voter_centre(int column, int row) {
  return {kCellStep * (column + kVoterSide / 2.0) - 0.5, kCellStep * (row + kVoterSide / 2.0) - 0.5};
}

struct Votes {
  Sighting mode;
  double mass;
};

/// The mode nearest to `near` of the votes cast in the panel whose first cell is `panel`.
Votes cast_votes(const forest::Forest& voter, const std::uint8_t* panel, const FeatureMap& strip,
                 const std::vector<int>& offsets, Point near);

/// The window in which a shape has the size and angle of the mean, as the paper normalises its cars.
struct StandardFrame {
  StandardFrame(const shape::Model& model, const Points& shape, double margin);

  Affine canvas_from_window;
  Size size;
};

/// Where the joint forest's posterior for each landmark peaks, within `reach` standard px.
std::vector<shape::Observation> observe_posteriors(const Canvas& canvas, const Pattern& pattern, const Points& shape,
                                                   double reach);

/// The joint forest's posteriors at every second pixel. Entry (i, j) is for the point (2j + 20, 2i + 20).
hog::Blocks posterior_map(const forest::Forest& classifier, const Grey& image);

inline constexpr double kProfileStep = 1.5;  // standard px

/// The grey-level slopes along a line across an edge: `length` of them, centred on `point`, `step` apart.
std::vector<float> slopes_across(const Canvas& canvas, Point point, Point step, int length);
std::array<float, kProfileLength> normalised_profile(std::span<const float> slopes);

/// The best match to each site's grey-level profile, or else the steepest slope.
std::vector<shape::Observation> observe_profiles(const Canvas& canvas, const Pattern& pattern, const Points& shape,
                                                 double reach, bool steepest);

}  // namespace carshape
