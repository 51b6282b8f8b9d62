// Algorithms 1 and 2 of Li, Gu and Kanade, and their two baselines.
#include "shape/common.hpp"

namespace carshape::shape {
namespace {

/// These methods take one point for each landmark.
struct Target {
  int landmark;
  Point position;
  double variance;
};
using Targets = std::vector<Target>;

/// Each landmark moves by the least-squares shift that its observations ask of it, edges pulling across only.
/// Of rivals, only the most confident is heard.
Targets landmark_targets(const Observations& observations, const Points& current) {
  std::vector<Symmetric> precision(current.size());
  Points pull(current.size());
  for (int i = 0; i < count(observations);) {
    const Observation* best = &observations[i];
    for (++i; i < count(observations) && are_rivals(*best, observations[i]); ++i) {
      if (observations[i].confidence > best->confidence) best = &observations[i];
    }
    for (const auto& [k, share] : {std::pair(best->landmark, 1 - best->along), std::pair(best->toward, best->along)}) {
      precision[k] = precision[k] + share * best->precision;
      pull[k] += share * (best->precision * (best->position - site(current, *best)));
    }
  }
  Targets targets;
  for (int k = 0; k < count(current); ++k) {
    const double total = trace(precision[k]);
    if (!(total > 1e-100)) continue;
    const bool thin = determinant(precision[k]) < 0.05 * total * total;
    targets.push_back(
        {k, current[k] + inverse(precision[k] + isotropic(thin ? 0.05 * total : 0)) * pull[k], 2 / total});
  }
  return targets;
}

Affine procrustes(const Points& canonical, const Targets& targets) {  // Eq. 8
  PointPairs pairs;
  for (const Target& target : targets) pairs.add(canonical[target.landmark], target.position);
  return pairs.similarity();
}

double squared_miss(const Target& target, const Points& canonical, const Affine& pose) {
  return square(norm(target.position - pose(canonical[target.landmark])));
}

/// Algorithm 1. The baselines differ from it in one step each: BTSM has one noise for all points, and ASM has none and
/// clamps b. Returns the last E-step's shape, in the model's frame.
Points infer(const Model& model, const Targets& targets, const Options& options, State& state) {
  Points canonical = reconstruct(model, state.coefficients), blended = canonical;
  for (int step = 0; step < options.em_steps; ++step) {
    const Affine model_from_image = state.image_from_model.inverse();
    const double shape_noise = square(state.image_from_model.scale()) * model.noise;
    double mean_miss = 0;
    for (const Target& target : targets)
      mean_miss += squared_miss(target, canonical, state.image_from_model) / count(targets);
    blended = canonical;  // Eq. 7
    for (const Target& target : targets) {
      const double noise = options.method == Method::kAsm    ? 0
                           : options.method == Method::kBtsm ? options.btsm_noise * mean_miss
                           : options.fixed_noise ? target.variance
                                                 : squared_miss(target, canonical, state.image_from_model);  // Eq. 5
      const Point prior = canonical[target.landmark];
      blended[target.landmark] +=
          shape_noise / (shape_noise + noise) * (model_from_image(target.position) - prior);  // Eq. 6
    }
    state.coefficients = project(model, blended);
    for (int m = 0; options.method == Method::kAsm && m < count(model.variances); ++m) {
      const double limit = options.tolerance * std::sqrt(model.variances[m]);
      state.coefficients[m] = std::clamp(state.coefficients[m] * (1 + model.noise / model.variances[m]), -limit, limit);
    }
    canonical = reconstruct(model, state.coefficients);
    state.image_from_model = procrustes(canonical, targets);
  }
  return blended;
}

/// The marginal variances of Eq. 14, in the model's frame.
std::vector<Symmetric> prior_covariances(const Model& model) {
  std::vector<Symmetric> covariances(model.mean.size(), isotropic(model.noise));
  for (int m = 0; m < count(model.variances); ++m) {
    for (int k = 0; k < count(covariances); ++k)
      covariances[k] = covariances[k] + model.variances[m] * outer(mode_at(model, m, k));
  }
  return covariances;
}

/// Steps 1 to 7 of Algorithm 2, then the inliers for step 8: the subset, and what lies within `tolerance` robust
/// deviations of its hypothesis. `subset` receives landmarks.
Targets least_median_inliers(const Model& model, const Targets& targets, const Options& options, State& state,
                             Result& result) {
  const int size = options.subset_size > 0 ? std::max(2, options.subset_size) : 5;
  if (count(targets) <= size) return targets;
  const std::vector<Symmetric> priors = prior_covariances(model);
  const State start = state;
  Random random(options.seed);
  std::vector<double> best_residuals(targets.size());
  double least = INFINITY;
  for (int n = 0; n < options.subsets; ++n) {
    const std::vector<int> subset = draw_subset(size, count(targets), random);
    Targets partial;
    for (const int i : subset) partial.push_back(targets[i]);
    State guess = start;
    infer(model, partial, options, guess);
    const Points hallucinated = guess.image_from_model(reconstruct(model, guess.coefficients));  // Eq. 4
    std::vector<double> residuals(targets.size()), others;
    for (int i = 0; i < count(targets); ++i) {
      if (std::find(subset.begin(), subset.end(), i) != subset.end()) continue;
      const Point miss = targets[i].position - hallucinated[targets[i].landmark];
      residuals[i] = dot(miss, inverse(guess.image_from_model.spread(priors[targets[i].landmark])) * miss);  // Eq. 14
      others.push_back(residuals[i]);
    }
    if (options.keep_hypotheses) result.hypotheses.push_back(hallucinated);
    if (!(median(others) < least)) continue;
    std::tie(least, state, best_residuals) = std::tuple(median(others), guess, residuals);
    result.subset.clear();
    for (const Target& target : partial) result.subset.push_back(target.landmark);
  }
  constexpr double kMedianOfTwoSquares = 1.386;
  const double limit = square(options.tolerance) * std::max(least / kMedianOfTwoSquares, 1.0);
  Targets inliers;
  for (int i = 0; i < count(targets); ++i) {
    if (best_residuals[i] <= limit) inliers.push_back(targets[i]);
  }
  return inliers;
}

}  // namespace

Result fit_published(const Model& model, const Observations& observations, const Options& options, const State& start) {
  State state = start;
  Result result;
  Targets targets = landmark_targets(observations, state.image_from_model(reconstruct(model, state.coefficients)));
  if (options.method == Method::kBpsi) targets = least_median_inliers(model, targets, options, state, result);
  const Points blended =
      count(targets) >= 2 ? infer(model, targets, options, state) : reconstruct(model, state.coefficients);
  result.points =
      state.image_from_model(options.method == Method::kBtsm ? blended : reconstruct(model, state.coefficients));
  result.coefficients = state.coefficients;

  std::vector<double> kept(model.mean.size());
  for (const Target& target : targets) kept[target.landmark] = 1;
  for (const Observation& seen : observations)
    result.support.push_back(kept[seen.along > 0.5 ? seen.toward : seen.landmark]);
  const std::vector<int> winners = std::move(result.subset);
  result.subset.clear();
  for (int i = 0; i < count(observations); ++i) {
    if (std::find(winners.begin(), winners.end(), observations[i].landmark) != winners.end())
      result.subset.push_back(i);
  }
  if (options.method != Method::kEm) {
    result.covariances = fit_gaussian(model, observations, result.support, options, state).covariances;
    return result;
  }
  for (const Symmetric& prior : prior_covariances(model))
    result.covariances.push_back(state.image_from_model.spread(prior));
  return result;
}

}  // namespace carshape::shape
