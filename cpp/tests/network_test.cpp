#include <gtest/gtest.h>

#include <map>

#include "fixtures.hpp"
#include "training/learner.hpp"

namespace carshape {
namespace {

template <class Value, class Sum>
void check_product(void (*multiply)(const Product&, const Destination&), int lowest_a, int highest_a, int largest) {
  constexpr int kPerWord = 4 / sizeof(Value);
  Random random(0);
  for (int width = 16; width <= 128; width += 16) {
    const int rows = 1 + random.below(20), terms = 1 + random.below(30);
    std::vector<Value> a(static_cast<std::size_t>(100) * kPerWord),
        b(static_cast<std::size_t>(terms) * width * kPerWord);
    for (Value& value : a) value = static_cast<Value>(lowest_a + random.below(highest_a - lowest_a + 1));
    for (Value& value : b) value = static_cast<Value>(random.below(2 * largest + 1) - largest);
    const std::vector<int> row_places = multiples(rows, 2), term_places = multiples(terms, 2);
    std::vector<Sum> out(static_cast<std::size_t>(rows) * width, 5);
    multiply({a.data(), row_places.data(), term_places.data(), rows, terms, b.data(), width}, {out.data(), true});
    for (int i = 0; i < rows * width; ++i) {
      Sum expected = 5;
      for (int t = 0; t < terms * kPerWord; ++t) {
        expected += a[(row_places[i / width] + term_places[t / kPerWord]) * kPerWord + t % kPerWord] *
                    b[(t / kPerWord * width + i % width) * kPerWord + t % kPerWord];
      }
      ASSERT_EQ(out[i], expected);
    }
  }
}

TEST(Product, MatchesThreeLoops) {
  check_product<std::int8_t, std::int32_t>(kernels().multiply_bytes, 0, 127, kSmallByte);
  check_product<std::int16_t, std::int32_t>(kernels().multiply_shorts, -3000, 3000, 3000);
  check_product<float, float>(kernels().multiply_floats, -50, 50, 50);
}

/// Small weights, whose sums fit 16 bits.
Network random_network(Size window, std::vector<Layer> layers, bool fits_16_bits) {
  Network network{window, 1, std::move(layers), {}, true};
  Random random(0);
  for (const Schedule::Step& step : Schedule(network, window).steps) {
    FixedParameters& own = network.parameters.emplace_back(
        FixedParameters{Buffer<std::int8_t>(step.weight_count), Buffer<std::int16_t>(step.bias_count),
                        Buffer<float>(step.layer.channels, 0x1p-6F), fits_16_bits});
    for (std::int8_t& weight : own.weights) weight = static_cast<std::int8_t>(random.below(31) - 15);
    for (std::int16_t& bias : own.bias) bias = static_cast<std::int16_t>(random.below(600) - 100);
  }
  return network;
}

/// One layer's map from the earlier ones, the plain way.
void plain_forward(const Network& network, const Schedule& schedule, int index, std::vector<int>& values) {
  const Layer& layer = network.layers[index];
  const FixedParameters& own = network.parameters[index];
  const MapLayout &in = schedule.maps[layer.input], &out = schedule.maps[index + 1];
  const bool last = index + 1 == count(network.layers);
  for (int i = 0; i < out.cells() * out.channels; ++i) {
    const int c = i % out.channels, x = i / out.channels % out.columns, y = i / out.channels / out.columns;
    double sum = 0;
    for (int t = 0; t < square(layer.kernel) * in.channels; ++t) {
      const int tap = t / in.channels, reach = layer.kernel / 2;
      sum += own.weights[(t / kPerWord * out.channels + c) * kPerWord + t % kPerWord] *
             values[in.place(layer.stride * x + tap % layer.kernel - reach,
                             layer.stride * y + tap / layer.kernel - reach) +
                    t % in.channels];
    }
    sum = sum * own.scales[c] + own.bias[layer.placed_bias ? i : c] / (last ? 1.0 : 16.0);
    if (layer.skip >= 0) sum += values[schedule.maps[layer.skip].place(x, y) + c];
    values[out.place(x, y) + c] = static_cast<int>(std::nearbyint(last ? sum : std::clamp(sum, 0.0, 127.0)));
  }
}

TEST(Forward, MatchesPlainLoopsInTheCellsThatAreWanted) {
  const std::vector<Layer> layers{{.input = 0, .channels = 48, .placed_bias = true},
                                  {.input = 1, .channels = 32, .stride = 2},
                                  {.input = 2, .channels = 32, .skip = 2},
                                  {.input = 3, .kernel = 1, .rectify = false}};
  for (const bool fits_16_bits : {false, true}) {
    const Network network = random_network({80, 48}, layers, fits_16_bits);
    const Schedule schedule = checked_schedule(network);
    const FeatureMap input = cell_features(noise_image(network.window));
    std::vector<int> values(schedule.maps.back().end());
    for (int i = 0; i < count(input.values); ++i)
      values[schedule.maps[0].place(i / kLanes % input.columns, i / kLanes / input.columns) + i % kLanes] =
          input.values[i] / 2;
    for (int index = 0; index < count(layers); ++index) plain_forward(network, schedule, index, values);
    const MapLayout& map = schedule.maps.back();
    Random random(1);
    std::vector<std::uint8_t> some(map.cells());
    for (std::uint8_t& flag : some) flag = random.chance(0.4) ? 1 : 0;
    for (const std::vector<std::uint8_t>& wanted : {some, {}}) {
      const Output output = forward(schedule, network, 0, input, 0, wanted);
      for (int cell = 0; cell < map.cells(); ++cell) {
        const int place = map.place(cell % map.columns, cell / map.columns);
        for (int c = place; c < place + map.channels; ++c)
          ASSERT_EQ(output.values[c], wanted.empty() || wanted[cell] != 0 ? values[c] : INT16_MIN);
      }
    }
  }
}

/// Adds one 3 x 3 layer's gradients by its parameters, its input and its skip, the plain way, for the second variant.
void plain_backward(const Schedule& schedule, int index, const Output& output, const Buffer<float>& weights,
                    std::vector<float>& flow, Tensors& gradient) {
  const Schedule::Step& step = schedule.steps[index];
  const Layer& layer = step.layer;
  const MapLayout &in = schedule.maps[index], &out = schedule.maps[index + 1];
  const int first = layer.own_weights ? step.weight_count : 0;
  for (int i = 0; i < out.cells() * out.channels; ++i) {
    const int c = i % out.channels, x = i / out.channels % out.columns, y = i / out.channels / out.columns;
    const int to = out.place(x, y) + c;
    if (index + 1 < count(schedule.steps) && output.hidden[to] == 0) continue;
    gradient.bias[step.bias_count + (layer.placed_bias ? i : c)] += flow[to];
    if (layer.skip > 0) flow[schedule.maps[layer.skip].place(x, y) + c] += flow[to];
    for (int term = 0; term < 9 * in.channels; ++term) {
      const int tap = term / in.channels, w = first + term * out.channels + c;
      const int from = in.place(layer.stride * x + tap % 3 - 1, layer.stride * y + tap / 3 - 1) + term % in.channels;
      gradient.weights[w] += flow[to] * static_cast<float>(output.hidden[from]) / (1 << kHiddenBits);
      flow[from] += flow[to] * weights[w];
    }
  }
}

double relative_miss(const Buffer<float>& found, const Buffer<float>& expected) {
  double miss = 0, size = 0;
  for (int i = 0; i < count(expected); ++i) {
    miss += square(found[i] - expected[i]);
    size += square(expected[i]);
  }
  return std::sqrt(miss / size);
}

TEST(Backward, MatchesPlainLoopsThroughSkipsBiasesAndVariants) {
  const std::vector<Layer> layers{{.input = 0, .channels = 32, .stride = 2, .placed_bias = true},  // 10 rows
                                  {.input = 1, .channels = 48, .stride = 2},
                                  {.input = 2, .channels = 48, .skip = 2},
                                  {.input = 3, .stride = 2, .own_weights = true}};
  Backward backward(Schedule({{32, 80}, 2, layers, {}}, {32, 80}));
  const Schedule& schedule = backward.schedule();
  const int size = schedule.maps.back().end();
  Random random(0);
  Output output{Scratch<std::int16_t>(size), schedule.maps.back(), Scratch<std::int8_t>(size)};
  for (int i = 0; i < size; ++i) output.hidden[i] = static_cast<std::int8_t>(std::max(0, random.below(200) - 80));
  std::vector<float> flow(size);
  for (int i = schedule.maps.back().start; i < size; ++i) flow[i] = static_cast<float>(random.normal());
  std::vector<Tensors> gradients;
  std::vector<Buffer<float>> weights;
  for (const Schedule::Step& step : schedule.steps) {
    const int weight_count = (step.layer.own_weights ? 2 : 1) * step.weight_count;
    gradients.push_back({Buffer<float>(weight_count), Buffer<float>(2UL * step.bias_count)});
    for (float& weight : weights.emplace_back(weight_count)) weight = static_cast<float>(0.05 * random.normal());
    backward.set_weights(count(weights) - 1, weights.back());
  }
  std::vector<Tensors> expected = gradients;
  const auto loss = [&](const Output& /*output*/, float* gradient) {
    std::ranges::copy(flow, gradient);
    return 0.0;
  };
  backward.run(output, 1, loss, gradients);
  for (int layer = count(weights) - 1; layer >= 0; --layer) {
    plain_backward(schedule, layer, output, weights[layer], flow, expected[layer]);
    EXPECT_LT(relative_miss(gradients[layer].weights, expected[layer].weights), 4.0 / kSmallByte) << "layer " << layer;
    EXPECT_LT(relative_miss(gradients[layer].bias, expected[layer].bias), 4.0 / kSmallByte) << "layer " << layer;
  }
}

TEST(Learner, AnHeirWithALargerWindowAnswersLikeItsParent) {
  const auto learner = [](Size window, int kernel = 3) {
    const auto source = [window](Random& random) {
      return Sample{cell_features(noise_image(window, random.next())), 1, [](const Output& output, float* gradient) {
                      const int middle = output.layout.columns / 2;
                      const double miss = Output::real(output.cell(middle, 0)[0]) - 3;
                      gradient[output.layout.place(middle, 0)] += static_cast<float>(miss);
                      return square(miss);
                    }};
    };
    const std::vector<Layer> layers{{.input = 0, .kernel = kernel, .placed_bias = true},
                                    {.input = 1, .kernel = 1, .rectify = false, .own_weights = true}};
    return Learner({window, 2, layers, {}}, source, {100, 8}, window.width);
  };
  Learner parent = learner({32, 16}), heir = learner({64, 32});
  EXPECT_GT(parent.advance(1, 1), 4);
  parent.advance(99, 1);
  heir.start_from(parent.network(), {{1, 1}, std::vector(2, multiples(kLanes, 1))});
  EXPECT_LT(heir.advance(1, 1), 0.2);
  EXPECT_THROW(learner({32, 16}, 1).start_from(parent.network(), {}), std::invalid_argument);
}

// The loss pushes every weight the same way, which is the worst case for their sums.
TEST(Learner, KeepsItsSumsWithin16Bits) {
  const auto source = [](Random& random) {
    return Sample{cell_features(noise_image({16, 16}, random.next())), 0, [](const Output& output, float* gradient) {
                    for (int c = 0; c < kLanes; ++c) gradient[output.layout.place(1, 1) + c] = c % 2 == 0 ? 1 : -1;
                    return 0.0;
                  }};
  };
  Learner learner({{16, 16}, 1, {{.input = 0, .rectify = false}}, {}}, source, {60, 4}, 0);
  learner.advance(60, 1);
  const FixedParameters& fixed = learner.network().parameters[0];
  std::map<std::tuple<int, int, bool>, int> sums;  // by run, half of a column's word, and sign
  for (int i = 0; i < count(fixed.weights); ++i) {
    const int word_row = kPerWord * kLanes;
    sums[{i / word_row / kShortRun, i % word_row / 2, fixed.weights[i] > 0}] += 127 * std::abs(fixed.weights[i]);
  }
  const int largest = std::ranges::max_element(sums, {}, [](const auto& entry) { return entry.second; })->second;
  EXPECT_TRUE(fixed.fits_16_bits);
  EXPECT_LE(largest, INT16_MAX);
  EXPECT_GT(largest, 0.9 * INT16_MAX);
}

// The answer is which half of the picture is noisy, so it can only be learnt through every kind of layer.
TEST(Learner, LearnsAndSurvivesRounding) {
  const auto picture = [](int side, std::uint64_t seed) {
    Grey image = noise_image({32, 16}, seed);
    for (int y = 0; y < 16; ++y) std::fill_n(image.row(y) + std::ptrdiff_t{16} * side, 16, 128);
    return cell_features(image);
  };
  const auto source = [&](Random& random) {
    const int side = random.below(2), variant = random.below(2);
    return Sample{picture(side, random.next()), variant, [=](const Output& output, float* gradient) {
                    const double miss = Output::real(output.cell(0, 0)[0]) - (side == variant ? 1 : -1);
                    gradient[output.layout.place(0, 0)] += static_cast<float>(miss);
                    return square(miss);
                  }};
  };
  const std::vector<Layer> layers{{.input = 0, .placed_bias = true},
                                  {.input = 1, .stride = 2},
                                  {.input = 1, .kernel = 1, .skip = 2},
                                  {.input = 3, .kernel = 0},
                                  {.input = 4, .kernel = 1, .rectify = false, .own_weights = true}};
  Learner learner({{32, 16}, 2, layers, {}}, source, {150, 16}, 0);
  learner.advance(150, 1);
  const Network& network = learner.network();
  for (int n = 0; n < 8; ++n) {
    const Output output = forward(checked_schedule(network), network, n % 2, picture(n / 4, n));
    EXPECT_NEAR(Output::real(output.cell(0, 0)[0]), n % 2 == n / 4 ? 1 : -1, 0.25);
  }
}

}  // namespace
}  // namespace carshape
