// Finds objects as boxes, and needs no landmarks. The proposer sweeps a pyramid. The verifier then looks at each
// proposal by itself, gives a second opinion, tightens the box and names the view.
#pragma once

#include <optional>
#include <vector>

#include "detect/pyramid.hpp"
#include "network/heads.hpp"

namespace carshape {

struct Proposal {
  Box box;
  double logit = 0;
  std::vector<double> kinds;  // chances
  double votes = 0;           // the summed weight of the cells that gave the box
};

struct Verdict {
  double present = 0;  // a logit
  Box box;
  std::vector<double> views, kinds;  // chances
};

/// A constant, the proposer's logit, the verifier's, and how far a better detection overlaps it.
using DetectionFeatures = std::array<double, 4>;
inline constexpr int kProposerLogit = 1, kCrowding = 3;

struct Detection {
  int kind() const { return index_of_largest(kinds); }

  Box box;
  double logit = 0;
  DetectionFeatures features{};
  std::vector<double> views, kinds;  // chances
};

struct Detector {
  /// Checks the networks and the constants, and makes the verifier's schedule.
  void prepare(int view_count, int kind_count);

  ObjectHead proposer_head(const Schedule& schedule) const;
  ObjectHead verifier_head(Size window) const;
  /// The px that a cell of the proposer's coarsest map spans. A window of whole such cells is enlarged without a shift.
  int deepest_stride() const;
  std::vector<Tile> tiles(Size image, double min_size) const;

  /// Adds a tile's proposals whose logit is at least `weakest`.
  void sweep(const ImageView& image, const Tile& tile, double weakest, std::vector<Proposal>& proposals) const;
  /// Sorts, best first, and merges those that are of one object.
  void merge(std::vector<Proposal>& proposals) const;
  std::vector<Proposal> propose(const ImageView& image, double min_size, double weakest) const;

  Verdict inspect(const ImageView& image, const Box& box) const;
  /// Nothing, if the verifier is sure that there is no object.
  std::optional<Detection> verify(const ImageView& image, const Proposal& proposal) const;
  bool same_object(const Box& a, const Box& b) const;

  Network proposer;
  Stage verifier;
  Pyramid pyramid;
  double nominal_side = 48;  // px of a level; the proposer's boxes are relative to it
  double box_context = 1.4;  // the verifier's window shows this much more than the box
  DetectionFeatures weights{0, 0.6, 0.5};
  double weakest_proposal = -3.2, weakest_verdict = -6;  // logits
  double proposal_overlap = 0.6;                         // proposals that overlap more are of one object
  int passes = 1;                                        // of the verifier, each from the box of the last
  double verifier_share = 0.5;                           // of a detection's box; the rest is the proposal's
  double same_overlap = 0.6, same_inside = 1;  // detections that overlap, or lie in each other, more are of one object
  double presence_power = 1;                   // of the verifier's chance, in the score of a box that a caller gives
  int views = 0, kinds = 1;                    // set by prepare()
};

}  // namespace carshape
