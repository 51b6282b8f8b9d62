// A small convolutional regressor over HOG cells. It runs in 8-bit integers, so every CPU gives the same answer.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "buffer.hpp"
#include "image/features.hpp"

namespace carshape {

/// Maps are numbered from 0, the input; layer i writes map i + 1.
struct Layer {
  int input = 0;
  int channels = kLanes;
  int kernel = 3;  // 1, 3, or 0 for the whole map
  int stride = 1;
  int skip = -1;  // a map added before the activation, enlarged if it is smaller
  bool rectify = true;
  bool own_weights = false;  // one set of weights per variant; biases always are
  bool placed_bias = false;  // one bias per cell, which tells the layer where it is
};

/// As trained.
struct RealParameters {
  using Hidden = float;
  using Sum = float;
  using Wide = float;
  Buffer<float> weights;  // variant, term, channel
  Buffer<float> bias;     // variant, cell, channel
};

/// As used.
struct FixedParameters {
  using Hidden = std::int8_t;
  using Sum = std::int32_t;
  using Wide = std::int16_t;
  Buffer<std::int8_t> weights;  // each four terms are interleaved
  Buffer<std::int16_t> bias;
  Buffer<float> scales;  // variant, channel: from a sum to units of the result's last bit
};

/// Variants share most weights: one network serves every view.
struct Network {
  Size window;
  int variants = 1;
  std::vector<Layer> layers;
  std::vector<FixedParameters> parameters;
};

/// A map's place in the workspace. A border of zeros, one cell wide, surrounds it.
struct MapLayout {
  int columns = 0, rows = 0, channels = 0, start = 0;

  int place(int column, int row) const { return start + ((row + 1) * (columns + 2) + column + 1) * channels; }
  int cells() const { return columns * rows; }
  int end() const { return start + (columns + 2) * (rows + 2) * channels; }
};

/// The address tables that run some layers on a window of one size.
struct Plan {
  struct Step {
    Layer layer;
    std::vector<int> rows, terms;  // in 32-bit words
    std::vector<int> places, skip_places;
    int weight_count = 0, bias_count = 0;  // of one variant
  };

  Plan() = default;
  /// Refuses layers that do not fit together. `per_word` is 1 for floats and 4 for integers.
  Plan(const std::vector<Layer>& layers, Size window, int per_word);

  std::vector<MapLayout> maps;
  std::vector<Step> steps;
  int largest_output = 0;
};

template <class Value>
struct Output {
  const Value* values;
  MapLayout layout;

  const Value* cell(int column, int row) const { return values + layout.place(column, row); }
  static double real(Value value) { return std::is_integral_v<Value> ? value / double{1 << kValueBits} : value; }
};

/// Reads the input from `column` on. The result lives until this thread's next call; with floats, so does every map.
template <class Parameters>
Output<typename Parameters::Wide> forward(const Plan& plan, const std::vector<Parameters>& parameters, int variant,
                                          const FeatureMap& input, int column = 0);

/// Checks the network's sizes against each other.
Plan checked_plan(const Network& network);

}  // namespace carshape
