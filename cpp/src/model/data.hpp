// Everything that a model file holds.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "carshape/forest.hpp"
#include "carshape/model.hpp"
#include "carshape/pgh.hpp"
#include "network/network.hpp"

namespace carshape {

inline constexpr int kMaxModelLandmarks = 500, kMaxViews = 64;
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

/// What is known of one view. A view and its mirror image share a pattern.
struct Pattern {
  /// The coarse and fine networks look for the landmarks, and then for the middles.
  int targets() const { return count(landmarks) + count(middles); }

  std::vector<int> landmarks;
  shape::Model shape;                  // in standard px
  Points in_box;                       // the mean shape in the unit square
  Points anchors;                      // the mean shape in the fine network's window
  std::array<double, 4> margins{};     // from the landmarks' bounds to the box, in diagonals: left, top, right, bottom
  std::vector<forest::Forest> voters;  // one for each landmark
  forest::Forest classifier;           // the paper's joint forest; class 0 is the negative one
  pgh::Wire wire;
  std::vector<GreyProfile> profiles;  // edge, site
  std::vector<BoxSide> sides;         // left, right, top and bottom; or none
  /// Left and right pairs. The place half way between them often shows, and then tells where a hidden one is.
  std::vector<Edge> middles;
};

struct View {
  std::string name;
  int pattern = 0;
  bool mirrored = false;
};

/// What a search learnt about a landmark, or on average about an object. Logistic weights turn it into a chance.
enum Clue : std::uint8_t {
  kConstant,
  kVisible,
  kVisibleClose,
  kLogSpread,
  kLogSeenSpread,
  kSupport,
  kVoteMass,
  kAllVisible,
  kAllLogSpread,
  kClues
};
using Clues = std::array<double, kClues>;

struct Calibration {
  Clues point{}, object{};
  double covariance = 1;
};

/// A detection adds the scout's and the judge's logits to the object's clues.
using DetectionClues = std::array<double, kClues + 2>;

struct Stage {
  Output run(const FeatureMap& input, int variant = 0, int column = 0,
             std::span<const std::uint8_t> wanted = {}) const {
    return forward(plan, network.parameters, variant, input, column, wanted);
  }

  Network network;
  Plan plan;  // derived on load
};

struct ModelData {
  const Pattern& pattern_of(int view) const { return patterns[views[view].pattern]; }
  /// The index in `names` of the view's landmark k.
  int name_of(int view, int k) const {
    const int landmark = pattern_of(view).landmarks[k];
    return views[view].mirrored ? mirror[landmark] : landmark;
  }

  /// The close network has a variant for each landmark of each pattern, in order.
  int first_close_variant(int pattern) const {
    int first = 0;
    for (int p = 0; p < pattern; ++p) first += count(patterns[p].landmarks);
    return first;
  }

  std::vector<std::string> names;
  std::vector<int> mirror;  // each landmark's opposite
  std::vector<Edge> skeleton;
  std::vector<View> views;
  std::vector<Pattern> patterns;
  Stage scout, judge, coarse, fine, close;
  std::array<Calibration, kMethods> calibrations{};
  DetectionClues detection{};
  // The calibrations rest on these, so a model carries its own.
  double hidden_slack = 2.2;  // what a hidden point's covariance is multiplied by in the shape fit
  bool asks_forests = false;  // the default method has no need of the voting forests, unless its model is old
  double sharp_variance = 0;  // a landmark that the fine network places within this, in its px, gets no close look
};

/// Checks every size and index, so that nothing downstream has to, and makes the plans.
Model finish(ModelData data);

template <std::size_t N>
double chance(const std::array<double, N>& weights, const std::array<double, N>& clues) {
  double logit = 0;
  for (std::size_t i = 0; i < N; ++i) logit += weights[i] * clues[i];
  return sigmoid(logit);
}

}  // namespace carshape
