// A flat shape under a similarity. Small changes of pose are linear, so they are four more modes with a wide prior.
#pragma once

#include "shape/posterior.hpp"

namespace carshape::shape {

class Similarity final : public Geometry {
 public:
  Similarity(const Model& model, const Observations& observations, const Options& options, State state);

  void linearise(LinearModel& linear) override;
  bool step(const Eigen::VectorXd& parameters, double tolerance) override;

  Result result(const Posterior& posterior, std::vector<double> weights) const;
  /// The derivatives of the coordinates, in the model's frame, by the parameters.
  const RowMatrix& basis() const { return basis_; }

 private:
  const Model& model_;
  const Observations& observations_;
  double pose_spread_, radius_, outlier_range_;
  State state_;
  RowMatrix basis_;
  Points directions_;  // of each row
};

}  // namespace carshape::shape
