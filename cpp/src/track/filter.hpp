// Smooths a shape over time. Its gains rise with the motion, so a still object is steady and a moving one does not lag.
#pragma once

#include <vector>

#include "base/plane.hpp"

namespace carshape {

class ShapeFilter {
 public:
  /// Starts again from this shape.
  void reset(const Points& points, const std::vector<Symmetric>& covariances);
  void move(const Affine& motion) { points_ = motion(points_); }
  /// `travel` is how far move() has taken the object since the last correction, in px.
  void correct(const Points& seen, const std::vector<Symmetric>& covariances, double travel);

  const Points& points() const { return points_; }

 private:
  Points points_;
  std::vector<double> variances_;  // of each point about the pose
  double activity_ = 1;            // from 0, for an object at rest, to 1
};

}  // namespace carshape
