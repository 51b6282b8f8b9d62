#include "shape/hypotheses.hpp"

#include <span>

#include "base/buffer.hpp"
#include "kernels/kernels.hpp"

namespace carshape::shape {
namespace {

/// Draws observations by their confidence, and never two for one place.
class Sampler {
 public:
  Sampler(const Posterior& posterior, const Observations& observations, const Priors& priors, std::uint64_t seed)
      : random_(seed), last_subset_(priors.groups.size(), -1) {
    double total = 1e-9;
    for (const Observation& seen : observations) total += seen.confidence;
    tickets_.reserve(9 * observations.size());
    for (int s = 0; s < count(priors.groups); ++s) {
      for (int i = priors.groups[s].first; i < priors.groups[s].end; ++i) {
        const Ticket ticket{i, s, posterior.first_row[i], posterior.first_row[i + 1]};
        if (ticket.end_row == ticket.first_row) continue;
        tickets_.insert(tickets_.end(),
                        1 + static_cast<int>(8 * count(observations) * observations[i].confidence / total), ticket);
      }
    }
  }

  /// Draws until there are `wanted` rows, or one more. Returns the numbers of members and of rows.
  std::pair<int, int> draw(int wanted, int* members, int* rows) {
    int size = 0, row_count = 0;
    for (int draws = 0; row_count < wanted && draws < 8 * wanted; ++draws) {
      const Ticket& ticket = tickets_[random_.below(count(tickets_))];
      if (std::exchange(last_subset_[ticket.group], subset_) == subset_) continue;
      members[size++] = ticket.observation;
      rows[row_count] = ticket.first_row;
      rows[row_count + 1] = ticket.first_row + 1;
      row_count += ticket.end_row - ticket.first_row;
    }
    ++subset_;
    return {size, row_count};
  }

 private:
  struct Ticket {
    int observation, group, first_row, end_row;
  };

  Random random_;
  std::vector<Ticket> tickets_;
  std::vector<int> last_subset_;  // of each group
  int subset_ = 0;
};

/// Some subsets, scored together by the other observations' residuals and their variances given the subset.
class Batch {
 public:
  static constexpr int kMostSubsets = 20;

  Batch(const Posterior& posterior, const Priors& priors, int wanted_rows)
      : posterior_(posterior),
        priors_(priors),
        wanted_rows_(wanted_rows),
        rows_(round_up(static_cast<int>(posterior.design.rows()), kSubsetRows)),
        capacity_(std::clamp(10000 / (most_pivots() + 2) / (rows_ + kLanes), 1, kMostSubsets)),  // for the L1 cache
        design_(Eigen::MatrixXf::Zero(rows_, posterior.design.cols())),
        table_(Eigen::MatrixX3f::Zero(rows_, 3)),
        slots_(rows_, -1),
        members_(static_cast<std::size_t>(capacity_) * most_pivots()),
        pivots_(members_.size()),
        row_scores_(capacity_ * (rows_ + (most_pivots() + 2UL) * (rows_ + kLanes))) {
    design_.topRows(posterior.design.rows()) = posterior.design.cast<float>();
    table_.col(0).head(posterior.design.rows()) = posterior.target.cast<float>();
    table_.col(1).head(posterior.design.rows()) = posterior.variance.cast<float>();
    table_.col(2) = design_.rowwise().squaredNorm();
    covariances_.reserve(static_cast<std::size_t>(rows_) * std::min(rows_, 64));
  }

  /// Draws up to `wanted` subsets, and returns their scores.
  std::span<const float> next(Sampler& sampler, int wanted) {
    const int size = std::min(wanted, capacity_);
    for (int s = 0, first = 0; s < size; ++s, first += most_pivots()) {
      std::tie(member_counts_[s], pivot_counts_[s]) = sampler.draw(wanted_rows_, &members_[first], &pivots_[first]);
      for (int p = 0; p < pivot_counts_[s]; ++p) find_covariances(pivots_[first + p]);
    }
    float* rest = &row_scores_[static_cast<std::size_t>(size) * rows_];
    kernels().score_subsets({covariances_.data(), slots_.data(), &table_(0, 0), &table_(0, 1), &table_(0, 2), rows_,
                             pivots_.data(), pivot_counts_.data(), size, most_pivots(), rest, row_scores_.data()});
    scores_.fill(0);
    for (const Rivals& group : priors_.groups) {
      std::array<float, kMostSubsets> best{};
      for (int i = group.first; i < group.end; ++i) {
        const Odds odds = odds_of(i);
        for (int s = 0; s < size; ++s) best[s] = std::max(best[s], odds(s));
      }
      for (int s = 0; s < kMostSubsets; ++s) scores_[s] += best[s];
    }
    for (int s = 0; s < size; ++s) {  // a member counts in full, even against the hypothesis
      for (const int i : members(s)) scores_[s] += std::min(0.0F, odds_of(i)(s));
    }
    return std::span(scores_).first(size);
  }

