#include <numeric>

#include "base/support.hpp"
#include "base/threads.hpp"
#include "carshape/forest.hpp"

namespace carshape::forest {
namespace {

constexpr int kJudges = 400;  // samples that a node's candidate tests are compared on

/// `Add(sample, sums)` adds a sample's target to `sums`. On one-hot targets, lower variance is lower Gini impurity.
template <class Add>
class TreeGrower {
 public:
  TreeGrower(Forest& forest, int tree, const std::uint8_t* descriptors, const Add& add, const Options& options)
      : forest_(forest),
        first_(static_cast<std::size_t>(tree) << forest.depth),
        descriptors_(descriptors),
        add_(add),
        options_(options),
        random_(options.seed, tree),
        side_(forest.outputs),
        whole_(forest.outputs) {}

  void grow(const std::vector<double>& weight_totals) {
    std::vector<int> samples(options_.samples);
    for (int& sample : samples) sample = random_.weighted(weight_totals);
    split(1, samples, {});
  }

 private:
  int difference(int sample, const Test& test) const {
    const std::uint8_t* d = descriptors_ + static_cast<std::size_t>(sample) * forest_.features;
    return d[test.first] - d[test.second];
  }

  Test choose(std::span<const int> samples) {
    samples = samples.first(std::min(count(samples), kJudges));
    std::fill(whole_.begin(), whole_.end(), 0.0F);
    for (const int sample : samples) add_(sample, whole_.data());
    Test best;
    double best_gain = -1;
    // A test that sends every sample one way does not count as a candidate.
    for (int tried = 0, left = options_.candidates; left > 0 && tried < options_.candidates + 20; ++tried) {
      Test test{static_cast<std::uint16_t>(random_.below(forest_.features)),
                static_cast<std::uint16_t>(random_.below(forest_.features)), 0};
      if (options_.thresholds)
        test.threshold = static_cast<std::int16_t>(difference(samples[random_.below(count(samples))], test));
      passed_.resize(samples.size());
      int passed = 0;
      for (const int sample : samples) {
        passed_[passed] = sample;
        passed += difference(sample, test) < test.threshold ? 1 : 0;
      }
      if (passed == 0 || passed == count(samples)) continue;
      --left;
      std::fill(side_.begin(), side_.end(), 0.0F);
      for (int i = 0; i < passed; ++i) add_(passed_[i], side_.data());
      double gain = 0;
      for (int o = 0; o < forest_.outputs; ++o)
        gain += square(side_[o]) / passed + square(whole_[o] - side_[o]) / (count(samples) - passed);
      if (gain > best_gain) std::tie(best_gain, best) = std::pair(gain, test);
    }
    return best;
  }

  void split(std::size_t node, std::span<int> samples, const std::vector<float>& parent) {
    std::vector<float> mean = parent;
    if (!samples.empty()) {
      const auto prior = static_cast<float>(parent.empty() ? 0 : options_.smoothing);
      mean.resize(forest_.outputs);
      for (float& value : mean) value *= prior;
      for (const int sample : samples) add_(sample, mean.data());
      for (float& value : mean) value /= static_cast<float>(samples.size()) + prior;
    }
    const std::size_t leaves = std::size_t{1} << forest_.depth;
    if (node >= leaves) {
      std::transform(mean.begin(), mean.end(), &forest_.leaves[(first_ + node - leaves) * forest_.outputs],
                     [](float value) { return static_cast<std::uint8_t>(std::lround(255 * value)); });
      return;
    }
    const Test test = forest_.tests[first_ + node] = samples.size() > 1 ? choose(samples) : Test{};
    const auto failed = std::stable_partition(samples.begin(), samples.end(),
                                              [&](int s) { return difference(s, test) >= test.threshold; }) -
                        samples.begin();
    const bool divided = failed > 0 && failed < count(samples);
    split(2 * node, divided ? samples.first(failed) : std::span<int>(), mean);
    split(2 * node + 1, divided ? samples.subspan(failed) : std::span<int>(), mean);
  }

  Forest& forest_;
  std::size_t first_;
  const std::uint8_t* descriptors_;
  const Add& add_;
  const Options& options_;
  Random random_;
  std::vector<float> side_, whole_;
  std::vector<int> passed_;
};

std::size_t sample_count(std::span<const std::uint8_t> descriptors, int features) {
  require(features >= 2 && features <= kMaxFeatures, "descriptors must have from 2 to 65536 values each");
  require(!descriptors.empty() && descriptors.size() % features == 0,
          "descriptors must hold at least one whole sample");
  return descriptors.size() / features;
}

template <class Add>
Forest grow_all(const std::uint8_t* descriptors, int features, int outputs, std::vector<double> weights, const Add& add,
                const Options& options) {
  require(options.depth >= 1 && options.depth <= kMaxDepth, "depth must be from 1 to 16");
  require(options.trees > 0 && options.samples > 0 && options.candidates > 0 && options.smoothing >= 0,
          "trees, samples and candidates must be positive");
  require(std::ldexp(options.trees, options.depth) * (outputs + 6.0) < 2e9,
          "the forest would be larger than the limit of 2 GB");
  const std::size_t nodes = static_cast<std::size_t>(options.trees) << options.depth;
  Forest forest{features,
                outputs,
                options.trees,
                options.depth,
                std::vector<Test>(nodes),
                std::vector<std::uint8_t>(nodes * outputs)};
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  parallel_for(options.trees, options.threads,
               [&](int tree) { TreeGrower(forest, tree, descriptors, add, options).grow(weights); });
  return forest;
}

}  // namespace

Forest grow(std::span<const std::uint8_t> descriptors, int features, std::span<const float> targets,
            const Options& options) {
  const std::size_t samples = sample_count(descriptors, features), outputs = targets.size() / samples;
  require(outputs > 0 && targets.size() % samples == 0, "targets must have one row for each descriptor");
  require(std::all_of(targets.begin(), targets.end(), [](float t) { return t >= 0 && t <= 1; }),
          "targets must be from 0 to 1");
  const auto add = [&](int sample, float* sums) {
    for (std::size_t o = 0; o < outputs; ++o) sums[o] += targets[sample * outputs + o];
  };
  return grow_all(descriptors.data(), features, static_cast<int>(outputs), std::vector<double>(samples, 1), add,
                  options);
}

Forest grow_classifier(std::span<const std::uint8_t> descriptors, int features, std::span<const int> labels,
                       int classes, bool balanced, const Options& options) {
  require(labels.size() == sample_count(descriptors, features), "labels must have one entry for each descriptor");
  require(std::all_of(labels.begin(), labels.end(), [&](int label) { return label >= 0 && label < classes; }),
          "labels must be class numbers, from 0");
  const auto negatives = static_cast<double>(std::count(labels.begin(), labels.end(), 0));
  std::vector<double> weights;
  for (const int label : labels)
    weights.push_back(!balanced ? 1 : 1 / (label == 0 ? negatives : count(labels) - negatives));
  return grow_all(
      descriptors.data(), features, classes, weights, [&](int sample, float* sums) { ++sums[labels[sample]]; },
      options);
}

}  // namespace carshape::forest
