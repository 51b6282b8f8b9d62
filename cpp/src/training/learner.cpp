#include "training/learner.hpp"

#include <numeric>
#include <utility>

#include "model/codec.hpp"
#include "training/optimiser.hpp"
#include "training/quantise.hpp"

namespace carshape {
namespace {

constexpr float kMuonRate = 0.02F, kAdamRate = 0.005F;
constexpr double kWarmUpSteps = 20, kCoolDownShare = 0.8;

/// Adds a share of one variant's biases to another's. A map of them is stretched to fit.
void add_bias(const std::int16_t* theirs, const MapLayout& their_map, double share, float* own, const MapLayout& map) {
  for (int cell = 0; cell < map.cells(); ++cell) {
    const int row = cell / map.columns * their_map.rows / map.rows,
              column = cell % map.columns * their_map.columns / map.columns;
    const int from = (row * their_map.columns + column) * map.channels;
    for (int c = 0; c < map.channels; ++c)
      own[cell * map.channels + c] += static_cast<float>(share * Output::real(theirs[from + c]));
  }
}

void move_into(Buffer<float>& sum, Buffer<float>& part) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += std::exchange(part[i], 0.0F);
}

}  // namespace

Learner::Learner(Network design, SampleSource source, const Course& course, std::uint64_t seed)
    : network_(std::move(design)),
      source_(std::move(source)),
      backward_(Schedule(network_, network_.window)),
      course_(course),
      seed_(seed) {
  const auto variants = static_cast<std::size_t>(network_.variants);
  network_.parameters.clear();
  for (const Schedule::Step& step : schedule().steps) {
    const std::size_t sets = step.layer.own_weights ? variants : 1;
    parameters_.push_back({Buffer<float>(sets * step.weight_count), Buffer<float>(variants * step.bias_count)});
    network_.parameters.push_back({Buffer<std::int8_t>(sets * step.weight_count),
                                   Buffer<std::int16_t>(variants * step.bias_count),
                                   Buffer<float>(sets * step.layer.channels), true});
  }
  momentum_ = second_moment_ = parameters_;
  gradients_.assign(course.shards, parameters_);
  Random random(seed);
  for (int layer = 0; layer < count(parameters_); ++layer) initialise(layer, random);
}

void Learner::initialise(int layer, Random& random) {
  const Schedule::Step& step = schedule().steps[layer];
  Buffer<float>& weights = parameters_[layer].weights;
  const int channels = step.layer.channels, terms = step.weight_count / channels;
  const double gain = layer + 1 == count(parameters_) ? 0.01 : step.layer.skip >= 0 ? 0.5 : 1.5;
  for (float& weight : weights) weight = static_cast<float>(random.normal() * std::sqrt(gain / terms));
  // Features are all positive; weights that sum to zero keep that offset out of the first layer.
  for (int c = 0; step.layer.input == 0 && c < channels; ++c) {
    float mean = 0;
    for (int w = c; w < step.weight_count; w += channels) mean += weights[w] / static_cast<float>(terms);
    for (int w = c; w < step.weight_count; w += channels) weights[w] -= mean;
  }
  publish(layer);
}

void Learner::start_from(const Network& parent, const Inheritance& inheritance) {
  require(
      std::equal(network_.layers.begin(), network_.layers.end() - 1, parent.layers.begin(), parent.layers.end() - 1) &&
          network_.with_chroma == parent.with_chroma,
      "a network can start only from one of the same layers");
  const Schedule theirs(parent, parent.window);
  for (int layer = 0; layer + 1 < count(parameters_); ++layer) {
    const FixedParameters& fixed = parent.parameters[layer];
    const Schedule::Step& step = schedule().steps[layer];
    Tensors& real = parameters_[layer];
    if (step.layer.own_weights || fixed.weights.size() != real.weights.size()) continue;
    const int channels = step.layer.channels;
    dequantise(fixed.weights.data(), fixed.scales.data(), step.weight_count / channels, channels, last_bit(layer),
               real.weights.data());
    const MapLayout one_cell{1, 1, channels}, &map = step.layer.placed_bias ? schedule().maps[layer + 1] : one_cell,
                                              &their_map = step.layer.placed_bias ? theirs.maps[layer + 1] : one_cell;
    for (int variant = 0; variant < network_.variants; ++variant) {
      const std::vector<int> sources =
          inheritance.variants.empty() ? multiples(parent.variants, 1) : std::vector{inheritance.variants[variant]};
      for (const int source : sources)
        add_bias(&fixed.bias[source * theirs.steps[layer].bias_count], their_map, 1.0 / count(sources),
                 &real.bias[variant * step.bias_count], map);
    }
    publish(layer);
  }
  if (!inheritance.channels.empty()) inherit_head(parent, inheritance);
}

void Learner::inherit_head(const Network& parent, const Inheritance& inheritance) {
  const int layer = count(parameters_) - 1, channels = network_.layers.back().channels;
  const int their_channels = parent.layers.back().channels, terms = schedule().steps.back().weight_count / channels;
  const FixedParameters& fixed = parent.parameters.back();
  require(count(fixed.weights) == parent.variants * terms * their_channels &&
              count(fixed.bias) == parent.variants * their_channels,
          "the last layer of the model to start from is of an unknown design");
  Tensors& real = parameters_.back();
  Buffer<float> theirs(static_cast<std::size_t>(terms) * their_channels);
  for (int variant = 0; variant < network_.variants; ++variant) {
    const int first = inheritance.variants[variant] * their_channels;
    dequantise(&fixed.weights[first * terms], &fixed.scales[first], terms, their_channels, last_bit(layer),
               theirs.data());
    for (int c = 0; c < channels; ++c) {
      const int source = inheritance.channels[variant][c];
      if (source < 0) continue;
      real.bias[variant * channels + c] = static_cast<float>(Output::real(fixed.bias[first + source]));
      for (int t = 0; t < terms; ++t)
        real.weights[(variant * terms + t) * channels + c] = theirs[t * their_channels + source];
    }
  }
  publish(layer);
}