  std::span<const int> members(int s) const {
    return std::span(members_).subspan(static_cast<std::size_t>(s) * most_pivots(), member_counts_[s]);
  }

  /// Of each observation with a subset, whose own members are believed.
  void find_agreement(int s, std::vector<double>& agreement) const {
    for (int i = 0; i < count(agreement); ++i) agreement[i] = odds_of(i)(s) - priors_.log_odds[i];
    for (const int i : members(s)) agreement[i] = kAgrees;
  }

 private:
  /// The log odds that an observation is right, given a subset.
  struct Odds {
    float operator()(std::ptrdiff_t s) const {
      return base + (rows > 0 ? scores[s * pitch] : 0) + (rows > 1 ? scores[s * pitch + 1] : 0);
    }

    const float* scores;
    int pitch, rows;
    float base;
  };

  Odds odds_of(int i) const {
    const int first = posterior_.first_row[i], rows = posterior_.first_row[i + 1] - first;
    return {&row_scores_[first], rows_, rows, static_cast<float>(rows * posterior_.log_range + priors_.log_odds[i])};
  }

  int most_pivots() const { return wanted_rows_ + 1; }

  /// Subsets share their members, so each row's covariances are found once.
  void find_covariances(int pivot) {
    if (slots_[pivot] >= 0) return;
    slots_[pivot] = count(covariances_);
    covariances_.resize(covariances_.size() + rows_);
    Eigen::VectorXf::Map(&covariances_[slots_[pivot]], rows_).noalias() = design_ * design_.row(pivot).transpose();
  }

  const Posterior& posterior_;
  const Priors& priors_;
  int wanted_rows_, rows_, capacity_;
  Eigen::MatrixXf design_;
  Eigen::MatrixX3f table_;  // each row's target, noise and prior variance
  Buffer<float> covariances_;
  std::vector<int> slots_, members_, pivots_;
  std::array<int, kMostSubsets> member_counts_{}, pivot_counts_{};
  std::array<float, kMostSubsets> scores_{};
  Scratch<float> row_scores_;  // and after them the kernel's working memory
};

}  // namespace

Priors::Priors(const Observations& observations) : log_odds(observations.size()) {
  groups.reserve(observations.size());
  for (int i = 0; i < count(observations); ++i) {
    if (i == 0 || !are_rivals(observations[i - 1], observations[i])) groups.push_back({i, i});
    ++groups.back().end;
  }
  for (const Rivals& group : groups) {
    double none = 1;
    for (int i = group.first; i < group.end; ++i) none -= observations[i].confidence;
    for (int i = group.first; i < group.end; ++i)
      log_odds[i] = std::log((observations[i].confidence + 1e-9) / std::max(0.01, none));
  }
}

Priors::Priors(int observations, double confidence)
    : groups(observations), log_odds(observations, std::log(confidence / (1 - confidence))) {
  for (int i = 0; i < observations; ++i) groups[i] = {i, i + 1};
}

double Priors::weigh(std::vector<double>& values) const {
  double score = 0, product = 1;
  for (const Rivals& group : groups) {
    double total = 1;
    for (int i = group.first; i < group.end; ++i)
      total += values[i] = std::exp(std::min(values[i] + log_odds[i], 50.0));
    for (int i = group.first; i < group.end; ++i) values[i] /= total;
    product *= total;
    if (product > 1e250) score += std::log(std::exchange(product, 1));  // one logarithm serves many groups
  }
  return score + std::log(product);
}

double reweigh(Posterior& posterior, const Priors& priors, std::vector<double>& weights, double tolerance) {
  for (int round = 0;; ++round) {
    posterior.solve(weights, tolerance);
    std::vector<double> next = posterior.agreement(weights);
    const double score = priors.weigh(next);
    double change = 0;
    for (int i = 0; i < count(next); ++i) change = std::max(change, std::abs(next[i] - weights[i]));
    if (change < 0.15 || round == 3) return score;
    weights = std::move(next);
  }
}

Consensus best_hypothesis(const Posterior& posterior, const Observations& observations, const Priors& priors,
                          const Options& options) {
  Sampler sampler(posterior, observations, priors, options.seed);
  Batch batch(posterior, priors, 2 * std::min(options.subset_size > 0 ? options.subset_size : 3, count(observations)));
  Consensus best{std::vector<double>(observations.size()), {}, {}};
  float best_score = -HUGE_VALF;
  for (int left = options.subsets; left > 0;) {
    const std::span<const float> scores = batch.next(sampler, left);
    for (int s = 0; s < count(scores); ++s, --left) {
      const std::span<const int> members = batch.members(s);
      if (options.keep_hypotheses) best.all_subsets.emplace_back(members.begin(), members.end());
      if (!(scores[s] > best_score)) continue;
      best_score = scores[s];
      best.subset.assign(members.begin(), members.end());
      batch.find_agreement(s, best.weights);
    }
  }
  priors.weigh(best.weights);
  return best;
}

}  // namespace carshape::shape
