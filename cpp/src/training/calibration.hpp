// Turns a search's features into chances and covariances that mean what they say, on held-out objects.
#pragma once

#include <span>

#include "fit/fit.hpp"
#include "training/trainer.hpp"

namespace carshape {

/// A point that is farther off than this, in standard px, is wrong.
inline constexpr double kFailure = 10;

/// Ridge logistic regression towards `prior`, by damped Newton steps. Each row of `features` starts with a 1, whose
/// weight is nearly free.
std::vector<double> fit_logistic(std::span<const double> features, std::span<const double> truths,
                                 std::span<const double> prior, double stiffness);

class Calibrator {
 public:
  /// `truth` and `labels` are over the view's landmarks.
  void add_object(const Alignment& found, const Box& box, const Points& truth, const std::vector<std::uint8_t>& labels);
  void add_background(const Alignment& found);
  /// `repeats` is how often each object was tried, which is no more evidence than once.
  Calibration result(double repeats) const;

 private:
  std::vector<double> point_features_, right_, squared_misses_, object_features_, present_;
};

/// The weights of a pose's confidence, from trials whose true azimuths are those of their labels.
PoseFeatures calibrate_pose(const Model& model, const Solid& solid, const Trainer& trainer,
                            const std::vector<int>& held_out, int trials);

/// The weights that give the chance that a detection is right.
DetectionFeatures calibrate_detection(const std::vector<DetectionFeatures>& features, const std::vector<double>& right);

}  // namespace carshape
