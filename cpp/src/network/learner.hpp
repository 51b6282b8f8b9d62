// Training a network. It runs forwards exactly as it will be used, and backwards in 16-bit integers.
#pragma once

#include <functional>
#include <vector>

#include "network/network.hpp"

namespace carshape {

struct Lesson {
  FeatureMap input;
  int variant = 0;
  /// Returns the loss and adds its derivative to `gradient`, which is laid out like the output's values.
  std::function<double(const Output& output, float* gradient)> loss;
};

using LessonSource = std::function<Lesson(Random&)>;

/// The result depends on the seed, and not on the number of threads.
class Learner {
 public:
  static constexpr int kShards = 4;

  Learner(Network design, LessonSource source, int total_steps, int batch, std::uint64_t seed);

  /// Takes up to `steps` more steps and returns their mean loss.
  double advance(int steps, int threads);
  const Network& network() const { return network_; }

 private:
  struct Tensors {
    Buffer<float> weights, bias;  // variant, term, channel; and variant, cell, channel
  };

  /// A layer's weights as back-propagation reads them: variant, pair of channels, term.
  struct Transposed {
    Buffer<std::uint32_t> pairs;
    float unit = 0;
  };

  double learn(const Lesson& lesson, std::vector<Tensors>& gradients) const;
  void update(int layer, float rate);
  void publish(int layer);

  Network network_;
  LessonSource source_;
  Plan forwards_, backwards_;
  int total_steps_, batch_, step_ = 0;
  std::uint64_t seed_;
  std::vector<Tensors> parameters_, momentum_, second_moment_;
  std::vector<Transposed> transposed_;
  std::vector<std::vector<Tensors>> shards_;
};

}  // namespace carshape
