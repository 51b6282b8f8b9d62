// Given the pose, the shape's posterior is Gaussian and one small solve gives it. Small changes of pose are linear
// too, so they join the solve as four more modes with a wide prior.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "shape/common.hpp"

namespace carshape::shape {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

class Posterior {
 public:
  Posterior(const Model& model, const Observations& observations, const Options& options, State state);

  /// Solves with each observation's precision scaled by its weight. If that moves the pose by more than `tolerance`,
  /// linearises there and solves again.
  void solve(const std::vector<double>& weights, double tolerance);
  /// For each observation, the log of its density given all the others, over its density as an outlier.
  std::vector<double> agreement(const std::vector<double>& weights) const;
  Result result(std::vector<double> weights) const;
  /// S, such that S S' is the covariance of the modelled coordinates in the model's frame.
  RowMatrix spread() const;
  Points shape_at(const Eigen::VectorXd& parameters) const;

  /// Each observation gives one or two scalar rows: design * parameters = target + noise. Parameters have unit priors.
  RowMatrix design;
  Eigen::VectorXd target, variance;
  std::vector<int> first_row;  // of each observation, and one past the last
  double log_range;            // half the log of range squared over 2 pi: what a row gains by not being an outlier

 private:
  void linearise();

  const Model& model_;
  const Observations& observations_;
  double pose_spread_, radius_;
  State state_;
  RowMatrix basis_, weighted_, root_;  // the posterior's covariance is root_ * root_'
  Points directions_;
  Eigen::VectorXd parameters_;
};

}  // namespace carshape::shape
