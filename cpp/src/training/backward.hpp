// Back-propagation in 8-bit integers. Its rounding is slight beside the noise of a small batch, but must be dithered:
// a softmax's many small gradients would else be lost, and over a long training its scores would drift without bound.
#pragma once

#include <functional>
#include <vector>

#include "network/network.hpp"

namespace carshape {

/// A layer's parameters, or something of their shape.
struct Tensors {
  Buffer<float> weights, bias;  // variant, term, channel; and variant, cell, channel
};

/// Returns the loss and adds its derivative to `gradient`, which is laid out like the output's values.
using Loss = std::function<double(const Output& output, float* gradient)>;

class Backward {
 public:
  explicit Backward(Schedule schedule);

  const Schedule& schedule() const { return schedule_; }
  /// Must be called whenever a layer's weights change.
  void set_weights(int layer, const Buffer<float>& weights);
  /// Adds the loss's derivatives by the parameters to `gradients`, and returns the loss.
  double run(const Output& output, int variant, const Loss& loss, std::vector<Tensors>& gradients) const;

 private:
  /// The input cells that are read through the same taps. A layer with a stride of 2 has four such sets.
  struct Phase {
    std::vector<int> taps, places;
    std::vector<int> rows, terms;  // in words of the output's gradient
  };

  struct Step {
    std::vector<int> rows, terms;  // as in the schedule, but one for each value where it has one for each word
    std::vector<int> bias_rows;
    std::vector<Phase> phases;
    Buffer<std::uint32_t> transposed;  // variant, phase, tap, four channels, input channel
    Buffer<std::int32_t> offsets;  // variant, phase, input channel: they cancel the lift that makes gradients unsigned
    float unit = 0;                // of the transposed weights
  };

  std::vector<Phase> phases_of(int layer) const;
  void add_weight_gradient(int layer, const std::int8_t* hidden, const float* gated, float largest, float* sum) const;
  void add_input_gradient(int layer, int set, const float* gated, float largest, float* flow) const;

  Schedule schedule_;
  std::vector<Step> steps_;
};

}  // namespace carshape
