// Smooths a shape over time. Its gains rise with the motion, so a still object is steady and a moving one does not lag.
#pragma once

#include <vector>

#include "plane.hpp"

namespace carshape {

class ShapeFilter {
 public:
  /// Starts again from this shape, keeping the velocity.
  void reset(const Points& points, const std::vector<Symmetric>& covariances);
  /// Moves on one frame, and returns the motion.
  Affine predict();
  /// `trust`, up to 1, is low for an object that is going out of sight: its last glimpses must not set its course.
  void correct(const Points& seen, const std::vector<Symmetric>& covariances, double trust);
  /// For a frame without a sighting.
  void coast();
  /// For a frame in which nothing has moved.
  void stop();
  void rescale(const Affine& new_from_old);

  const Points& points() const { return points_; }

 private:
  Points points_;
  std::vector<double> doubts_;  // the variance of each point about the pose
  Point velocity_;
  double growth_ = 0, activity_ = 1;
  int corrections_ = 0, gap_ = 0;
};

}  // namespace carshape
