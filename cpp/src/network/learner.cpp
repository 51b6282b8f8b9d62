#include "network/learner.hpp"

#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include "network/optimiser.hpp"

namespace carshape {
namespace {

constexpr float kRate = 0.02F, kAdamRate = 0.005F;

// The largest rounded gradient. Times a hidden value, it can be summed over kMostCells in 32 bits.
constexpr int kLargestGradient = 8191, kMostCells = 2048;

/// Each channel's largest weight becomes 127. `unit` is the value of the result's last bit.
void quantise(const float* weights, int terms, int channels, float unit, std::int8_t* bytes, float* scales) {
  std::vector<float> gains(channels, 1e-10F);
  for (int i = 0; i < terms * channels; i += channels) {
    for (int c = 0; c < channels; ++c) gains[c] = std::max(gains[c], std::abs(weights[i + c]));
  }
  for (int c = 0; c < channels; ++c) {
    scales[c] = gains[c] / 127 / (1 << kHiddenBits) / unit;
    gains[c] = 127 / gains[c];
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

/// 0, 1, 2, ...
const int* ramp() {
  static const std::vector<int> values = multiples(kMaxChannels, 1);
  return values.data();
}

/// Adds input x gradient to a layer's weight gradient. Each word pairs a cell of the upper rows with one of the lower.
void add_weight_gradient(const Plan& plan, int layer, const std::int8_t* hidden, std::int16_t* gradient, float unit,
                         float* sum) {
  thread_local Buffer<std::int8_t> lower_space;
  thread_local Buffer<std::uint32_t> input_space, gradient_space;
  const Plan::Step& step = plan.steps[layer];
  const MapLayout &in = plan.maps[step.layer.input], &out = plan.maps[layer + 1];
  const int pairs = (out.rows + 1) / 2 * out.columns, half = pairs * out.channels;
  std::fill(gradient + std::ptrdiff_t{out.cells()} * out.channels, gradient + 2L * half, 0);
  kernels().pair_shorts(gradient, gradient + half, half, room(gradient_space, half));
  const int first = step.rows[0], length = step.rows[pairs - 1] + step.terms.back() + 1 - first;
  const int lower = out.rows > 1 ? step.rows[pairs] : first, known = std::min(length, in.end() - lower);
  std::copy_n(hidden + lower, known, room(lower_space, length + kLanes));
  kernels().pair_bytes(hidden + first, lower_space.data(), length, room(input_space, first + length + kLanes) + first);
  kernels().multiply_shorts({input_space.data(), step.terms.data(), step.rows.data(), count(step.terms), pairs,
                             gradient_space.data(), out.channels, sum, true, unit / (1 << kHiddenBits)});
}

/// Adds gradient x weights to the flow into a layer's input.
void add_input_gradient(const Plan::Step& step, const std::int16_t* gradient, const std::uint32_t* transposed,
                        float unit, float* flow) {
  constexpr int kStrip = 24;  // rows spread back at a time, so that they stay in the first cache
  thread_local Buffer<float> spread_space;
  const int cells = count(step.rows), terms = count(step.terms), words = step.layer.channels / 2;
  float* spread = room(spread_space, static_cast<std::size_t>(kStrip) * terms);
  std::array<int, kStrip> rows{};
  for (int i = 0; i < kStrip; ++i) rows[i] = i * words;
  for (int first = 0; first < cells; first += kStrip) {
    const int strip = std::min(kStrip, cells - first);
    kernels().multiply_shorts(
        {gradient + 2L * first * words, rows.data(), ramp(), strip, words, transposed, terms, spread, false, unit});
    kernels().scatter_add(spread, &step.rows[first], strip, step.terms.data(), terms, flow);
  }
}

}  // namespace

Learner::Learner(Network design, LessonSource source, int total_steps, int batch, std::uint64_t seed)
    : network_(std::move(design)),
      source_(std::move(source)),
      forwards_(network_, network_.window),
      backwards_(network_, network_.window, 1),
      total_steps_(total_steps),
      batch_(batch),
      seed_(seed) {
  const auto variants = static_cast<std::size_t>(network_.variants);
  for (const Plan::Step& step : backwards_.steps) {
    require(count(step.rows) <= kMostCells, "a network's window is too large to train");
    const std::size_t sets = step.layer.own_weights ? variants : 1;
    parameters_.push_back({Buffer<float>(sets * step.weight_count), Buffer<float>(variants * step.bias_count)});
    network_.parameters.push_back({Buffer<std::int8_t>(sets * step.weight_count),
                                   Buffer<std::int16_t>(variants * step.bias_count),
                                   Buffer<float>(sets * step.layer.channels)});
  }
  momentum_ = second_moment_ = parameters_;
  shards_.assign(kShards, parameters_);
  transposed_.resize(parameters_.size());
  Random random(seed);
  for (int i = 0; i < count(parameters_); ++i) {
    const Plan::Step& step = backwards_.steps[i];
    const double gain = i + 1 == count(parameters_) ? 0.01 : step.layer.skip >= 0 ? 0.5 : 1.5;
    for (float& weight : parameters_[i].weights) {
      weight = static_cast<float>(random.normal() * std::sqrt(gain / count(step.terms)));
    }
    // Features are all positive; weights that sum to zero keep that offset out of the first layer.
    for (int c = 0; step.layer.input == 0 && c < step.layer.channels; ++c) {
      float mean = 0;
      for (int w = c; w < step.weight_count; w += step.layer.channels)
        mean += parameters_[i].weights[w] / static_cast<float>(step.terms.size());
      for (int w = c; w < step.weight_count; w += step.layer.channels) parameters_[i].weights[w] -= mean;
    }
    publish(i);
  }
}

/// Rounds a layer's parameters for the next passes.
void Learner::publish(int layer) {
  const Tensors& real = parameters_[layer];
  FixedParameters& fixed = network_.parameters[layer];
  const int terms = count(backwards_.steps[layer].terms), channels = network_.layers[layer].channels,
            size = terms * channels;
  const float unit = std::ldexp(1.0F, layer + 1 == count(parameters_) ? -kValueBits : -kHiddenBits);
  for (int first = 0; first < count(real.weights); first += size)
    quantise(&real.weights[first], terms, channels, unit, &fixed.weights[first], &fixed.scales[first / terms]);
  kernels().round_floats(real.bias.data(), count(real.bias), 1 << kValueBits, fixed.bias.data());
  if (network_.layers[layer].input == 0) return;

  Transposed& transposed = transposed_[layer];
  const float largest = *std::max_element(fixed.scales.begin(), fixed.scales.end()) * unit * (127 << kHiddenBits);
  transposed.unit = largest * static_cast<float>(channels) / (INT32_MAX / kLargestGradient / 2.0F);
  thread_local Buffer<std::int16_t> rounded;
  kernels().round_floats(real.weights.data(), count(real.weights), 1 / transposed.unit,
                         room(rounded, real.weights.size()));
  std::uint32_t* pairs = room(transposed.pairs, real.weights.size() / 2);
  const std::int16_t* source = rounded.data();
  for (int first = 0; first < count(real.weights); first += size) {
    for (int block = 0; block < terms; block += kLanes) {
      for (int c = 0; c < channels; c += 2) {
        for (int t = block; t < block + kLanes; ++t)
          std::memcpy(pairs + (first + c * terms) / 2 + t, source + first + std::ptrdiff_t{t} * channels + c,
                      sizeof *pairs);
      }
    }
  }
}

double Learner::learn(const Lesson& lesson, std::vector<Tensors>& gradients) const {
  thread_local Buffer<float> flow_space, gated_space;
  thread_local Buffer<std::int16_t> rounded_space;
  const Kernels& kernel = kernels();
  const Plan& plan = backwards_;
  const Output output = forward(forwards_, network_.parameters, lesson.variant, lesson.input);
  float* flow = room(flow_space, plan.maps.back().end());
  float* gated = room(gated_space, plan.largest_output);
  std::int16_t* rounded = room(rounded_space, 2UL * plan.largest_output);
  std::fill(flow + plan.maps[1].start, flow + plan.maps.back().end(), 0.0F);
  const double loss = lesson.loss(output, flow);
  for (int i = count(plan.steps) - 1; i >= 0; --i) {
    const Plan::Step& step = plan.steps[i];
    const int cells = count(step.rows), channels = step.layer.channels;
    const int weights = step.layer.own_weights ? lesson.variant * step.weight_count : 0;
    const float largest = kernel.gate(flow, i + 1 < count(plan.steps) ? output.hidden : nullptr, step.places.data(),
                                      cells, channels, step.layer.rectify ? 0 : -127, gated);
    if (largest < 1e-12F) continue;
    kernel.scatter_add(gated, multiples(cells, step.layer.placed_bias ? channels : 0).data(), cells, ramp(), channels,
                       &gradients[i].bias[static_cast<std::size_t>(lesson.variant) * step.bias_count]);
    if (step.layer.skip > 0) kernel.scatter_add(gated, step.skip_places.data(), cells, ramp(), channels, flow);
    const float unit = largest / kLargestGradient;
    kernel.round_floats(gated, cells * channels, 1 / unit, rounded);
    add_weight_gradient(plan, i, output.hidden, rounded, unit, &gradients[i].weights[weights]);
    if (step.layer.input != 0)
      add_input_gradient(step, rounded, &transposed_[i].pairs[weights / 2], unit * transposed_[i].unit, flow);
  }
  return loss;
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
  for (const int end = step_ + steps; step_ < end; ++step_) {
    parallel_for(kShards, threads, [&](int shard) {
      for (int i = shard; i < batch_; i += kShards) {
        Random random(seed_, static_cast<std::uint64_t>(step_) * batch_ + i + 1);
        losses[shard] += learn(source_(random), shards_[shard]);
      }
    });
    const double left = 1 - static_cast<double>(step_) / total_steps_;
    const auto rate = static_cast<float>(std::min({(step_ + 1) / 20.0, 1.0, left / 0.8}));
    parallel_for(count(parameters_), threads, [&](int layer) { update(layer, rate); });
  }
  return std::accumulate(losses.begin(), losses.end(), 0.0) / std::max(1, steps * batch_);
}

}  // namespace carshape
