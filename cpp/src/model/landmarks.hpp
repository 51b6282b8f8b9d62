// What a model knows of landmarks. Every kind that has some shares the networks, and has views of its own.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "carshape/forest.hpp"
#include "carshape/pgh.hpp"
#include "network/network.hpp"

namespace carshape {

inline constexpr int kMaxModelLandmarks = 500, kMaxViews = 64;

/// The close network and the voting forests see a panel of this side around each landmark.
inline constexpr int kPanel = 32;
/// A voter's descriptor is 6 x 6 cells of a panel, and it is asked at the 3 x 3 places where that fits.
inline constexpr int kVoterSide = 6, kVoterPlaces = 3, kVoterFeatures = kVoterSide * kVoterSide * kLanes;
inline constexpr int kMostVoterTrees = 16;
inline constexpr int kProfileLength = 12;

/// The normalised grey-level slopes across an edge at one site.
struct GreyProfile {
  std::array<float, kProfileLength> mean{};
  std::array<float, std::size_t{kProfileLength} * kProfileLength> precision{};
};

/// A side of an object's box passes, give or take, through the place `along` the way from one landmark to another.
struct BoxSide {
  Edge ends;
  double along = 0;
  double variance = 0;  // in squares of the box's length across that side
};

/// The geometry of one view. A view and its mirror image share it.
struct ViewModel {
  /// The networks that see the whole object look for the landmarks, and then for the midpoints.
  int targets() const { return count(landmarks) + count(midpoints); }

  std::vector<int> landmarks;
  shape::Model shape;               // in standard px
  Points in_box;                    // the mean shape in the unit square
  Points anchors;                   // the mean shape in the fine network's window
  std::array<double, 4> margins{};  // from the landmarks' bounds to the box, in diagonals: left, top, right, bottom
  std::vector<BoxSide> sides;       // left, right, top and bottom; or none
  /// Left and right pairs. The place half way between them often shows, and then tells where a hidden one is.
  std::vector<Edge> midpoints;
};

struct View {
  std::string name;
  int view_model = 0;
  bool mirrored = false;
  int kind = 0;
};

/// What a search learnt about a landmark, or on average about an object. Logistic weights turn it into a chance.
enum ConfidenceFeature : std::uint8_t {
  kConstant,
  kVisible,        // the logit that the point shows
  kVisibleClose,   // the same, from the close network
  kLogSpread,      // of the fitted point, in standard px
  kLogSeenSpread,  // of the networks' measurement
  kSupport,        // the chance that the shape fit believed it
  kVoteMass,
  kAllVisible,  // the object's means of kVisible and kLogSeenSpread
  kAllLogSpread,
  kConfidenceFeatures
};
using ConfidenceFeatures = std::array<double, kConfidenceFeatures>;

struct Calibration {
  ConfidenceFeatures point{}, object{};
  double covariance = 1;
};

/// The weights and the calibrations rest on these, so a model carries its own.
struct AlignSettings {
  double box_context = 1.25;      // the coarse window shows this much more than the box
  double panel_zoom = 1.6;        // from the fine window
  double hidden_slack = 2.2;      // what a hidden point's covariance is multiplied by in the shape fit
  double sharp_variance = 0;      // a landmark that the fine network places within this, in its px, gets no close look
  bool votes_by_default = false;  // whether the default method asks the voting forests too
  double small_diagonal = 0;      // px; below it the small network stands in for the fine and close ones
};

struct LandmarkModel {
  const ViewModel& view_model_of(int view) const { return view_models[views[view].view_model]; }
  /// The index in `names` of the view's landmark k.
  int name_of(int view, int k) const {
    const int landmark = view_model_of(view).landmarks[k];
    return views[view].mirrored ? mirror[landmark] : landmark;
  }
  /// The close network has a variant for each landmark of each view model, in order.
  int first_close_variant(int view_model) const {
    int first = 0;
    for (int v = 0; v < view_model; ++v) first += count(view_models[v].landmarks);
    return first;
  }

  std::vector<std::string> names;
  std::vector<int> mirror;  // each landmark's opposite
  std::vector<Edge> skeleton;
  std::vector<View> views;
  std::vector<ViewModel> view_models;
  Stage coarse, fine, close;
  Stage small;  // optional
  AlignSettings settings;
  std::map<std::string, Calibration, std::less<>> calibrations;

  // The other observers' data: an entry for each view model, or none at all.
  std::vector<std::vector<forest::Forest>> voters;  // one for each landmark
  std::vector<forest::Forest> classifiers;          // the paper's joint forest; class 0 is the negative one
  std::vector<pgh::Wire> wires;
  std::vector<std::vector<GreyProfile>> profiles;  // edge, site
};

}  // namespace carshape
