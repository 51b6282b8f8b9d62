// The robust solver, for any geometry: soft weights, and RANSAC's subsets, which are scored without forming a shape.
#pragma once

#include "shape/posterior.hpp"

namespace carshape::shape {

inline constexpr double kAgrees = 6;  // the log likelihood ratio of an observation that is taken on trust

/// Rival candidates for one place are observations [first, end).
struct Rivals {
  int first, end;
};

struct Priors {
  explicit Priors(const Observations& observations);
  /// For so many observations that have no rivals.
  Priors(int observations, double confidence);

  /// Turns each observation's agreement into its chance of being right, and returns the log likelihood ratio.
  double weigh(std::vector<double>& values) const;

  std::vector<Rivals> groups;
  std::vector<double> log_odds;
};

/// Re-weighs and re-solves until the weights settle. Returns the log likelihood ratio.
double reweigh(Posterior& posterior, const Priors& priors, std::vector<double>& weights, double tolerance);

struct Consensus {
  std::vector<double> weights;
  std::vector<int> subset;
  std::vector<std::vector<int>> all_subsets;  // if the options keep them
};

Consensus best_hypothesis(const Posterior& posterior, const Observations& observations, const Priors& priors,
                          const Options& options);

}  // namespace carshape::shape
