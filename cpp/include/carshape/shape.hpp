// A probabilistic PCA model of a shape, and fits of it to points that may be missing or wrong.
#pragma once

#include <cstdint>
#include <vector>

#include "carshape/geometry.hpp"

namespace carshape::shape {

inline constexpr int kMaxLandmarks = 1000, kMaxModes = 64, kMaxObservations = 4000;

/// S = mean + modes * b + noise, with b ~ N(0, variances) (Eqs. 2 and 3).
struct Model {
  Points mean;                    ///< Centred, at the training shapes' usual size and angle.
  std::vector<double> modes;      ///< One unit vector after another, each x0, y0, x1, y1, ...
  std::vector<double> variances;  ///< Along each mode.
  double noise = 0;               ///< The variance of a coordinate off the modes.
};

/// Points that are NaN are unlabelled. Enough modes are kept to explain the given share of the variance.
Model learn(const std::vector<Points>& shapes, double explained = 0.98);

/// Evidence for a landmark, or for the place `along` the way from it to `toward`. A corner has a full precision; an
/// edge has one across it only. Neighbours in a list that speak of the same place are rival candidates.
struct Observation {
  int landmark = 0;
  Point position;
  Symmetric precision{1, 0, 1};
  double confidence = 0.9;  ///< The chance, before the shape is consulted, that it is right.
  int toward = 0;
  double along = 0;
};

enum class Method : std::uint8_t {
  kRansac,    ///< Closed-form hypotheses from subsets, scored by likelihood, finished with soft weights.
  kGaussian,  ///< The posterior when every observation is believed.
  kBpsi,      ///< Algorithm 2: Algorithm 1 on subsets, least median of squares, refinement.
  kEm,        ///< Algorithm 1 alone. Covariances are Eq. 14's.
  kBtsm,      ///< The Bayesian tangent shape model.
  kAsm,       ///< Least squares, with each mode clamped.
};

struct Options {
  Method method = Method::kRansac;
  int subsets = 57;
  int subset_size = 0;       ///< In points; 0 is 3 for kRansac and the paper's 5 for kBpsi.
  int em_steps = 20;         ///< Of Algorithm 1 and of the baselines.
  bool fixed_noise = false;  ///< Algorithm 1 takes the observations' noise, and not Eq. 5's residuals.
  double tolerance = 2.5;    ///< In deviations: kBpsi's inlier cut, kAsm's clamp.
  double btsm_noise = 0.1;   ///< kBtsm's observation variance, as a share of the mean squared residual.
  double outlier_range = 1;  ///< How far wrong points scatter, in radii of the shape.
  double pose_spread = 1;    ///< How far the pose may stray from the start's, likewise.
  bool keep_hypotheses = false;
  std::uint64_t seed = 0;
};

struct Result {
  Points points;
  std::vector<Symmetric> covariances;
  std::vector<double> coefficients;  ///< b.
  std::vector<double> support;       ///< For each observation, the chance that it is an inlier.
  std::vector<int> subset;           ///< The observations that made the winning hypothesis.
  std::vector<Points> hypotheses;
};

/// `start` is an earlier shape, tried first. Without one, two distinct points must be observed.
Result fit(const Model& model, const std::vector<Observation>& observations, const Options& options = {},
           const Points& start = {});

/// Observations from a detector's output: the same number of candidates for each landmark in turn, NaN where there is
/// none. `confidences` may be empty. A `noise` of 0 means 1.5% of the shape's radius.
std::vector<Observation> observe(const Model& model, const Points& candidates,
                                 const std::vector<double>& confidences = {}, double noise = 0);

/// Eq. 13: how many subsets give one free of outliers with the chance `certainty`.
int subsets_needed(int subset_size, double outlier_share = 0.4, double certainty = 0.99);

/// Throws std::invalid_argument unless the model's parts fit together.
void check(const Model& model);

}  // namespace carshape::shape
