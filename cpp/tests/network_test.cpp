#include <gtest/gtest.h>

#include "fixtures.hpp"
#include "network/learner.hpp"

namespace carshape {
namespace {

template <class Value, class Sum>
void check_product(void (*multiply)(const Product&), int lowest_a, int largest) {
  constexpr int kPerWord = 4 / sizeof(Value);
  Random random(0);
  for (int width = 16; width <= 128; width += 16) {
    const int rows = 1 + random.below(20), terms = 1 + random.below(30);
    std::vector<Value> a(static_cast<std::size_t>(100) * kPerWord),
        b(static_cast<std::size_t>(terms) * width * kPerWord);
    for (Value& value : a) value = static_cast<Value>(lowest_a + random.below(largest - lowest_a + 1));
    for (Value& value : b) value = static_cast<Value>(random.below(2 * largest + 1) - largest);
    const std::vector<int> row_places = multiples(rows, 2), term_places = multiples(terms, 2);
    std::vector<Sum> out(static_cast<std::size_t>(rows) * width, 5);
    multiply({a.data(), row_places.data(), term_places.data(), rows, terms, b.data(), width, out.data(), true});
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
  check_product<std::int8_t, std::int32_t>(kernels().multiply_bytes, 0, 127);
  check_product<std::int16_t, std::int32_t>(kernels().multiply_shorts, -3000, 3000);
  check_product<float, float>(kernels().multiply_floats, -50, 50);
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
    return Lesson{picture(side, random.next()), variant, [=](const Output& output, float* gradient) {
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
  Learner learner({{32, 16}, 2, layers, {}}, source, 150, 16, 0);
  learner.advance(150, 1);
  const Network& network = learner.network();
  for (int n = 0; n < 8; ++n) {
    const auto output = forward(checked_plan(network), network.parameters, n % 2, picture(n / 4, n));
    EXPECT_NEAR(output.real(output.cell(0, 0)[0]), n % 2 == n / 4 ? 1 : -1, 0.25);
  }
}

}  // namespace
}  // namespace carshape
