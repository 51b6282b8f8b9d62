#include "network/network.hpp"

#include <array>
#include <cstring>

namespace carshape {
namespace {

constexpr int kMaxLayers = 32, kMaxWindow = 1024, kMaxValues = 1 << 24;

void check_layer(const Layer& layer, const std::vector<MapLayout>& maps) {
  require(layer.input >= 0 && layer.input < count(maps) && layer.skip >= -1 && layer.skip < count(maps),
          "a layer reads a map that does not exist");
  require(layer.channels > 0 && layer.channels <= kMaxChannels && layer.channels % kLanes == 0,
          "a layer has a bad number of channels");
  require((layer.kernel == 0 || layer.kernel == 1 || layer.kernel == 3) && (layer.stride == 1 || layer.stride == 2),
          "a layer has a bad kernel or stride");
  require(layer.skip < 0 || maps[layer.skip].channels == layer.channels, "a layer adds a map of another depth");
}

Plan::Step plan_step(const Layer& layer, const std::vector<MapLayout>& maps) {
  const MapLayout &in = maps[layer.input], &out = maps.back();
  Plan::Step step{layer, {}, {}, {}, {}};
  const int reach = layer.kernel / 2;
  for (int y = 0; y < out.rows; ++y) {
    for (int x = 0; x < out.columns; ++x) {
      step.rows.push_back(in.place(x * layer.stride - reach, y * layer.stride - reach) / kPerWord);
      step.places.push_back(out.place(x, y));
      if (layer.skip < 0) continue;
      const MapLayout& skip = maps[layer.skip];
      step.skip_places.push_back(skip.place(x * skip.columns / out.columns, y * skip.rows / out.rows));
    }
  }
  const int width = layer.kernel == 0 ? in.columns : layer.kernel, height = layer.kernel == 0 ? in.rows : layer.kernel;
  require(static_cast<double>(width) * height * in.channels * out.channels <= kMaxValues, "a layer is too large");
  for (int y = 0; y < height; ++y) {
    const int first = (in.place(0, y) - in.place(0, 0)) / kPerWord;
    for (int i = 0; i < width * in.channels / kPerWord; ++i) step.terms.push_back(first + i);
  }
  if (reach > 0) step.above = {out.columns, count(step.terms) / height};
  if ((out.rows - 1) * layer.stride + reach == in.rows) step.below = step.above;
  step.weight_count = count(step.terms) * kPerWord * out.channels;
  step.bias_count = (layer.placed_bias ? out.cells() : 1) * out.channels;
  return step;
}

void clear_border(const MapLayout& map, std::int8_t* values) {
  std::fill(values + map.start, values + map.place(0, 0), 0);
  for (int y = 0; y + 1 < map.rows; ++y) std::fill_n(values + map.place(map.columns, y), 2 * map.channels, 0);
  std::fill(values + map.place(map.columns, map.rows - 1), values + map.end(), 0);
}

/// HOG loses its last bit, to fit the range of a hidden value.
void load_input(const FeatureMap& input, int column, const MapLayout& map, std::int8_t* values) {
  const bool tinted = map.channels > kLanes;
  for (int y = 0; y < map.rows; ++y) {
    const std::uint8_t* source = &input.values[input.place(column, y)];
    const Tint* tints = input.tints.empty() ? nullptr : &input.tints[y * input.columns + column];
    std::int8_t* target = values + map.place(0, y);
    for (int x = 0, columns = map.columns, channels = map.channels; x < columns;
         ++x, source += kLanes, target += channels) {
      std::array<std::uint64_t, 2> halves{};
      std::memcpy(halves.data(), source, kLanes);
      for (std::uint64_t& half : halves) half = half >> 1 & 0x7f7f7f7f7f7f7f7f;
      std::memcpy(target, halves.data(), kLanes);
      const Tint tint = tints != nullptr ? tints[x] : Tint{};
      if (tinted) std::memcpy(target + kLanes, tint.data(), kTints);
    }
  }
}

/// A step for some of its cells. It lives until this thread's next call.
const Plan::Step& part_of(const Plan::Step& step, std::span<const std::uint8_t> wanted) {
  thread_local Plan::Step part;
  part = step;
  part.above = part.below = {};
  for (std::vector<int>* table : {&part.rows, &part.places, &part.skip_places}) {
    std::size_t kept = 0;
    for (std::size_t cell = 0; cell < table->size(); kept += wanted[cell++]) (*table)[kept] = (*table)[cell];
    table->resize(kept);
  }
  return part;
}

}  // namespace

Plan::Plan(const Network& network, Size window) {
  const std::vector<Layer>& layers = network.layers;
  require(!layers.empty() && count(layers) <= kMaxLayers, "a network has a bad number of layers");
  for (const int side : {window.width, window.height}) {
    require(side > 0 && side <= kMaxWindow && side % kTile == 0, "a network has a bad window");
  }
  maps.push_back({window.width / kCellStep, window.height / kCellStep, kLanes + (network.tinted ? kTints : 0), 0});
  for (const Layer& layer : layers) {
    check_layer(layer, maps);
    const auto shrunk = [&](int side) { return layer.kernel == 0 ? 1 : (side + layer.stride - 1) / layer.stride; };
    maps.push_back({shrunk(maps[layer.input].columns), shrunk(maps[layer.input].rows), layer.channels,
                    round_up(maps.back().end(), kLanes)});
    require(maps.back().end() <= kMaxValues, "a network is too large");
    steps.push_back(plan_step(layer, maps));
    largest_output = std::max(largest_output, maps.back().cells() * layer.channels);
  }
  for (first_local = count(layers); first_local > 0 && !layers[first_local - 1].placed_bias;) {
    const Layer& layer = layers[--first_local];
    if (layer.kernel != 1 || layer.stride != 1 || layer.input != first_local || layer.skip >= 0) break;
  }
}

Plan checked_plan(const Network& network) {
  Plan plan(network, network.window);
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

Output forward(const Plan& plan, const std::vector<FixedParameters>& parameters, int variant, const FeatureMap& input,
               int column, std::span<const std::uint8_t> wanted) {
  thread_local Buffer<std::int8_t> hidden_space;
  thread_local Buffer<std::int16_t> output_space;
  std::int8_t* values = room(hidden_space, plan.maps.back().end());
  std::int16_t* output = room(output_space, plan.maps.back().end());
  const Kernels& kernel = kernels();
  load_input(input, column, plan.maps[0], values);
  for (int i = 0; i < count(plan.steps); ++i) {
    const Plan::Step& step = wanted.empty() || i < plan.first_local ? plan.steps[i] : part_of(plan.steps[i], wanted);
    const Layer& layer = step.layer;
    if (layer.kernel == 3) clear_border(plan.maps[layer.input], values);
    const auto chosen = static_cast<std::size_t>(variant), set = layer.own_weights ? chosen : 0;
    kernel.run_layer(
        {values, step.rows.data(), step.terms.data(), count(step.rows), count(step.terms),
         &parameters[i].weights[set * step.weight_count], layer.channels, step.above, step.below},
        {&parameters[i].scales[set * layer.channels], &parameters[i].bias[chosen * step.bias_count],
         layer.skip >= 0 ? values : nullptr, step.places.data(), step.skip_places.data(), layer.placed_bias,
         layer.rectify, parameters[i].modest, values, i + 1 == count(plan.steps) ? output : nullptr});
  }
  for (int cell = 0; cell < count(wanted); ++cell) {
    if (wanted[cell] == 0) std::fill_n(output + plan.steps.back().places[cell], plan.maps.back().channels, INT16_MIN);
  }
  return {output, plan.maps.back(), values};
}

}  // namespace carshape
