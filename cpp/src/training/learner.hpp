// Training a network. It runs forwards exactly as it will be used.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/threads.hpp"
#include "training/backward.hpp"

namespace carshape {

struct Sample {
  FeatureMap input;
  int variant = 0;
  Loss loss;
};

using SampleSource = std::function<Sample(Random&)>;

struct Course {
  int steps = 0, batch = 32;
  double rate = 1;       // as a share of the usual peak
  int shards = 4;        // of a batch, each with gradients of its own. Twice as many threads find work.
  double head_rate = 1;  // of the last layer, as a multiple of the others'
};

/// Where a network finds its parts in the one that it starts from.
struct Inheritance {
  /// For each variant, the parent's. If there are none, each takes the mean of the parent's biases.
  std::vector<int> variants;
  /// For each variant, the parent's channel for each of the last layer's, or -1. If there are none, that layer is new.
  std::vector<std::vector<int>> channels;
};

/// The result depends on the seed, and not on the number of threads or on where the work was interrupted.
class Learner {
 public:
  Learner(Network design, SampleSource source, const Course& course, std::uint64_t seed);

  /// Starts from a trained network with the same trunk. A layer that reads a whole map of another size stays new.
  void start_from(const Network& parent, const Inheritance& inheritance);
  void set_output_bias(int channel, float bias);
  /// Takes up to `steps` more steps and returns their mean loss.
  double advance(int steps, int threads);
  int steps_left() const { return course_.steps - step_; }
  const Network& network() const { return network_; }

  /// All that it has learnt so far, for restore() to go on from.
  std::string checkpoint();
  void restore(std::string_view checkpoint);

 private:
  const Schedule& schedule() const { return backward_.schedule(); }
  void initialise(int layer, Random& random);
  void inherit_head(const Network& parent, const Inheritance& inheritance);
  float last_bit(int layer) const;
  float rate(int layer) const;
  /// Runs `jobs`, and lets threads that would wait for them draw samples [first, end) of a step's batch.
  void run_and_draw(ThreadPool& pool, int jobs, const std::function<void(int)>& job, int step, int first, int end);
  double take_step(ThreadPool& pool);
  void update(int layer);
  void publish(int layer);
  template <class Stream>
  void transfer_state(Stream& stream);

  Network network_;
  SampleSource source_;
  Backward backward_;
  Course course_;
  std::uint64_t seed_;
  int step_ = 0;
  std::vector<Sample> next_batch_;
  std::vector<Tensors> parameters_, momentum_, second_moment_;
  std::vector<std::vector<Tensors>> gradients_;  // of each shard
};

}  // namespace carshape
