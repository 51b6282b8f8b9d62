#include "network/learner.hpp"

#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include "network/optimiser.hpp"
#include "threads.hpp"

namespace carshape {
namespace {

constexpr float kRate = 0.02F, kAdamRate = 0.005F;

/// For each channel, the finest step in which its weights fit bytes and are modest.
std::vector<float> finest_steps(const float* weights, int terms, int channels) {
  // Inputs reach 127, so weights of one sign may add up to 258, less a half for the rounding of each.
  constexpr float kStepsInSum = 258 - kModestRun;
  std::vector<float> steps(channels, 1e-12F), sums(channels), sizes(channels);
  for (int first = 0; first < terms; first += kPerWord * kModestRun) {
    for (const int half : {0, 2}) {
      for (int t = first + half; t < std::min(terms, first + kPerWord * kModestRun); t += kPerWord) {
        const float *a = weights + std::ptrdiff_t{t} * channels, *b = a + channels;
        for (int c = 0; c < channels; ++c) {
          sums[c] += a[c] + b[c];
          sizes[c] += std::abs(a[c]) + std::abs(b[c]);
          steps[c] = std::max(steps[c], std::max(std::abs(a[c]), std::abs(b[c])) * (1.0F / 127));
        }
      }
      for (int c = 0; c < channels; ++c) {
        const float larger_sum = (std::exchange(sizes[c], 0.0F) + std::abs(std::exchange(sums[c], 0.0F))) / 2;
        steps[c] = std::max(steps[c], larger_sum / kStepsInSum);
      }
    }
  }
  return steps;
}

/// `unit` is the value of the result's last bit.
void quantise(const float* weights, int terms, int channels, float unit, std::int8_t* bytes, float* scales) {
  std::vector<float> gains = finest_steps(weights, terms, channels);
  for (int c = 0; c < channels; ++c) {
    scales[c] = gains[c] / (1 << kHiddenBits) / unit;
    gains[c] = 1 / gains[c];
  }
  std::vector<std::uint32_t> words(channels);
  for (int i = 0; i < terms * channels; i += 4 * channels) {
    for (int c = 0; c < channels; ++c) {
      const auto byte = [&](int t) {
        return static_cast<int>(weights[i + t * channels + c] * gains[c] + 256.5F) & 255U;
      };
      words[c] = byte(0) | byte(1) << 8 | byte(2) << 16 | byte(3) << 24;
    }
    std::memcpy(bytes + i, words.data(), sizeof words[0] * channels);
  }
}

/// Both are a map for each variant, which is stretched to fit.
void inherit_bias(Buffer<float>& own, const MapLayout& map, const Buffer<float>& theirs, const MapLayout& their_map) {
  for (int cell = 0; cell < count(own) / map.channels; ++cell) {
    const int row = cell / map.columns * their_map.rows / map.rows,
              column = cell % map.columns * their_map.columns / map.columns;
    const int from = (row * their_map.columns + column) * map.channels, to = cell * map.channels;
    std::copy_n(&theirs[from], map.channels, &own[to]);
  }
}

}  // namespace

Learner::Learner(Network design, LessonSource source, int total_steps, int batch, std::uint64_t seed)
    : network_(std::move(design)),
      source_(std::move(source)),
      backward_(Plan(network_, network_.window)),
      total_steps_(total_steps),
      batch_(batch),
      seed_(seed),
      next_lessons_(batch) {
  const auto variants = static_cast<std::size_t>(network_.variants);
  for (const Plan::Step& step : plan().steps) {
    const std::size_t sets = step.layer.own_weights ? variants : 1;
    parameters_.push_back({Buffer<float>(sets * step.weight_count), Buffer<float>(variants * step.bias_count)});
    network_.parameters.push_back({Buffer<std::int8_t>(sets * step.weight_count),
                                   Buffer<std::int16_t>(variants * step.bias_count),
                                   Buffer<float>(sets * step.layer.channels), true});
  }
  momentum_ = second_moment_ = parameters_;
  shards_.assign(kShards, parameters_);
  Random random(seed);
  for (int i = 0; i < count(parameters_); ++i) {
    const Plan::Step& step = plan().steps[i];
    const int terms = step.weight_count / step.layer.channels;
    const double gain = i + 1 == count(parameters_) ? 0.01 : step.layer.skip >= 0 ? 0.5 : 1.5;
    for (float& weight : parameters_[i].weights) {
      weight = static_cast<float>(random.normal() * std::sqrt(gain / terms));
    }
    // Features are all positive; weights that sum to zero keep that offset out of the first layer.
    for (int c = 0; step.layer.input == 0 && c < step.layer.channels; ++c) {
      float mean = 0;
      for (int w = c; w < step.weight_count; w += step.layer.channels)
        mean += parameters_[i].weights[w] / static_cast<float>(terms);
      for (int w = c; w < step.weight_count; w += step.layer.channels) parameters_[i].weights[w] -= mean;
    }
    publish(i);
  }
}

void Learner::inherit(const Learner& parent) {
  require(network_.layers == parent.network_.layers && network_.variants == parent.network_.variants,
          "a network can inherit only from one of the same layers");
  for (int i = 0; i < count(parameters_); ++i) {
    const Tensors& theirs = parent.parameters_[i];
    if (network_.layers[i].placed_bias) {
      parameters_[i].weights = theirs.weights;
      inherit_bias(parameters_[i].bias, plan().maps[i + 1], theirs.bias, parent.plan().maps[i + 1]);
    } else {
      parameters_[i] = theirs;
    }
    publish(i);
  }
}

/// Rounds a layer's parameters for the next passes.
void Learner::publish(int layer) {
  const Tensors& real = parameters_[layer];
  FixedParameters& fixed = network_.parameters[layer];
  const int size = plan().steps[layer].weight_count, channels = network_.layers[layer].channels,
            terms = size / channels;
  const float unit = std::ldexp(1.0F, layer + 1 == count(parameters_) ? -kValueBits : -kHiddenBits);
  for (int first = 0; first < count(real.weights); first += size)
    quantise(&real.weights[first], terms, channels, unit, &fixed.weights[first], &fixed.scales[first / terms]);
  kernels().round_to_shorts(real.bias.data(), count(real.bias), 1 << kValueBits, fixed.bias.data());
  backward_.set_weights(layer, real.weights);
}

void Learner::update(int layer, float rate) {
  Tensors& gradient = shards_[0][layer];
  for (const auto member : {&Tensors::weights, &Tensors::bias}) {
    for (int s = 1; s < kShards; ++s) {
      Buffer<float>&sum = gradient.*member, &part = shards_[s][layer].*member;
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += std::exchange(part[i], 0.0F);
    }
  }
  Tensors& own = parameters_[layer];
  const float adam_rate = kAdamRate * rate;
  if (layer + 1 == count(parameters_) || network_.layers[layer].own_weights) {
    adam(own.weights, gradient.weights, momentum_[layer].weights, second_moment_[layer].weights, adam_rate);
  } else {
    muon(own.weights, gradient.weights, momentum_[layer].weights, network_.layers[layer].channels, kRate * rate);
  }
  adam(own.bias, gradient.bias, momentum_[layer].bias, second_moment_[layer].bias, adam_rate);
  for (float& bias : own.bias) bias = std::clamp(bias, -127.0F, 127.0F);  // to fit 16 bits
  std::fill(gradient.weights.begin(), gradient.weights.end(), 0.0F);
  std::fill(gradient.bias.begin(), gradient.bias.end(), 0.0F);
  publish(layer);
}

double Learner::advance(int steps, int threads) {
  std::array<double, kShards> losses{};
  steps = std::min(steps, total_steps_ - step_);
  Team team(threads, 2 * kShards);
  std::vector<Lesson> lessons(batch_);
  // Lessons do not depend on the weights, so threads that would wait for the others make the next step's.
  const auto run_and_prepare = [&](int items, const auto& work, int step, int first, int end) {
    team.run(items + end - first, [&](int i) {
      if (i < items) return work(i);
      Random random(seed_, static_cast<std::uint64_t>(step) * batch_ + first + i - items + 1);
      next_lessons_[first + i - items] = source_(random);
    });
  };
  if (step_ == 0) run_and_prepare(0, [](int) {}, 0, 0, batch_);
  for (const int end = step_ + steps; step_ < end; ++step_) {
    lessons.swap(next_lessons_);
    const auto learn = [&](int shard) {
      for (int i = shard; i < batch_; i += kShards) {
        const Output output = forward(plan(), network_.parameters, lessons[i].variant, lessons[i].input);
        losses[shard] += backward_.run(output, lessons[i].variant, lessons[i].loss, shards_[shard]);
      }
    };
    run_and_prepare(kShards, learn, step_ + 1, 0, batch_ * 3 / 4);
    const double left = 1 - static_cast<double>(step_) / total_steps_;
    const auto rate = static_cast<float>(std::min({(step_ + 1) / 20.0, 1.0, left / 0.8}));
    run_and_prepare(count(parameters_), [&](int layer) { update(layer, rate); }, step_ + 1, batch_ * 3 / 4, batch_);
  }
  return std::accumulate(losses.begin(), losses.end(), 0.0) / std::max(1, steps * batch_);
}

}  // namespace carshape
