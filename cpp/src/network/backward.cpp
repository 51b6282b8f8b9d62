#include "network/backward.hpp"

#include <Eigen/Core>
#include <array>
#include <cstring>
#include <numeric>

namespace carshape {
namespace {

constexpr int kLift = 64;  // the product's first operand runs from 0 to 127

}  // namespace

Backward::Backward(Plan plan) : plan_(std::move(plan)) {
  for (const Plan::Step& forwards : plan_.steps) {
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
  const Layer& own = plan_.steps[layer].layer;
  const MapLayout &in = plan_.maps[own.input], &out = plan_.maps[layer + 1];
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
  thread_local Buffer<std::int8_t> rounded;
  const Plan::Step& forwards = plan_.steps[layer];
  if (forwards.layer.input == 0) return;
  Step& step = steps_[layer];
  const std::ptrdiff_t depth = plan_.maps[forwards.layer.input].channels, channels = forwards.layer.channels;
  step.unit = (Eigen::ArrayXf::Map(weights.data(), count(weights)).abs().maxCoeff() + 1e-10F) / kSmallByte;
  kernels().round_to_bytes(weights.data(), count(weights), 1 / step.unit, 0, room(rounded, weights.size()));
  step.offsets.assign(weights.size() / forwards.weight_count * step.phases.size() * depth, 0);
  std::uint32_t* words = room(step.transposed, weights.size() / kPerWord);
  std::int32_t* offsets = step.offsets.data();
  for (int first = 0; first < count(weights); first += forwards.weight_count) {
    for (const Phase& phase : step.phases) {
      for (const int tap : phase.taps) {
        for (int d = 0; d < depth; ++d) {
          const std::int8_t* row = &rounded[first + (tap * depth + d) * channels];
          offsets[d] -= kLift * std::accumulate(row, row + channels, 0);
          for (int c = 0; c < channels; c += kPerWord) std::memcpy(words + c / kPerWord * depth + d, row + c, kPerWord);
        }
        words += channels / kPerWord * depth;
      }
      offsets += depth;
    }
  }
}

/// Adds input x gradient to a layer's weight gradient. The map is cut into four bands of rows, and each word holds the
/// same cell of every band. A short band is moved up to end with the map, and has no gradient where it then overlaps.
void Backward::add_weight_gradient(int layer, const std::int8_t* hidden, const float* gated, float largest,
                                   float* sum) const {
  thread_local Buffer<std::int8_t> rounded_space;
  thread_local Buffer<std::uint32_t> input_space, gradient_space;
  const Step& step = steps_[layer];
  const MapLayout& out = plan_.maps[layer + 1];
  const int band = (out.rows + kPerWord - 1) / kPerWord * out.columns, size = band * out.channels;
  std::int8_t* rounded = room(rounded_space, std::size_t{kPerWord} * size);
  std::array<const std::int8_t*, kPerWord> inputs{}, gradients{};
  for (int b = 0; b < kPerWord; ++b, rounded += size) {
    const int own = std::min(b * band, out.cells()), start = std::min(own, out.cells() - band),
              shared = (own - start) * out.channels;
    std::fill_n(rounded, shared, 0);
    kernels().round_to_bytes(gated + std::ptrdiff_t{own} * out.channels, size - shared, kSmallByte / largest, 0,
                             rounded + shared);
    inputs[b] = hidden + step.rows[start];
    gradients[b] = rounded;
  }
  const int first = step.rows[0], length = step.rows[band - 1] + step.terms.back() + 1 - first;
  kernels().interleave(gradients.data(), size, room(gradient_space, size));
  kernels().interleave(inputs.data(), length, room(input_space, first + length + kLanes) + first);
  kernels().multiply_bytes({input_space.data(), step.terms.data(), step.rows.data(), count(step.terms), band,
                            gradient_space.data(), out.channels},
                           {sum, true, largest / kSmallByte / (1 << kHiddenBits)});
}

/// Adds gradient x weights to the flow into a layer's input: a convolution of the gradient, one phase at a time.
void Backward::add_input_gradient(int layer, int set, const float* gated, float largest, float* flow) const {
  thread_local Buffer<std::int8_t> lifted_space;
  thread_local Buffer<float> sum_space;
  const Step& step = steps_[layer];
  const MapLayout &in = plan_.maps[plan_.steps[layer].layer.input], &out = plan_.maps[layer + 1];
  const float unit = largest / (kLift - 1);
  std::int8_t* lifted = room(lifted_space, out.end() - out.start);
  std::fill_n(lifted, out.end() - out.start, kLift);
  for (int y = 0, length = out.columns * out.channels; y < out.rows; ++y, gated += length)
    kernels().round_to_bytes(gated, length, 1 / unit, kLift, lifted + (out.place(0, y) - out.start));
  float* sums = room(sum_space, static_cast<std::size_t>(in.cells()) * in.channels);
  const std::uint32_t* words =
      &step.transposed[static_cast<std::size_t>(set) * plan_.steps[layer].weight_count / kPerWord];
  const std::int32_t* offsets = &step.offsets[set * step.phases.size() * in.channels];
  for (const Phase& phase : step.phases) {
    kernels().multiply_bytes(
        {lifted, phase.rows.data(), phase.terms.data(), count(phase.rows), count(phase.terms), words, in.channels},
        {sums, false, unit * step.unit, offsets});
    kernels().scatter_add(sums, phase.places.data(), count(phase.places), in.channels, flow);
    words += phase.terms.size() * in.channels;
    offsets += in.channels;
  }
}

double Backward::run(const Output& output, int variant, const Loss& loss, std::vector<Tensors>& gradients) const {
  thread_local Buffer<float> flow_space, gated_space;
  const Kernels& kernel = kernels();
  float* flow = room(flow_space, plan_.maps.back().end());
  float* gated = room(gated_space, plan_.largest_output);
  std::fill(flow + plan_.maps[1].start, flow + plan_.maps.back().end(), 0.0F);
  const double value = loss(output, flow);
  for (int i = count(steps_) - 1; i >= 0; --i) {
    const Plan::Step& step = plan_.steps[i];
    const int cells = count(step.rows), channels = step.layer.channels, set = step.layer.own_weights ? variant : 0;
    const float largest = kernel.gate(flow, i + 1 < count(steps_) ? output.hidden : nullptr, step.places.data(), cells,
                                      channels, step.layer.rectify ? 0 : -127, gated);
    if (largest < 1e-12F) continue;
    kernel.scatter_add(gated, steps_[i].bias_rows.data(), cells, channels,
                       &gradients[i].bias[static_cast<std::size_t>(variant) * step.bias_count]);
    if (step.layer.skip > 0) kernel.scatter_add(gated, step.skip_places.data(), cells, channels, flow);
    add_weight_gradient(i, output.hidden, gated, largest,
                        &gradients[i].weights[static_cast<std::size_t>(set) * step.weight_count]);
    if (step.layer.input != 0) add_input_gradient(i, set, gated, largest, flow);
  }
  return value;
}

}  // namespace carshape
