// What all the regularisers share.
#pragma once

#include <vector>

#include "base/plane.hpp"
#include "base/support.hpp"
#include "carshape/shape.hpp"

namespace carshape::shape {

using Observations = std::vector<Observation>;

struct State {
  Affine image_from_model;
  std::vector<double> coefficients;
};

inline Point mode_at(const Model& model, int mode, int landmark) {
  const double* value = &model.modes[2 * (mode * model.mean.size() + landmark)];
  return {value[0], value[1]};
}

/// The place on a shape that an observation speaks of.
inline Point site(const Points& shape, const Observation& seen) {
  return seen.along == 0 ? shape[seen.landmark]
                         : (1 - seen.along) * shape[seen.landmark] + seen.along * shape[seen.toward];
}

inline bool are_rivals(const Observation& a, const Observation& b) {
  return a.landmark == b.landmark && a.along == b.along && (a.along == 0 || a.toward == b.toward);
}

/// The root mean square distance of the mean's landmarks from its centre.
double radius(const Model& model);

/// mean + modes * b
Points reconstruct(const Model& model, const std::vector<double>& coefficients);

/// b for a shape in the model's frame, each mode shrunk by Eq. 9.
std::vector<double> project(const Model& model, const Points& canonical);

State state_of(const Model& model, const Points& shape);

/// The mean's pose through the pair of observations that leaves the least median residual.
Affine robust_pose(const Model& model, const Observations& observations);

/// Draws `size` distinct numbers below `limit`.
std::vector<int> draw_subset(int size, int limit, Random& random);

Result fit_gaussian(const Model& model, const Observations& observations, const std::vector<double>& weights,
                    const Options& options, const State& start);
Result fit_ransac(const Model& model, const Observations& observations, const Options& options, const State& start,
                  bool start_is_close);
Result fit_published(const Model& model, const Observations& observations, const Options& options, const State& start);

}  // namespace carshape::shape
