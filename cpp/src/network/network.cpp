#include "network/network.hpp"

#include <array>
#include <cstring>

namespace carshape {
namespace {

constexpr int kMaxLayers = 32, kMaxWindow = 2048, kMaxValues = 1 << 24;

void check_layer(const Layer& layer, const std::vector<MapLayout>& maps) {
  require(layer.input >= 0 && layer.input < count(maps) && layer.skip >= -1 && layer.skip < count(maps),
          "a layer reads a map that does not exist");
  require(layer.channels > 0 && layer.channels <= kMaxChannels && layer.channels % kLanes == 0,
          "a layer has a bad number of channels");
  require((layer.kernel == 0 || layer.kernel == 1 || layer.kernel == 3) && (layer.stride == 1 || layer.stride == 2),
          "a layer has a bad kernel or stride");
  require(layer.skip < 0 || maps[layer.skip].channels == layer.channels, "a layer adds a map of another depth");
}

Schedule::Step schedule_step(const Layer& layer, const std::vector<MapLayout>& maps) {
  const MapLayout &in = maps[layer.input], &out = maps.back();
  Schedule::Step step{layer, {}, {}, {}, {}};
  const int reach = layer.kernel / 2;
  const MapLayout& skip = maps[std::max(layer.skip, 0)];
  std::vector<int> skip_columns(layer.skip < 0 ? 0 : out.columns);
  for (int x = 0; x < count(skip_columns); ++x) skip_columns[x] = x * skip.columns / out.columns * skip.channels;
  step.rows.resize(out.cells());
  step.places.resize(out.cells());
  step.skip_places.resize(layer.skip < 0 ? 0 : out.cells());
  for (int y = 0, cell = 0; y < out.rows; ++y, cell += out.columns) {
    const int read = in.place(-reach, y * layer.stride - reach) / kPerWord,
              pitch = layer.stride * in.channels / kPerWord;
    const int written = out.place(0, y), added = skip.place(0, y * skip.rows / out.rows);
    for (int x = 0, columns = out.columns, channels = out.channels; x < columns; ++x) {
      step.rows[cell + x] = read + x * pitch;
      step.places[cell + x] = written + x * channels;
    }
    for (int x = 0; x < count(skip_columns); ++x) step.skip_places[cell + x] = added + skip_columns[x];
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

/// Sixteen bytes lose their last bits, to fit the range of a hidden value.
void copy_halved(const void* source, std::int8_t* target) {
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), source, kLanes);
  for (std::uint64_t& half : halves) half = half >> 1 & 0x7f7f7f7f7f7f7f7f;
  std::memcpy(target, halves.data(), kLanes);
}

/// Each cell holds its HOG, then its chroma if the network reads that.
void load_input(const FeatureMap& input, int column, const MapLayout& map, std::int8_t* values) {
  const std::ptrdiff_t columns = map.columns, channels = map.channels;
  for (int y = 0; y < map.rows; ++y) {
    std::int8_t* row = values + map.place(0, y);
    const std::uint8_t* hog = &input.values[input.place(column, y)];
    for (int x = 0; x < columns; ++x) copy_halved(hog + x * kLanes, row + x * channels);
    const Chroma* chroma = input.chroma.empty() ? nullptr : &input.chroma[y * input.columns + column];
    for (int x = 0; channels > kLanes && x < columns; ++x) {
      const Chroma own = chroma != nullptr ? chroma[x] : Chroma{};
      std::memcpy(row + x * channels + kLanes, own.data(), kChromaChannels);
    }
  }
}

/// A step's tables for some of its cells.
struct Selection {
  Selection(const Schedule::Step& step, std::span<const std::uint8_t> wanted)
      : rows(wanted.size()), places(wanted.size()), skip_places(wanted.size()) {
    for (std::size_t cell = 0; cell < wanted.size(); size += wanted[cell++]) {
      rows[size] = step.rows[cell];
      places[size] = step.places[cell];
      if (step.layer.skip >= 0) skip_places[size] = step.skip_places[cell];
    }
  }

