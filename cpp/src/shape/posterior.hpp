// The posterior of a pose and a shape, over any geometry. Near an estimate the observations are linear in the
// parameters, so one small solve gives it; the geometry then takes a step and is linearised again.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "shape/common.hpp"

namespace carshape::shape {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Each observation gives up to two scalar rows: design * parameters = target + noise. Parameters have unit priors.
struct LinearModel {
  RowMatrix design;  // with columns of zeros up to a multiple of 8
  Eigen::VectorXd target, variance;
  std::vector<int> first_row;  // of each observation, and one past the last
  int parameters = 0;
  double log_range = 0;  // half the log of range squared over 2 pi: what a row gains by not being an outlier
};

/// How parameters become observations: a similarity in the plane, or a perspective camera.
class Geometry {
 public:
  virtual ~Geometry() = default;
  /// Projects the present estimate, and gives the residuals and their Jacobian.
  virtual void linearise(LinearModel& model) = 0;
  /// Moves the estimate to a solution, unless that is within `tolerance` of it. Returns whether it moved.
  virtual bool step(const Eigen::VectorXd& parameters, double tolerance) = 0;
};

class Posterior : public LinearModel {
 public:
  explicit Posterior(Geometry& geometry) : geometry_(geometry) { geometry.linearise(*this); }

  /// Solves with each observation's precision scaled by its weight, by Gauss-Newton steps down to `tolerance`.
  void solve(const std::vector<double>& weights, double tolerance);
  /// For each observation, the log of its density given all the others, over its density as an outlier.
  std::vector<double> agreement(const std::vector<double>& weights) const;
  /// S, such that S S' is the covariance of jacobian * parameters.
  RowMatrix spread(const RowMatrix& jacobian) const;
  const Eigen::VectorXd& mean() const { return mean_; }
  Eigen::VectorXd residual() const { return target - design * mean_; }

 private:
  Geometry& geometry_;
  RowMatrix weighted_, root_;  // the covariance is root_ * root_'
  Eigen::VectorXd mean_;
};

}  // namespace carshape::shape
