// RANSAC over partial shapes: generate, score, refine.
#include "shape/posterior.hpp"

namespace carshape::shape {
namespace {

constexpr double kLinearPose = 0.08;  // up to this change of scale or angle, the linearised pose is close enough

/// Rival candidates for one place are observations [first, end).
struct Site {
  int first, end;
};

struct Priors {
  explicit Priors(const Observations& observations) : log_odds(observations.size()) {
    sites.reserve(observations.size());
    for (int i = 0; i < count(observations); ++i) {
      if (i == 0 || !are_rivals(observations[i - 1], observations[i])) sites.push_back({i, i});
      ++sites.back().end;
      totals.push_back((i > 0 ? totals.back() : 0) + observations[i].confidence + 1e-9);
    }
    for (const Site& site : sites) {
      const double none = std::max(0.01, 1 - totals[site.end - 1] + (site.first > 0 ? totals[site.first - 1] : 0));
      for (int i = site.first; i < site.end; ++i) log_odds[i] = std::log((observations[i].confidence + 1e-9) / none);
    }
  }

  /// Turns each observation's agreement into its chance of being right, and returns the log likelihood ratio.
  double weigh(std::vector<double>& values) const {
    double score = 0;
    for (const Site& site : sites) {
      double total = 1;
      for (int i = site.first; i < site.end; ++i) total += values[i] = std::exp(std::min(values[i] + log_odds[i], 50.0));
      for (int i = site.first; i < site.end; ++i) values[i] /= total;
      score += std::log(total);
    }
    return score;
  }

  std::vector<Site> sites;
  std::vector<double> log_odds, totals;
};

/// Conditions every row on a few chosen ones by steps of a Cholesky factorisation of the rows' covariance. That gives
/// each other observation's residual, and its variance given the subset, without ever forming the shape.
class Hypothesis {
 public:
  Hypothesis(const Posterior& posterior, int most_rows)
      : posterior_(posterior), rows_(static_cast<int>(posterior.design.rows())), padded_(round_up(rows_, 4)),
        design_(Eigen::MatrixXf::Zero(padded_, posterior.design.cols())), gram_(padded_, rows_), known_(rows_),
        factor_(padded_, most_rows + 1), target_(Eigen::ArrayXf::Zero(padded_)), noise_(Eigen::ArrayXf::Ones(padded_)) {
    design_.topRows(rows_) = posterior.design.cast<float>();
    target_.head(rows_) = posterior.target.cast<float>();
    noise_.head(rows_) = posterior.variance.cast<float>();
    prior_doubt_ = design_.rowwise().squaredNorm();
  }

  void clear() {
    residual_ = target_;
    doubt_ = prior_doubt_;
    used = 0;
    subset.clear();
    gains_.clear();
  }

  void include(int observation) {
    float gain = 0, volume = 1;
    for (int row = posterior_.first_row[observation]; row < posterior_.first_row[observation + 1]; ++row, ++used) {
      if (known_[row] == 0) gram_.col(row).noalias() = design_ * design_.row(row).transpose();
      known_[row] = 1;
      const float spread = std::max(doubt_[row], 0.0F) + noise_[row], scale = 1 / std::sqrt(spread), step = residual_[row] * scale;
      for (int first = 0; first < padded_; first += 4) {
        Eigen::Array4f column = gram_.col(row).segment<4>(first);
        for (int j = 0; j < used; ++j) column -= factor_(row, j) * factor_.col(j).segment<4>(first).array();
        column *= scale;
        factor_.col(used).segment<4>(first) = column;
        residual_.segment<4>(first) -= step * column;
        doubt_.segment<4>(first) -= column.square();
      }
      gain += static_cast<float>(posterior_.log_range) - step * step / 2;
      volume *= spread;
    }
    subset.push_back(observation);
    gains_.push_back(gain - std::log(volume) / 2);
  }

