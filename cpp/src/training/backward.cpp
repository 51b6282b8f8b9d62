#include "training/backward.hpp"

#include <Eigen/Core>
#include <array>
#include <cstring>
#include <numeric>

namespace carshape {
namespace {

constexpr int kLift = 64;  // the product's first operand runs from 0 to 127

/// Transposes one tap's weights, input channel x output channel, into words of four output channels, and takes each
/// input channel's sum from `offsets`. Returns the end of the words.
std::uint32_t* pack_tap(const std::int8_t* weights, int depth, int channels, std::uint32_t* words,
                        std::int32_t* offsets) {
  for (int d = 0; d < depth; ++d, weights += channels) {
    offsets[d] -= kLift * std::accumulate(weights, weights + channels, 0);
    for (int word = 0; word < channels / kPerWord; ++word)
      std::memcpy(words + word * depth + d, weights + word * kPerWord, kPerWord);
  }
  return words + channels / kPerWord * depth;
}

}  // namespace

Backward::Backward(Schedule schedule) : schedule_(std::move(schedule)) {
  for (const Schedule::Step& forwards : schedule_.steps) {
    Step& step = steps_.emplace_back();
    for (const int row : forwards.rows) step.rows.push_back(kPerWord * row);
    for (const int term : forwards.terms) {
      for (int i = 0; i < kPerWord; ++i) step.terms.push_back(kPerWord * term + i);
    }
    step.phases = phases_of(count(steps_) - 1);
    step.bias_rows = multiples(count(step.rows), forwards.layer.placed_bias ? forwards.layer.channels : 0);
  }
}

std::vector<Backward::Phase> Backward::phases_of(int layer) const {
  const Layer& own = schedule_.steps[layer].layer;
  const MapLayout &in = schedule_.maps[own.input], &out = schedule_.maps[layer + 1];
  const Size whole{in.columns, in.rows};
  const Size kernel = own.kernel == 0 ? whole : Size{own.kernel, own.kernel};
  const Size stride = own.kernel == 0 ? whole : Size{own.stride, own.stride};
  std::vector<Phase> phases(static_cast<std::size_t>(stride.width) * stride.height);
  for (int p = 0; p < count(phases); ++p) {
    Phase& phase = phases[p];
    const int left = p % stride.width, top = p / stride.width;
    for (int tap = 0; tap < kernel.width * kernel.height; ++tap) {
      const int x = left + own.kernel / 2 - tap % kernel.width, y = top + own.kernel / 2 - tap / kernel.width;
      if (x % stride.width != 0 || y % stride.height != 0) continue;
      phase.taps.push_back(tap);
      const int first = (out.place(x / stride.width, y / stride.height) - out.start) / kPerWord;
      for (int w = 0; w < out.channels / kPerWord; ++w) phase.terms.push_back(first + w);
    }
    for (int y = top; y < in.rows; y += stride.height) {
      for (int x = left; x < in.columns; x += stride.width) {
        phase.places.push_back(in.place(x, y));
        phase.rows.push_back((out.place(x / stride.width, y / stride.height) - out.place(0, 0)) / kPerWord);
      }
    }
  }
  return phases;
}

void Backward::set_weights(int layer, const Buffer<float>& weights) {
  const Schedule::Step& forwards = schedule_.steps[layer];
  if (forwards.layer.input == 0) return;
  Step& step = steps_[layer];
  const int depth = schedule_.maps[forwards.layer.input].channels, channels = forwards.layer.channels;
  step.unit = (Eigen::ArrayXf::Map(weights.data(), count(weights)).abs().maxCoeff() + 1e-10F) / kSmallByte;
  Scratch<std::int8_t> rounded(weights.size());
  kernels().round_to_bytes(weights.data(), count(weights), 1 / step.unit, 0, rounded.data());
  step.offsets.assign(weights.size() / forwards.weight_count * step.phases.size() * depth, 0);
  step.transposed.resize(weights.size() / kPerWord);
  std::uint32_t* words = step.transposed.data();
  std::int32_t* offsets = step.offsets.data();
  for (int variant_start = 0; variant_start < count(weights); variant_start += forwards.weight_count) {
    for (const Phase& phase : step.phases) {
      for (const int tap : phase.taps)
        words = pack_tap(&rounded[variant_start + tap * depth * channels], depth, channels, words, offsets);
      offsets += depth;
    }
  }
}

/// Adds input x gradient to a layer's weight gradient. The map is cut into four bands of rows, and each word holds the
/// same cell of every band. A short band is moved up to end with the map, and has no gradient where it then overlaps.
void Backward::add_weight_gradient(int layer, const std::int8_t* hidden, const float* gated, float largest,
                                   float* sum) const {
  const Step& step = steps_[layer];
  const MapLayout& out = schedule_.maps[layer + 1];
  const int band = (out.rows + kPerWord - 1) / kPerWord * out.columns, size = band * out.channels;
  Scratch<std::int8_t> bands(std::size_t{kPerWord} * size);
  std::int8_t* rounded = bands.data();
  std::array<const std::int8_t*, kPerWord> inputs{}, gradients{};
  for (int b = 0; b < kPerWord; ++b, rounded += size) {
    const int own = std::min(b * band, out.cells());      // the first cell that no earlier band has
    const int start = std::min(own, out.cells() - band);  // the band's first cell
    const int shared = (own - start) * out.channels;
    std::fill_n(rounded, shared, 0);
    kernels().round_to_bytes(gated + std::ptrdiff_t{own} * out.channels, size - shared, kSmallByte / largest, 0,
                             rounded + shared);
    inputs[b] = hidden + step.rows[start];
    gradients[b] = rounded;
  }
  const int first = step.rows[0], length = step.rows[band - 1] + step.terms.back() + 1 - first;
  Scratch<std::uint32_t> gradient_words(size), input_words(first + length + kLanes);
  kernels().interleave(gradients.data(), size, gradient_words.data());
  kernels().interleave(inputs.data(), length, &input_words[first]);
  kernels().multiply_bytes({input_words.data(), step.terms.data(), step.rows.data(), count(step.terms), band,
                            gradient_words.data(), out.channels},
                           {sum, true, largest / kSmallByte / (1 << kHiddenBits)});
}

/// Adds gradient x weights to the flow into a layer's input: a convolution of the gradient, one phase at a time.
void Backward::add_input_gradient(int layer, int set, const float* gated, float largest, float* flow) const {
  const Step& step = steps_[layer];
  const MapLayout &in = schedule_.maps[schedule_.steps[layer].layer.input], &out = schedule_.maps[layer + 1];
  const float unit = largest / (kLift - 1);
  Scratch<std::int8_t> lifted_map(out.end() - out.start);
  std::int8_t* lifted = lifted_map.data();
  std::fill_n(lifted, out.end() - out.start, kLift);
  for (int y = 0, length = out.columns * out.channels; y < out.rows; ++y, gated += length)
    kernels().round_to_bytes(gated, length, 1 / unit, kLift, lifted + (out.place(0, y) - out.start));
  Scratch<float> sums(static_cast<std::size_t>(in.cells()) * in.channels);
  const std::uint32_t* words =
      &step.transposed[static_cast<std::size_t>(set) * schedule_.steps[layer].weight_count / kPerWord];
  const std::int32_t* offsets = &step.offsets[set * step.phases.size() * in.channels];
  for (const Phase& phase : step.phases) {
    kernels().multiply_bytes(
        {lifted, phase.rows.data(), phase.terms.data(), count(phase.rows), count(phase.terms), words, in.channels},
        {sums.data(), false, unit * step.unit, offsets});
    kernels().scatter_add(sums.data(), phase.places.data(), count(phase.places), in.channels, flow);
    words += phase.terms.size() * in.channels;
    offsets += in.channels;
  }
}

double Backward::run(const Output& output, int variant, const Loss& loss, std::vector<Tensors>& gradients) const {
  const Kernels& kernel = kernels();
  Scratch<float> flow_maps(schedule_.maps.back().end()), gated_map(schedule_.largest_output);
  float *flow = flow_maps.data(), *gated = gated_map.data();
  std::fill(flow + schedule_.maps[1].start, flow + schedule_.maps.back().end(), 0.0F);
  const double value = loss(output, flow);
  for (int i = count(steps_) - 1; i >= 0; --i) {
    const Schedule::Step& step = schedule_.steps[i];
    const int cells = count(step.rows), channels = step.layer.channels, set = step.layer.own_weights ? variant : 0;
    const float largest = kernel.gate(flow, i + 1 < count(steps_) ? output.hidden.data() : nullptr, step.places.data(),
                                      cells, channels, step.layer.rectify ? 0 : -127, gated);
    if (largest < 1e-12F) continue;
    kernel.scatter_add(gated, steps_[i].bias_rows.data(), cells, channels,
                       &gradients[i].bias[static_cast<std::size_t>(variant) * step.bias_count]);
    if (step.layer.skip > 0) kernel.scatter_add(gated, step.skip_places.data(), cells, channels, flow);
    add_weight_gradient(i, output.hidden.data(), gated, largest,
                        &gradients[i].weights[static_cast<std::size_t>(set) * step.weight_count]);
    if (step.layer.input != 0) add_input_gradient(i, set, gated, largest, flow);
  }
  return value;
}

}  // namespace carshape