void Learner::set_output_bias(int channel, float bias) {
  parameters_.back().bias.at(channel) = bias;
  publish(count(parameters_) - 1);
}

float Learner::last_bit(int layer) const {
  return std::ldexp(1.0F, layer + 1 == count(parameters_) ? -kValueBits : -kHiddenBits);
}

/// Rounds a layer's parameters for the next passes.
void Learner::publish(int layer) {
  const Tensors& real = parameters_[layer];
  FixedParameters& fixed = network_.parameters[layer];
  const int size = schedule().steps[layer].weight_count, channels = network_.layers[layer].channels,
            terms = size / channels;
  for (int first = 0; first < count(real.weights); first += size)
    quantise(&real.weights[first], terms, channels, last_bit(layer), &fixed.weights[first],
             &fixed.scales[first / terms]);
  kernels().round_to_shorts(real.bias.data(), count(real.bias), 1 << kValueBits, fixed.bias.data());
  backward_.set_weights(layer, real.weights);
}

float Learner::rate(int layer) const {
  const double peak = course_.rate * (layer + 1 == count(parameters_) ? course_.head_rate : 1);
  const double left = 1 - static_cast<double>(step_) / course_.steps;
  return static_cast<float>(peak * std::min({(step_ + 1) / kWarmUpSteps, 1.0, left / kCoolDownShare}));
}

void Learner::update(int layer) {
  Tensors &own = parameters_[layer], &gradient = gradients_[0][layer], &momentum = momentum_[layer];
  for (int shard = 1; shard < course_.shards; ++shard) {
    move_into(gradient.weights, gradients_[shard][layer].weights);
    move_into(gradient.bias, gradients_[shard][layer].bias);
  }
  if (layer + 1 == count(parameters_) || network_.layers[layer].own_weights) {
    adam(own.weights, gradient.weights, momentum.weights, second_moment_[layer].weights, kAdamRate * rate(layer));
  } else {
    muon(own.weights, gradient.weights, momentum.weights, network_.layers[layer].channels, kMuonRate * rate(layer));
  }
  adam(own.bias, gradient.bias, momentum.bias, second_moment_[layer].bias, kAdamRate * rate(layer));
  for (float& bias : own.bias) bias = std::clamp(bias, -127.0F, 127.0F);  // to fit 16 bits
  std::ranges::fill(gradient.weights, 0.0F);
  std::ranges::fill(gradient.bias, 0.0F);
  publish(layer);
}

void Learner::run_and_draw(ThreadPool& pool, int jobs, const std::function<void(int)>& job, int step, int first,
                           int end) {
  pool.run(jobs + end - first, [&](int item) {
    if (item < jobs) return job(item);
    const int sample = first + item - jobs;
    Random random(seed_, static_cast<std::uint64_t>(step) * course_.batch + sample + 1);
    next_batch_[sample] = source_(random);
  });
}

double Learner::take_step(ThreadPool& pool) {
  const std::vector<Sample> batch = std::exchange(next_batch_, std::vector<Sample>(course_.batch));
  std::vector<double> losses(course_.shards);
  const auto add_gradients = [&](int shard) {
    for (int i = shard; i < course_.batch; i += course_.shards) {
      const Output output = forward(schedule(), network_, batch[i].variant, batch[i].input);
      losses[shard] += backward_.run(output, batch[i].variant, batch[i].loss, gradients_[shard]);
    }
  };
  const int drawn_early = course_.batch * 3 / 4;
  run_and_draw(pool, course_.shards, add_gradients, step_ + 1, 0, drawn_early);
  run_and_draw(pool, count(parameters_), [&](int layer) { update(layer); }, step_ + 1, drawn_early, course_.batch);
  ++step_;
  return std::accumulate(losses.begin(), losses.end(), 0.0) / course_.batch;
}

double Learner::advance(int steps, int threads) {
  ThreadPool pool(threads, 2 * course_.shards);
  if (next_batch_.empty()) {
    next_batch_.resize(course_.batch);
    run_and_draw(pool, 0, {}, step_, 0, course_.batch);
  }
  steps = std::min(steps, steps_left());
  double loss = 0;
  for (int i = 0; i < steps; ++i) loss += take_step(pool) / steps;
  return loss;
}

template <class Stream>
void Learner::transfer_state(Stream& stream) {
  transfer(stream, step_);
  for (std::vector<Tensors>* group : {&parameters_, &momentum_, &second_moment_}) {
    for (Tensors& layer : *group) {
      for (Buffer<float>* values : {&layer.weights, &layer.bias})
        stream.bytes(values->data(), values->size() * sizeof(float));
    }
  }
}

std::string Learner::checkpoint() {
  Writer writer;
  transfer_state(writer);
  return std::move(writer.out);
}

void Learner::restore(std::string_view checkpoint) {
  Reader reader{checkpoint};
  transfer_state(reader);
  require(reader.rest.empty() && step_ >= 0 && step_ <= course_.steps, "the checkpoint is of another network");
  next_batch_.clear();
  for (int layer = 0; layer < count(parameters_); ++layer) publish(layer);
}

}  // namespace carshape
