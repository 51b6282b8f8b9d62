// Back-propagation and the optimiser.
#pragma once

#include <functional>
#include <vector>

#include "network/network.hpp"

namespace carshape {

struct Lesson {
  FeatureMap input;
  int variant = 0;
  /// Returns the loss and adds its derivative to `gradient`, which is laid out like the output's values.
  std::function<double(const Output<float>& output, float* gradient)> loss;
};

using LessonSource = std::function<Lesson(Random&)>;

/// The result depends on the seed, and not on the number of threads.
class Learner {
 public:
  static constexpr int kShards = 4;

  Learner(Network design, LessonSource source, int total_steps, int batch, std::uint64_t seed);

  /// Takes up to `steps` more steps and returns their mean loss.
  double advance(int steps, int threads);
  Network network() const;

 private:
  using Tensors = std::vector<RealParameters>;

  double learn(const Lesson& lesson, Tensors& gradients) const;
  void update(int layer, float rate);
  void transpose(int layer);

  Network design_;
  LessonSource source_;
  Plan plan_;
  int total_steps_, batch_, step_ = 0;
  std::uint64_t seed_;
  Tensors parameters_, momentum_, second_moment_;
  std::vector<Buffer<float>> transposed_;
  std::vector<Tensors> shards_;
};

}  // namespace carshape
