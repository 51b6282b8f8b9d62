// A small convolutional regressor over HOG cells. It runs in 8-bit integers, so every CPU gives the same answer.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.hpp"
#include "image/features.hpp"

namespace carshape {

inline constexpr int kMaxChannels = 4096;
inline constexpr int kPerWord = 4;  // hidden values in a word of the product

/// Maps are numbered from 0, the input; layer i writes map i + 1.
struct Layer {
  bool operator==(const Layer&) const = default;

  int input = 0;
  int channels = kLanes;
  int kernel = 3;  // 1, 3, or 0 for the whole map
  int stride = 1;
  int skip = -1;  // a map added before the activation, enlarged if it is smaller
  bool rectify = true;
  bool own_weights = false;  // one set of weights per variant; biases always are
  bool placed_bias = false;  // one bias per cell, which tells the layer where it is
};

struct FixedParameters {
  Buffer<std::int8_t> weights;  // variant, term, channel; each four terms are interleaved
  Buffer<std::int16_t> bias;    // variant, cell, channel
  Buffer<float> scales;         // variant, channel: from a sum to units of the result's last bit
  bool fits_16_bits = false;    // see kShortRun
};

/// Variants share most weights: one network serves every view.
struct Network {
  Size window;
  int variants = 1;
  std::vector<Layer> layers;
  std::vector<FixedParameters> parameters;
  bool with_chroma = false;  // whether each cell's chroma follows its HOG in the input
};

/// A map's place in the workspace. A border of zeros, one cell wide, surrounds it.
struct MapLayout {
  int columns = 0, rows = 0, channels = 0, start = 0;

  int place(int column, int row) const { return start + ((row + 1) * (columns + 2) + column + 1) * channels; }
  int cells() const { return columns * rows; }
  int end() const { return start + (columns + 2) * (rows + 2) * channels; }
};

/// The address tables that run some layers on a window of one size.
struct Schedule {
  struct Step {
    Layer layer;
    std::vector<int> rows, terms;  // in 32-bit words
    std::vector<int> places, skip_places;
    int weight_count = 0, bias_count = 0;  // of one variant
    Blank above{}, below{};
  };

  Schedule() = default;
  /// Refuses layers that do not fit together.
  Schedule(const Network& network, Size window);

  std::vector<MapLayout> maps;
  std::vector<Step> steps;
  int largest_output = 0;
  int first_local = 0;  // from this step on, a cell is needed only for the same cell of the output
};

/// All that a forward pass computed. Both arrays are indexed by the maps' layouts.
struct Output {
  const std::int16_t* cell(int column, int row) const { return &values[layout.place(column, row)]; }
  static double real(int value) { return value / double{1 << kValueBits}; }

  Scratch<std::int16_t> values;  // the last map
  MapLayout layout;
  Scratch<std::int8_t> hidden;  // the others
};

/// Reads the input from `column` on. If `wanted` has a flag for each cell of the output, the others hold the least
/// value.
Output forward(const Schedule& schedule, const Network& network, int variant, const FeatureMap& input, int column = 0,
               std::span<const std::uint8_t> wanted = {});

/// Checks the network's sizes against each other.
Schedule checked_schedule(const Network& network);

/// A network that is ready to run on its own window, or none.
struct Stage {
  explicit operator bool() const { return !network.layers.empty(); }
  Output run(const FeatureMap& input, int variant = 0, int column = 0,
             std::span<const std::uint8_t> wanted = {}) const {
    return forward(schedule, network, variant, input, column, wanted);
  }

  Network network;
  Schedule schedule;  // derived on load
};

}  // namespace carshape
