// Learning what each edge's histogram looks like, and labelling a scene's segments (section 3.2).
#include <Eigen/Cholesky>
#include <numeric>

#include "base/buffer.hpp"
#include "edges/histogram.hpp"
#include "kernels/kernels.hpp"

namespace carshape::pgh {
namespace {

using Floats = Eigen::Map<Eigen::ArrayXf>;

/// The square root of the histogram scaled to sum to 1: a unit vector, or zero.
void take_root(Floats histogram) { histogram = (histogram * (1 / (histogram.sum() + 1e-20F))).sqrt(); }

/// The share of the edge that the segment lies along, negative if it runs the other way.
double match(const Segment& edge, const Segment& segment, double tolerance) {
  const Point along = direction(edge);
  const double agreement = dot(along, direction(segment));
  const auto [first, last] = std::minmax({dot(along, segment.from - edge.from), dot(along, segment.to - edge.from)});
  const double low = std::max(first, 0.0), high = std::min(last, length(edge));
  if (std::abs(agreement) < 0.75 || high - low < 0.4 * (last - first)) return 0;
  const Point centre = edge.from + (low + high) / 2 * along;
  const double apart = std::abs(cross(direction(segment), centre - segment.from));
  return apart <= tolerance ? std::copysign((high - low) / length(edge), agreement) : 0;
}

void blur(Floats histogram, const Binning& binning) {
  const int row = binning.along_bins * binning.distance_bins, size = binning.size();
  const Eigen::ArrayXf sharp = histogram;
  for (int i = 0; i < size; ++i) {
    const int d = i % binning.distance_bins;
    histogram[i] = 0;
    for (const int a : {-1, 0, 1}) {
      for (const int b : {-1, 0, 1}) {
        const int source = (i + a * row + size) % size + std::clamp(d + b, 0, binning.distance_bins - 1) - d;
        histogram[i] += sharp[source] * (a == 0 ? 2.0F : 1.0F) * (b == 0 ? 2.0F : 1.0F);
      }
    }
  }
}

/// The mean and scatter of all segments' root histograms, in both directions.
class Background {
 public:
  explicit Background(const Binning& binning)
      : size_(binning.size()),
        padded_(round_up(size_, kLanes)),
        reversed_(reversal(binning)),
        sum_(Eigen::VectorXd::Zero(size_)),
        scatter_(Eigen::MatrixXf::Zero(padded_, size_)) {}

  void add(const Floats& root) {
    pending_.insert(pending_.end(), root.begin(), root.end());
    pending_.resize(pending_.size() + padded_ - size_);
    sum_ += root.matrix().cast<double>();
    if (++samples_ % 128 == 0) flush();
  }

  /// Weights and biases that give the background zero mean and unit variance.
  void discriminate(Eigen::Ref<Eigen::MatrixXf> means, std::vector<float>& bias) {
    flush();
    const double share = 0.5 / std::max(1.0, static_cast<double>(samples_));
    const Eigen::VectorXd mean = share * (sum_ + sum_(reversed_));
    const Eigen::MatrixXd scatter = scatter_.topRows(size_).cast<double>();
    const Eigen::MatrixXd covariance = share * (scatter + scatter(reversed_, reversed_)) - mean * mean.transpose();
    Eigen::MatrixXd regularised = covariance;
    regularised.diagonal().array() += 0.15 * covariance.trace() / size_ + 1e-6;
    const Eigen::MatrixXd weights = regularised.llt().solve(means.cast<double>().colwise() - mean);
    for (int e = 0; e < count(bias); ++e) {
      const double scale =
          means.col(e).isZero() ? 0 : 1 / std::sqrt(std::abs(weights.col(e).dot(covariance * weights.col(e))) + 1e-6);
      means.col(e) = (scale * weights.col(e)).cast<float>();
      bias[e] = static_cast<float>(-scale * weights.col(e).dot(mean));
    }
  }

 private:
  void flush() {
    const int rows = count(pending_) / padded_;
    kernels().multiply_floats({pending_.data(), multiples(size_, 1).data(), multiples(rows, padded_).data(), size_,
                               rows, pending_.data(), padded_},
                              {scatter_.data(), true});
    pending_.clear();
  }

