// Training a network. It runs forwards exactly as it will be used.
#pragma once

#include <functional>
#include <vector>

#include "network/backward.hpp"

namespace carshape {

struct Lesson {
  FeatureMap input;
  int variant = 0;
  Loss loss;
};

using LessonSource = std::function<Lesson(Random&)>;

/// The result depends on the seed, and not on the number of threads.
class Learner {
 public:
  static constexpr int kShards = 4;

  Learner(Network design, LessonSource source, int total_steps, int batch, std::uint64_t seed);

  /// Starts from what another has learnt. Only their windows may differ.
  void inherit(const Learner& parent);
  /// Takes up to `steps` more steps and returns their mean loss.
  double advance(int steps, int threads);
  const Network& network() const { return network_; }

 private:
  const Plan& plan() const { return backward_.plan(); }
  void update(int layer, float rate);
  void publish(int layer);

  Network network_;
  LessonSource source_;
  Backward backward_;
  int total_steps_, batch_, step_ = 0;
  std::uint64_t seed_;
  std::vector<Lesson> next_lessons_;
  std::vector<Tensors> parameters_, momentum_, second_moment_;
  std::vector<std::vector<Tensors>> shards_;
};

}  // namespace carshape
