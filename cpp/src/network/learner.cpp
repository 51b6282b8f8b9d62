#include "network/learner.hpp"

#include <array>
#include <numeric>
#include <utility>

namespace carshape {
namespace {

constexpr float kRate = 0.02F, kAdamRate = 0.01F, kDecay = 0.03F, kMomentum = 0.85F;

/// out = a b, where a[i][j] lies at i * row_step + j * term_step.
void multiply(const float* a, int rows, int row_step, int terms, int term_step, const float* b, int width, float* out) {
  kernels().multiply_floats(
      {a, multiples(rows, row_step).data(), multiples(terms, term_step).data(), rows, terms, b, width, out, false});
}

/// Pushes every singular value of a matrix with n columns towards 1 (the Muon optimiser's Newton-Schulz steps),
/// working on the small Gram matrix.
Buffer<float> orthogonalise(const Buffer<float>& matrix, int n) {
  const int rows = count(matrix) / n;
  const auto product = [n](const Buffer<float>& a, const Buffer<float>& b) {
    Buffer<float> out(a.size());
    multiply(a.data(), count(a) / n, n, n, 1, b.data(), n, out.data());
    return out;
  };
  Buffer<float> gram(static_cast<std::size_t>(n) * n), whitener(gram.size());
  multiply(matrix.data(), n, 1, rows, n, matrix.data(), n, gram.data());
  float energy = 1e-20F;
  for (int i = 0; i < n; ++i) energy += gram[i * n + i];
  for (float& value : gram) value /= energy;
  for (int i = 0; i < n; ++i) {
    gram[i * n + i] += 1e-6F;  // rounding must not leave a negative eigenvalue, which would diverge
    whitener[i * n + i] = 1 / std::sqrt(energy);
  }
  for (int iteration = 0; iteration < 4; ++iteration) {
    Buffer<float> step = product(gram, gram);
    for (int i = 0; i < n * n; ++i) step[i] = 2.0315F * step[i] - 4.775F * gram[i];
    for (int i = 0; i < n; ++i) step[i * n + i] += 3.4445F;
    whitener = product(whitener, step);
    if (iteration < 3) gram = product(product(step, gram), step);
  }
  return product(matrix, whitener);
}

void adam(Buffer<float>& values, const Buffer<float>& gradient, Buffer<float>& mean, Buffer<float>& second,
          float rate) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float g = gradient[i] + 1e-12F;  // keeps idle moments clear of denormal numbers, which are slow
    mean[i] += 0.1F * (g - mean[i]);
    second[i] += 0.01F * (g * g - second[i]);
    values[i] -= rate * mean[i] / (std::sqrt(second[i]) + 1e-3F);
  }
}

void muon(Buffer<float>& weights, Buffer<float>& gradient, Buffer<float>& momentum, int channels, float rate) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    momentum[i] = kMomentum * momentum[i] + gradient[i] + 1e-12F;
    gradient[i] += kMomentum * momentum[i];
  }
  const Buffer<float> direction = orthogonalise(gradient, channels);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] -= rate * (direction[i] + kDecay * weights[i]);
}

/// Each channel's largest weight becomes 127. `unit` is the value of the result's last bit.
FixedParameters quantise(const RealParameters& real, int terms, int channels, float unit) {
  FixedParameters fixed{Buffer<std::int8_t>(real.weights.size()), {}, {}};
  for (int first = 0; first < count(real.weights); first += terms * channels) {
    for (int c = 0; c < channels; ++c) {
      float step = 1e-12F;
      for (int t = 0; t < terms; ++t) step = std::max(step, std::abs(real.weights[first + t * channels + c]) / 127);
      for (int t = 0; t < terms; ++t) {
        fixed.weights[first + (t / 4 * channels + c) * 4 + t % 4] =
            static_cast<std::int8_t>(std::lround(real.weights[first + t * channels + c] / step));
      }
      fixed.scales.push_back(step / (1 << kHiddenBits) / unit);
    }
  }
  for (const float bias : real.bias) {
    fixed.bias.push_back(
        static_cast<std::int16_t>(std::clamp(std::round(bias * (1 << kValueBits)), -32767.0F, 32767.0F)));
  }
  return fixed;
}

}  // namespace

Learner::Learner(Network design, LessonSource source, int total_steps, int batch, std::uint64_t seed)
    : design_(std::move(design)),
      source_(std::move(source)),
      plan_(design_.layers, design_.window, 1),
      total_steps_(total_steps),
      batch_(batch),
      seed_(seed) {
  const auto variants = static_cast<std::size_t>(design_.variants);
  for (const Plan::Step& step : plan_.steps) {
    parameters_.push_back({Buffer<float>((step.layer.own_weights ? variants : 1) * step.weight_count),
                           Buffer<float>(variants * step.bias_count)});
  }
  momentum_ = second_moment_ = parameters_;
  shards_.assign(kShards, parameters_);
  transposed_.resize(parameters_.size());
  Random random(seed);
  for (int i = 0; i < count(parameters_); ++i) {
    const Plan::Step& step = plan_.steps[i];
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
    transpose(i);
  }
}

