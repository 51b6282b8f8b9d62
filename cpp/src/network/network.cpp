#include "network/network.hpp"

namespace carshape {
namespace {

constexpr int kMaxLayers = 32, kMaxChannels = 2048, kMaxWindow = 1024, kMaxValues = 1 << 24;

void check_layer(const Layer& layer, const std::vector<MapLayout>& maps) {
  require(layer.input >= 0 && layer.input < count(maps) && layer.skip >= -1 && layer.skip < count(maps),
          "a layer reads a map that does not exist");
  require(layer.channels > 0 && layer.channels <= kMaxChannels && layer.channels % kLanes == 0,
          "a layer has a bad number of channels");
  require((layer.kernel == 0 || layer.kernel == 1 || layer.kernel == 3) && (layer.stride == 1 || layer.stride == 2),
          "a layer has a bad kernel or stride");
  require(layer.skip < 0 || maps[layer.skip].channels == layer.channels, "a layer adds a map of another depth");
}

Plan::Step plan_step(const Layer& layer, const std::vector<MapLayout>& maps, int per_word) {
  const MapLayout &in = maps[layer.input], &out = maps.back();
  Plan::Step step{layer, {}, {}, {}, {}};
  const int reach = layer.kernel / 2;
  for (int y = 0; y < out.rows; ++y) {
    for (int x = 0; x < out.columns; ++x) {
      step.rows.push_back(in.place(x * layer.stride - reach, y * layer.stride - reach) / per_word);
      step.places.push_back(out.place(x, y));
      if (layer.skip < 0) continue;
      const MapLayout& skip = maps[layer.skip];
      step.skip_places.push_back(skip.place(x * skip.columns / out.columns, y * skip.rows / out.rows));
    }
  }
  const int width = layer.kernel == 0 ? in.columns : layer.kernel, height = layer.kernel == 0 ? in.rows : layer.kernel;
  require(static_cast<double>(width) * height * in.channels * out.channels <= kMaxValues, "a layer is too large");
  for (int y = 0; y < height; ++y) {
    const int first = (in.place(0, y) - in.place(0, 0)) / per_word;
    for (int i = 0; i < width * in.channels / per_word; ++i) step.terms.push_back(first + i);
  }
  step.weight_count = count(step.terms) * per_word * out.channels;
  step.bias_count = (layer.placed_bias ? out.cells() : 1) * out.channels;
  return step;
}

template <class Value>
void clear_border(const MapLayout& map, Value* values) {
  std::fill(values + map.start, values + map.place(0, 0), Value{});
  for (int y = 0; y + 1 < map.rows; ++y) std::fill_n(values + map.place(map.columns, y), 2 * map.channels, Value{});
  std::fill(values + map.place(map.columns, map.rows - 1), values + map.end(), Value{});
}

/// Features lose their last bit, to fit the range of a hidden value.
template <class Value>
void load_input(const FeatureMap& input, int column, const MapLayout& map, Value* values) {
  for (int y = 0; y < map.rows; ++y) {
    const std::uint8_t* __restrict source = &input.values[input.place(column, y)];
    Value* __restrict target = values + map.place(0, y);
    for (int i = 0, length = map.columns * kLanes; i < length; ++i) {
      const auto level = static_cast<Value>(source[i] >> 1);
      target[i] = std::is_integral_v<Value> ? level : static_cast<Value>(level / float{1 << kHiddenBits});
    }
  }
}

}  // namespace

Plan::Plan(const std::vector<Layer>& layers, Size window, int per_word) {
  require(!layers.empty() && count(layers) <= kMaxLayers, "a network has a bad number of layers");
  for (const int side : {window.width, window.height}) {
    require(side > 0 && side <= kMaxWindow && side % kTile == 0, "a network has a bad window");
  }
  maps.push_back({window.width / kCellStep, window.height / kCellStep, kLanes, 0});
  for (const Layer& layer : layers) {
    check_layer(layer, maps);
    const auto shrunk = [&](int side) { return layer.kernel == 0 ? 1 : (side + layer.stride - 1) / layer.stride; };
    maps.push_back(
        {shrunk(maps[layer.input].columns), shrunk(maps[layer.input].rows), layer.channels, maps.back().end()});
    require(maps.back().end() <= kMaxValues, "a network is too large");
    steps.push_back(plan_step(layer, maps, per_word));
    largest_output = std::max(largest_output, maps.back().cells() * layer.channels);
  }
}

Plan checked_plan(const Network& network) {
  Plan plan(network.layers, network.window, 4);
  require(network.variants > 0 && network.parameters.size() == network.layers.size(), "a network lacks parameters");
  for (int i = 0; i < count(plan.steps); ++i) {
    const Plan::Step& step = plan.steps[i];
    const auto variants = static_cast<std::size_t>(network.variants);
    const std::size_t sets = step.layer.own_weights ? variants : 1;
    require(step.layer.input == 0 || network.layers[step.layer.input - 1].rectify,
            "a layer multiplies negative values");
    require(network.parameters[i].weights.size() == sets * step.weight_count &&
                network.parameters[i].scales.size() == sets * step.layer.channels &&
                network.parameters[i].bias.size() == variants * step.bias_count,
            "a layer has the wrong number of parameters");
  }
  return plan;
}

template <class Parameters>
Output<typename Parameters::Wide> forward(const Plan& plan, const std::vector<Parameters>& parameters, int variant,
                                          const FeatureMap& input, int column) {
  using Hidden = typename Parameters::Hidden;
  using Wide = typename Parameters::Wide;
  using Sum = typename Parameters::Sum;
  constexpr bool kInteger = std::is_integral_v<Hidden>;
  thread_local Buffer<Hidden> hidden_space;
  thread_local Buffer<Wide> output_space;
  thread_local Buffer<Sum> sum_space;
  Hidden* values = room(hidden_space, plan.maps.back().end());
  Sum* sums = room(sum_space, plan.largest_output);
  Wide* output = nullptr;
  if constexpr (kInteger) {
    output = room(output_space, plan.maps.back().end());
  } else {
    output = values;
  }
  const Kernels& kernel = kernels();
  load_input(input, column, plan.maps[0], values);
  for (int i = 0; i < count(plan.steps); ++i) {
    const Plan::Step& step = plan.steps[i];
    const Layer& layer = step.layer;
    if (layer.kernel == 3) clear_border(plan.maps[layer.input], values);
    const auto chosen = static_cast<std::size_t>(variant), set = layer.own_weights ? chosen : 0;
    const Product product{values,
                          step.rows.data(),
                          step.terms.data(),
                          count(step.rows),
                          count(step.terms),
                          &parameters[i].weights[set * step.weight_count],
                          layer.channels,
                          sums,
                          false};
    Activation<Sum, Hidden, Wide> activation{sums,
                                             nullptr,
                                             &parameters[i].bias[chosen * step.bias_count],
                                             layer.skip >= 0 ? values : nullptr,
                                             step.places.data(),
                                             step.skip_places.data(),
                                             count(step.places),
                                             layer.channels,
                                             layer.placed_bias ? layer.channels : 0,
                                             layer.rectify,
                                             values,
                                             i + 1 == count(plan.steps) ? output : nullptr};
    if constexpr (kInteger) {
      activation.scales = &parameters[i].scales[set * layer.channels];
      kernel.multiply_bytes(product);
      kernel.activate_integers(activation);
    } else {
      kernel.multiply_floats(product);
      kernel.activate_floats(activation);
    }
  }
  return {output, plan.maps.back()};
}

template Output<float> forward(const Plan&, const std::vector<RealParameters>&, int, const FeatureMap&, int);
template Output<std::int16_t> forward(const Plan&, const std::vector<FixedParameters>&, int, const FeatureMap&, int);

}  // namespace carshape
