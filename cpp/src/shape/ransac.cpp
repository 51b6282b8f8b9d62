// RANSAC over partial shapes: an earlier shape first, then the best hypothesis, each refined with soft weights.
#include "shape/hypotheses.hpp"
#include "shape/similarity.hpp"

namespace carshape::shape {
namespace {

constexpr double kLinearPose = 0.08;  // up to this change of scale or angle, the linearised pose is close enough

}  // namespace

Result fit_ransac(const Model& model, const Observations& observations, const Options& options, const State& start,
                  bool start_is_close) {
  const Priors priors(observations);
  std::vector<double> weights(observations.size(), kAgrees);
  priors.weigh(weights);
  Similarity geometry(model, observations, options, start);
  Posterior posterior(geometry);
  const auto can_outvote = [&] { return posterior.design.rows() > 4; };  // a pose that collapses loses rows
  if (!can_outvote()) return fit_gaussian(model, observations, weights, options, start);

  Result earlier;
  double earlier_score = -HUGE_VAL;
  if (start_is_close || options.subsets == 0) {
    earlier_score = reweigh(posterior, priors, weights, kLinearPose);
    earlier = geometry.result(posterior, weights);
    const auto supported = [&](const Rivals& group) {
      return *std::max_element(&weights[group.first], weights.data() + group.end) > 0.5;
    };
    if (options.subsets == 0 || !can_outvote() ||
        (!options.keep_hypotheses && std::all_of(priors.groups.begin(), priors.groups.end(), supported)))
      return earlier;
  }
  Consensus consensus = best_hypothesis(posterior, observations, priors, options);
  const double score = reweigh(posterior, priors, consensus.weights, kLinearPose);
  Result result = earlier_score > score ? std::move(earlier) : geometry.result(posterior, consensus.weights);
  result.subset = consensus.subset;
  for (const std::vector<int>& subset : consensus.all_subsets) {
    std::vector<double> members(observations.size());
    for (const int i : subset) members[i] = 1;
    result.hypotheses.push_back(fit_gaussian(model, observations, members, options, start).points);
  }
  return result;
}

}  // namespace carshape::shape