void Learner::transpose(int layer) {
  const Buffer<float>& weights = parameters_[layer].weights;
  const int terms = count(plan_.steps[layer].terms), channels = design_.layers[layer].channels;
  transposed_[layer].resize(weights.size());
  for (int first = 0; first < count(weights); first += terms * channels) {
    for (int block = 0; block < terms; block += kLanes) {
      for (int c = 0; c < channels; ++c) {
        for (int t = block; t < block + kLanes; ++t)
          transposed_[layer][first + c * terms + t] = weights[first + t * channels + c];
      }
    }
  }
}

double Learner::learn(const Lesson& lesson, Tensors& gradients) const {
  thread_local Buffer<float> flow_space, gated_space, spread_space;
  constexpr int kStrip = 24;  // rows spread back at a time, so that they stay in the first cache
  const Kernels& kernel = kernels();
  const Output<float> output = forward(plan_, parameters_, lesson.variant, lesson.input);
  float* flow = room(flow_space, plan_.maps.back().end());
  float* gated = room(gated_space, plan_.largest_output);
  std::fill(flow + plan_.maps[1].start, flow + plan_.maps.back().end(), 0.0F);
  const double loss = lesson.loss(output, flow);
  for (int i = count(plan_.steps) - 1; i >= 0; --i) {
    const Plan::Step& step = plan_.steps[i];
    const int cells = count(step.rows), terms = count(step.terms), channels = step.layer.channels;
    const int weights = step.layer.own_weights ? lesson.variant * step.weight_count : 0;
    const std::vector<int> lanes = multiples(channels, 1);
    const float top = i + 1 == count(plan_.steps) ? INFINITY : 127.0F / (1 << kHiddenBits);
    kernel.gate(flow, output.values, step.places.data(), cells, channels, step.layer.rectify ? 0 : -top, top, gated);
    kernel.scatter_add(gated, multiples(cells, step.layer.placed_bias ? channels : 0).data(), cells, lanes.data(),
                       channels, &gradients[i].bias[static_cast<std::size_t>(lesson.variant) * step.bias_count]);
    if (step.layer.skip > 0) kernel.scatter_add(gated, step.skip_places.data(), cells, lanes.data(), channels, flow);
    kernel.multiply_floats({output.values, step.terms.data(), step.rows.data(), terms, cells, gated, channels,
                            &gradients[i].weights[weights], true});
    if (step.layer.input == 0) continue;
    float* spread = room(spread_space, static_cast<std::size_t>(kStrip) * terms);
    const std::vector<int> rows = multiples(cells, channels);
    for (int first = 0; first < cells; first += kStrip) {
      const int strip = std::min(kStrip, cells - first);
      kernel.multiply_floats(
          {gated, &rows[first], lanes.data(), strip, channels, &transposed_[i][weights], terms, spread, false});
      kernel.scatter_add(spread, &step.rows[first], strip, step.terms.data(), terms, flow);
    }
  }
  return loss;
}

void Learner::update(int layer, float rate) {
  RealParameters& gradient = shards_[0][layer];
  for (const auto member : {&RealParameters::weights, &RealParameters::bias}) {
    for (int s = 1; s < kShards; ++s) {
      Buffer<float>&sum = gradient.*member, &part = shards_[s][layer].*member;
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += std::exchange(part[i], 0.0F);
    }
  }
  RealParameters& own = parameters_[layer];
  if (layer + 1 == count(parameters_) || design_.layers[layer].own_weights) {
    adam(own.weights, gradient.weights, momentum_[layer].weights, second_moment_[layer].weights, kAdamRate * rate);
  } else {
    muon(own.weights, gradient.weights, momentum_[layer].weights, design_.layers[layer].channels, kRate * rate);
  }
  adam(own.bias, gradient.bias, momentum_[layer].bias, second_moment_[layer].bias, kAdamRate * rate);
  std::fill(gradient.weights.begin(), gradient.weights.end(), 0.0F);
  std::fill(gradient.bias.begin(), gradient.bias.end(), 0.0F);
  transpose(layer);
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

Network Learner::network() const {
  Network network = design_;
  for (int i = 0; i < count(parameters_); ++i) {
    const float unit = std::ldexp(1.0F, i + 1 == count(parameters_) ? -kValueBits : -kHiddenBits);
    network.parameters.push_back(
        quantise(parameters_[i], count(plan_.steps[i].terms), design_.layers[i].channels, unit));
  }
  return network;
}

}  // namespace carshape
