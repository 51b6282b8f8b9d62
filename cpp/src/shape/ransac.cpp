// RANSAC over partial shapes: generate, score, refine.
#include "buffer.hpp"
#include "kernels/kernels.hpp"
#include "shape/posterior.hpp"

namespace carshape::shape {
namespace {

constexpr double kLinearPose = 0.08;  // up to this change of scale or angle, the linearised pose is close enough

constexpr double kAgrees = 6;  // the log likelihood ratio of an observation that is taken on trust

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
      for (int i = site.first; i < site.end; ++i)
        total += values[i] = std::exp(std::min(values[i] + log_odds[i], 50.0));
      for (int i = site.first; i < site.end; ++i) values[i] /= total;
      score += std::log(total);
    }
    return score;
  }

  std::vector<Site> sites;
  std::vector<double> log_odds, totals;
};

/// Scores subsets by the other observations' residuals and their variances given the subset, without forming a shape.
class Scorer {
 public:
  Scorer(const Posterior& posterior, const Priors& priors, int most_rows)
      : posterior_(posterior),
        priors_(priors),
        design_(posterior.design.cast<float>()),
        rows_(round_up(static_cast<int>(design_.rows()), kLanes)),
        values_((most_rows + 7UL) * (rows_ + 3)),
        slots_(rows_, -1) {
    auto table = Eigen::MatrixXf::Map(values_.data(), rows_, 3).topRows(design_.rows());
    table << posterior.target.cast<float>(), posterior.variance.cast<float>(), design_.rowwise().squaredNorm();
    covariances_.reserve(static_cast<std::size_t>(rows_) * std::min(rows_, 64));
  }

  /// Fills in each observation's agreement, and returns the hypothesis's score.
  double score(const std::vector<int>& subset, const std::vector<int>& pivots, std::vector<double>& agreement) {
    for (const int pivot : pivots) {  // subsets share their members, so each row's covariances are found once
      if (slots_[pivot] >= 0) continue;
      slots_[pivot] = count(covariances_);
      covariances_.resize(covariances_.size() + rows_);
      Eigen::VectorXf::Map(&covariances_[slots_[pivot]], design_.rows()).noalias() =
          design_ * design_.row(pivot).transpose();
    }
    const auto column = [&](std::size_t n) { return &values_[n * rows_]; };
    float* scores = column(3);
    kernels().score_subset({covariances_.data(), slots_.data(), column(0), column(1), column(2), rows_, pivots.data(),
                            count(pivots), column(4), scores});
    double total = 0;
    for (const Site& site : priors_.sites) {
      double best = 0;
      for (int i = site.first; i < site.end; ++i) {
        const int first = posterior_.first_row[i], rows = posterior_.first_row[i + 1] - first;
        agreement[i] =
            rows * posterior_.log_range + (rows > 0 ? scores[first] : 0) + (rows > 1 ? scores[first + 1] : 0);
        best = std::max(best, agreement[i] + priors_.log_odds[i]);
      }
      total += best;
    }
    for (const int i : subset) {  // a member counts in full, even against the hypothesis, and is then believed
      total += std::min(0.0, agreement[i] + priors_.log_odds[i]);
      agreement[i] = kAgrees;
    }
    return total;
  }

 private:
  const Posterior& posterior_;
  const Priors& priors_;
  Eigen::MatrixXf design_;
  int rows_;
  Buffer<float> values_, covariances_;
  std::vector<int> slots_;
};

struct Consensus {
  std::vector<double> weights;
  std::vector<int> subset;
  std::vector<std::vector<int>> all_subsets;
};

Consensus best_hypothesis(const Posterior& posterior, const Observations& observations, const Priors& priors,
                          const Options& options) {
  const int wanted_rows = 2 * std::min(options.subset_size > 0 ? options.subset_size : 3, count(observations));
  Scorer scorer(posterior, priors, wanted_rows);
  Random random(options.seed);
  Consensus best{std::vector<double>(observations.size()), {}, {}};
  std::vector<double> agreement(observations.size());
  std::vector<int> subset, pivots, tickets;  // drawing a ticket draws an observation by its confidence
  tickets.reserve(9 * observations.size());
  for (int i = 0; i < count(observations); ++i) {
    tickets.insert(tickets.end(),
                   1 + static_cast<int>(8 * count(observations) * observations[i].confidence / priors.totals.back()),
                   i);
  }
  double best_score = -HUGE_VAL;
  for (int n = 0; n < options.subsets; ++n, subset.clear(), pivots.clear()) {
    for (int draws = 0; count(pivots) < wanted_rows && draws < 8 * wanted_rows; ++draws) {
      const int drawn = tickets[random.below(count(tickets))];
      if (std::any_of(subset.begin(), subset.end(),
                      [&](int i) { return are_rivals(observations[i], observations[drawn]); }))
        continue;
      subset.push_back(drawn);
      for (int row = posterior.first_row[drawn]; row < posterior.first_row[drawn + 1]; ++row) pivots.push_back(row);
    }
    const double score = pivots.empty() ? kNaN : scorer.score(subset, pivots, agreement);
    if (options.keep_hypotheses) best.all_subsets.push_back(subset);
    if (!(score > best_score)) continue;
    best_score = score;
    best.subset = subset;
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

Result fit_ransac(const Model& model, const Observations& observations, const Options& options, const State& start,
                  bool start_is_close) {
  const Priors priors(observations);
  std::vector<double> weights(observations.size(), kAgrees);
  priors.weigh(weights);
  Posterior posterior(model, observations, options, start);
  if (posterior.design.rows() <= 4)
    return fit_gaussian(model, observations, weights, options, start);  // nothing to outvote

  Result earlier;
  double earlier_score = -HUGE_VAL;
  if (start_is_close || options.subsets == 0) {
    earlier_score = refine(posterior, priors, weights);
    earlier = posterior.result(weights);
    const auto supported = [&](const Site& site) {
      return *std::max_element(&weights[site.first], weights.data() + site.end) > 0.5;
    };
    if (options.subsets == 0 ||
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