  /// Fills in each observation's agreement, and returns the hypothesis's score.
  double score(const Priors& priors, std::vector<double>& agreement) {
    doubt_ = doubt_.max(0.0F) + noise_;
    residual_ = static_cast<float>(posterior_.log_range) - (residual_.square() / doubt_ + doubt_.log()) / 2;
    double total = 0;
    for (const Site& site : priors.sites) {
      double best = 0;
      for (int i = site.first; i < site.end; ++i) {
        double sum = 0;
        for (int row = posterior_.first_row[i]; row < posterior_.first_row[i + 1]; ++row) sum += residual_[row];
        agreement[i] = sum;
        best = std::max(best, sum + priors.log_odds[i]);
      }
      total += best;
    }
    for (int s = 0; s < count(subset); ++s) {  // a member is judged on what the earlier members foretold of it
      const double odds = priors.log_odds[subset[s]];
      total += gains_[s] + odds - std::max(0.0, agreement[subset[s]] + odds);
    }
    return total;
  }

  int used = 0;
  std::vector<int> subset;

 private:
  const Posterior& posterior_;
  int rows_, padded_;
  Eigen::MatrixXf design_, gram_;
  std::vector<std::uint8_t> known_;
  Eigen::MatrixXf factor_;
  Eigen::ArrayXf target_, noise_, prior_doubt_, residual_, doubt_;
  std::vector<float> gains_;
};

struct Consensus {
  std::vector<double> weights;
  std::vector<int> subset;
  std::vector<std::vector<int>> all_subsets;
};

Consensus best_hypothesis(const Posterior& posterior, const Observations& observations, const Priors& priors, const Options& options) {
  const int wanted_rows = 2 * std::min(options.subset_size > 0 ? options.subset_size : 3, count(observations));
  Hypothesis hypothesis(posterior, wanted_rows);
  Random random(options.seed);
  Consensus best{std::vector<double>(observations.size()), {}, {}};
  std::vector<double> agreement(observations.size());
  double best_score = -INFINITY;
  for (int n = 0; n < options.subsets; ++n) {
    hypothesis.clear();
    for (int draws = 0; hypothesis.used < wanted_rows && draws < 8 * wanted_rows;) {
      const int drawn = random.below(count(observations));
      const double keep = random.uniform();  // by confidence; a rejection is cheaper than a search of the totals
      const bool taken = std::any_of(hypothesis.subset.begin(), hypothesis.subset.end(), [&](int i) { return are_rivals(observations[i], observations[drawn]); });
      if (keep * 3 * priors.totals.back() > (observations[drawn].confidence + 1e-9) * count(observations) * 2.5) continue;
      ++draws;
      if (!taken) hypothesis.include(drawn);
    }
    const double score = hypothesis.score(priors, agreement);
    if (options.keep_hypotheses) best.all_subsets.push_back(hypothesis.subset);
    if (!(score > best_score)) continue;
    best_score = score;
    best.subset = hypothesis.subset;
    best.weights.swap(agreement);
  }
  priors.weigh(best.weights);
  return best;
}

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

Result fit_ransac(const Model& model, const Observations& observations, const Options& options, const State& start, bool start_is_close) {
  const Priors priors(observations);
  std::vector<double> weights(observations.size(), 4);  // as if each agreed well
  priors.weigh(weights);
  Posterior posterior(model, observations, options, start);
  if (posterior.design.rows() <= 4) return fit_gaussian(model, observations, weights, options, start);  // nothing to outvote

  Result earlier;
  double earlier_score = -INFINITY;
  if (start_is_close || options.subsets == 0) {
    earlier_score = refine(posterior, priors, weights);
    earlier = posterior.result(weights);
    const auto supported = [&](const Site& site) { return *std::max_element(&weights[site.first], weights.data() + site.end) > 0.5; };
    if (options.subsets == 0 || (!options.keep_hypotheses && std::all_of(priors.sites.begin(), priors.sites.end(), supported))) return earlier;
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