  int size_, padded_;
  std::int64_t samples_ = 0;
  std::vector<int> reversed_;
  Eigen::VectorXd sum_;
  Eigen::MatrixXf scatter_;
  Buffer<float> pending_;
};

}  // namespace

Wire learn(const std::vector<Edge>& edges, const std::vector<Segments>& scenes, const std::vector<Points>& shapes,
           const Binning& binning, Labels labels, double tolerance) {
  require(!scenes.empty() && scenes.size() == shapes.size(),
          "there must be one shape for each scene, and at least one");
  check(binning);
  const bool discriminant = labels == Labels::kDiscriminant;
  require(!discriminant || binning.size() <= 4096, "a discriminant takes at most 4096 bins");
  const int size = binning.size();
  Wire wire{edges,
            binning,
            std::vector<float>(edges.size() * size),
            std::vector<float>(edges.size()),
            std::vector<float>(edges.size()),
            labels};
  Eigen::Map<Eigen::MatrixXf> sums(wire.weights.data(), size, count(edges));
  const std::vector<int> reversed = reversal(binning);
  Background background(discriminant ? binning : Binning{1, 1, 1});
  std::vector<float> totals(edges.size());
  for (int n = 0; n < count(scenes); ++n) {
    check(wire, count(shapes[n]));
    std::vector<float> covered(edges.size());
    for_each_histogram(scenes[n], binning, [&](int i, std::span<float> values) {
      const Floats histogram(values.data(), size);
      if (discriminant) take_root(histogram);
      if (discriminant) background.add(histogram);
      for (int e = 0; e < count(edges); ++e) {
        const Segment edge{shapes[n][edges[e].from], shapes[n][edges[e].to]};
        const double share = is_finite(edge.from + edge.to) ? match(edge, scenes[n][i], tolerance) : 0;
        if (share == 0 || (labels == Labels::kBlurred && totals[e] > 0)) continue;
        const auto weight = static_cast<float>(discriminant ? std::abs(share) : length(scenes[n][i]));
        sums.col(e).array() += weight * (share > 0 ? Eigen::ArrayXf(histogram) : histogram(reversed).eval());
        covered[e] += static_cast<float>(std::abs(share));
      }
    });
    for (int e = 0; e < count(edges); ++e) {
      totals[e] += covered[e];
      wire.presence[e] += std::min(covered[e], 1.0F) / static_cast<float>(scenes.size());
    }
  }
  for (int e = 0; e < count(edges); ++e) {
    const Floats column(sums.col(e).data(), size);
    if (labels == Labels::kBlurred) blur(column, binning);
    if (discriminant) {
      sums.col(e) /= totals[e] + 1e-20F;
    } else {
      take_root(column);
    }
  }
  if (discriminant) background.discriminate(sums, wire.bias);
  return wire;
}

std::vector<float> label(const Wire& wire, const Segments& segments) {
  check_segments(segments);
  // Root histograms are unit vectors. With the weights scaled to be no longer, the product fits 32-bit integers, which
  // are twice as fast as floats and the same on every CPU.
  constexpr float kUnit = 16384;
  const int size = wire.binning.size(), padded = round_up(size, kLanes), edges = count(wire.edges),
            width = round_up(2 * edges, kLanes);
  std::vector<float> labels(segments.size() * 2 * edges);
  if (labels.empty()) return labels;
  const Eigen::Map<const Eigen::MatrixXf> real(wire.weights.data(), size, edges);
  const float longest = real.colwise().norm().maxCoeff() + 1e-20F;
  const std::vector<int> reversed = reversal(wire.binning);
  const Eigen::Matrix<std::int16_t, Eigen::Dynamic, Eigen::Dynamic> fixed =
      (kUnit / longest * real).cast<std::int16_t>();
  Buffer<std::int16_t> weights(static_cast<std::size_t>(padded) * width);
  for (int bin = 0; bin < size; ++bin) {
    std::int16_t* row = &weights[bin / 2 * 2 * width + bin % 2];
    for (Eigen::Index e = 0; e < edges; ++e) {
      row[4 * e] = fixed(bin, e);
      row[4 * e + 2] = fixed(reversed[bin], e);
    }
  }
  constexpr int kBatch = 24;
  const std::vector<int> rows = multiples(kBatch, padded / 2), terms = multiples(padded / 2, 1);
  Buffer<std::int16_t> roots(static_cast<std::size_t>(kBatch) * padded);
  Buffer<std::int32_t> sums(static_cast<std::size_t>(kBatch) * width);
  std::vector<std::size_t> batch;
  const auto flush = [&] {
    kernels().multiply_shorts(
        {roots.data(), rows.data(), terms.data(), count(batch), count(terms), weights.data(), width}, {sums.data()});
    for (int r = 0; r < count(batch); ++r) {
      for (int c = 0; c < 2 * edges; ++c) {
        labels[batch[r] * 2 * edges + c] =
            static_cast<float>(sums[r * width + c]) * (longest / (kUnit * kUnit)) + wire.bias[c / 2];
      }
    }
    batch.clear();
  };
  for_each_histogram(segments, wire.binning, [&](int i, std::span<float> histogram) {
    kernels().unit_roots(histogram.data(), padded, kUnit, &roots[batch.size() * padded]);
    batch.push_back(i);
    if (count(batch) == kBatch) flush();
  });
  flush();
  return labels;
}

void check(const Wire& wire, int landmarks) {
  check(wire.binning);
  require(count(wire.edges) <= 4000 && wire.weights.size() == wire.edges.size() * wire.binning.size() &&
              wire.bias.size() == wire.edges.size() && wire.presence.size() == wire.edges.size() &&
              wire.labels <= Labels::kDiscriminant,
          "a wire frame has a bad size");
  require(
      std::all_of(wire.presence.begin(), wire.presence.end(), [](float share) { return share >= 0 && share < 1.01F; }),
      "a wire frame holds impossible values");
  require(std::all_of(wire.edges.begin(), wire.edges.end(),
                      [&](Edge e) { return std::min(e.from, e.to) >= 0 && std::max(e.from, e.to) < landmarks; }),
          "edges must join landmarks that exist, counted from 0");
}

}  // namespace carshape::pgh