  Scratch<int> rows, places, skip_places;
  int size = 0;
};

}  // namespace

Schedule::Schedule(const Network& network, Size window) {
  const std::vector<Layer>& layers = network.layers;
  require(!layers.empty() && count(layers) <= kMaxLayers, "a network has a bad number of layers");
  for (const int side : {window.width, window.height}) {
    require(side > 0 && side <= kMaxWindow && side % kTile == 0, "a network has a bad window");
  }
  maps.push_back(
      {window.width / kCellStep, window.height / kCellStep, kLanes + (network.with_chroma ? kChromaChannels : 0), 0});
  for (const Layer& layer : layers) {
    check_layer(layer, maps);
    const auto shrunk = [&](int side) { return layer.kernel == 0 ? 1 : (side + layer.stride - 1) / layer.stride; };
    maps.push_back({shrunk(maps[layer.input].columns), shrunk(maps[layer.input].rows), layer.channels,
                    round_up(maps.back().end(), kLanes)});
    require(maps.back().end() <= kMaxValues, "a network is too large");
    steps.push_back(schedule_step(layer, maps));
    largest_output = std::max(largest_output, maps.back().cells() * layer.channels);
  }
  for (first_local = count(layers); first_local > 0 && !layers[first_local - 1].placed_bias;) {
    const Layer& layer = layers[--first_local];
    if (layer.kernel != 1 || layer.stride != 1 || layer.input != first_local || layer.skip >= 0) break;
  }
}

Schedule checked_schedule(const Network& network) {
  Schedule schedule(network, network.window);
  require(network.variants > 0 && network.parameters.size() == network.layers.size(), "a network lacks parameters");
  for (int i = 0; i < count(schedule.steps); ++i) {
    const Schedule::Step& step = schedule.steps[i];
    const auto variants = static_cast<std::size_t>(network.variants);
    const std::size_t sets = step.layer.own_weights ? variants : 1;
    require(step.layer.input == 0 || network.layers[step.layer.input - 1].rectify,
            "a layer multiplies negative values");
    require(network.parameters[i].weights.size() == sets * step.weight_count &&
                network.parameters[i].scales.size() == sets * step.layer.channels &&
                network.parameters[i].bias.size() == variants * step.bias_count,
            "a layer has the wrong number of parameters");
  }
  return schedule;
}

Output forward(const Schedule& schedule, const Network& network, int variant, const FeatureMap& input, int column,
               std::span<const std::uint8_t> wanted) {
  const MapLayout& last = schedule.maps.back();
  Output out{Scratch<std::int16_t>(last.end()), last, Scratch<std::int8_t>(last.end())};
  std::int8_t* hidden = out.hidden.data();
  const Kernels& kernel = kernels();
  load_input(input, column, schedule.maps[0], hidden);
  for (int i = 0; i < count(schedule.steps); ++i) {
    const Schedule::Step& step = schedule.steps[i];
    const Layer& layer = step.layer;
    const FixedParameters& own = network.parameters[i];
    if (layer.kernel == 3) clear_border(schedule.maps[layer.input], hidden);
    const auto chosen = static_cast<std::size_t>(variant), set = layer.own_weights ? chosen : 0;
    Product product{hidden,           step.rows.data(),  step.terms.data(),
                    count(step.rows), count(step.terms), &own.weights[set * step.weight_count],
                    layer.channels,   step.above,        step.below};
    Activation activation{&own.scales[set * layer.channels],
                          &own.bias[chosen * step.bias_count],
                          layer.skip >= 0 ? hidden : nullptr,
                          step.places.data(),
                          step.skip_places.data(),
                          layer.placed_bias,
                          layer.rectify,
                          own.fits_16_bits,
                          hidden,
                          i + 1 == count(schedule.steps) ? out.values.data() : nullptr};
    if (wanted.empty() || i < schedule.first_local) {
      kernel.run_layer(product, activation);
      continue;
    }
    const Selection some(step, wanted);
    product.rows = some.rows.data();
    product.row_count = some.size;
    product.blank_start = product.blank_end = {};
    activation.places = some.places.data();
    activation.skip_places = some.skip_places.data();
    kernel.run_layer(product, activation);
  }
  for (int cell = 0; cell < count(wanted); ++cell) {
    if (wanted[cell] == 0) std::fill_n(&out.values[schedule.steps.back().places[cell]], last.channels, INT16_MIN);
  }
  return out;
}

}  // namespace carshape
