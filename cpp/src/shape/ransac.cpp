// RANSAC over partial shapes: an earlier shape first, then the best hypothesis, each refined with soft weights.
#include "shape/hypotheses.hpp"

namespace carshape::shape {
namespace {

constexpr double kLinearPose = 0.08;  // up to this change of scale or angle, the linearised pose is close enough

/// Re-weighs and re-solves until the weights settle. Returns the log likelihood ratio.
double refine(Posterior& posterior, const Priors& priors, std::vector<double>& weights) {
  for (int round = 0;; ++round) {
    posterior.solve(weights, kLinearPose);
    std::vector<double> next = posterior.agreement(weights);
    const double score = priors.weigh(next);
    double change = 0;
    for (int i = 0; i < count(next); ++i) change = std::max(change, std::abs(next[i] - weights[i]));
    if (change < 0.15 || round == 3) return score;
    weights = std::move(next);
  }
}

}  // namespace

Result fit_ransac(const Model& model, const Observations& observations, const Options& options, const State& start,
                  bool start_is_close) {
  const Priors priors(observations);
  std::vector<double> weights(observations.size(), kAgrees);
  priors.weigh(weights);
  Posterior posterior(model, observations, options, start);
  const auto can_outvote = [&] { return posterior.design.rows() > 4; };  // a pose that collapses loses rows
  if (!can_outvote()) return fit_gaussian(model, observations, weights, options, start);

  Result earlier;
  double earlier_score = -HUGE_VAL;
  if (start_is_close || options.subsets == 0) {
    earlier_score = refine(posterior, priors, weights);
    earlier = posterior.result(weights);
    const auto supported = [&](const Site& site) {
      return *std::max_element(&weights[site.first], weights.data() + site.end) > 0.5;
    };
    if (options.subsets == 0 || !can_outvote() ||
        (!options.keep_hypotheses && std::all_of(priors.sites.begin(), priors.sites.end(), supported)))
      return earlier;
  }
  Consensus consensus = best_hypothesis(posterior, observations, priors, options);
  const double score = refine(posterior, priors, consensus.weights);
  Result result = earlier_score > score ? std::move(earlier) : posterior.result(consensus.weights);
  result.subset = consensus.subset;
  for (const std::vector<int>& subset : consensus.all_subsets) {
    std::vector<double> members(observations.size());
    for (const int i : subset) members[i] = 1;
    result.hypotheses.push_back(fit_gaussian(model, observations, members, options, start).points);
  }
  return result;
}

}  // namespace carshape::shape
