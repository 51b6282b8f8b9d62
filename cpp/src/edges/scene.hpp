// A scene's segments as evidence for a wire frame (section 3.3).
#pragma once

#include <array>
#include <vector>

#include "edges/index.hpp"
#include "shape/common.hpp"

namespace carshape::pgh {

/// A search line crosses an edge here. None starts at a vertex, where the edge has no one normal.
struct Site {
  shape::Observation observation(Point position, Point across, double noise, double confidence) const {
    return {ends.from, position, (1 / square(noise)) * outer(across), confidence, ends.to, along};
  }

  int edge, number;  // `number` counts the sites of every edge, real or not
  Edge ends;
  double along;
  Point point, normal;
};

inline constexpr std::array<double, 3> kSitesAlong{0.2, 0.5, 0.8};
/// Edges that had a segment on them less often than this in training are not real ones.
inline constexpr double kLeastPresence = 0.03;

/// The deviation of a crossing that is right. Long searches are trusted less, which anneals the fit.
inline double edge_noise(double reach) { return 1.5 + 0.15 * reach; }

std::vector<Site> sites_of(const Wire& wire, const Points& shape);

class Scene {
 public:
  /// Labelling is the costly part, and kNearest does without it.
  Scene(const Wire& wire, Segments segments, Choice choice);

  shape::Observations observe(const Points& shape, double reach);
  /// The share of the wire frame that has a segment running its way within about `tolerance` px: an oriented chamfer
  /// score.
  double coverage(const Points& shape, double tolerance);
  /// Shapes that lay some edge on a segment that is well labelled for it, the best covered first.
  std::vector<Points> propose(const shape::Model& model, int wanted);

 private:
  float label_of(int segment, int edge, int reversed) const {
    return labels_[(segment * wire_.edges.size() + edge) * 2 + reversed];
  }

  const Wire& wire_;
  Segments segments_;
  Points directions_;
  Choice choice_;
  SegmentIndex index_;
  std::vector<float> labels_;
};

}  // namespace carshape::pgh
