#include <gtest/gtest.h>

#include "training/calibration.hpp"
#include "training/landmark_loss.hpp"
#include "training/object_loss.hpp"

namespace carshape {
namespace {

Output random_output(const MapLayout& layout, int reach) {
  Output output{Scratch<std::int16_t>(layout.end()), layout, Scratch<std::int8_t>(1)};
  Random random(0);
  for (int i = 0; i < layout.end(); ++i)
    output.values[i] = static_cast<std::int16_t>(random.below(2 * reach + 1) - reach);
  return output;
}

/// By central differences.
template <class Loss>
double slope_at(Output& output, int place, const Loss& loss) {
  ++output.values[place];
  const double above = loss();
  output.values[place] -= 2;
  const double below = loss();
  ++output.values[place];
  return (above - below) / Output::real(2);
}

TEST(Loss, AnObjectsGradientIsItsSlope) {
  Output output = random_output({2, 2, kLanes}, 500);
  const ObjectHead head{{8, 8}, {48, 48}, 4, 3};
  for (const double presence : {0.0, 0.7}) {
    const ObjectTarget target{1, 0, presence, {{-5, -9, 60, 35}, 2, 1}};
    std::vector<float> gradient(output.layout.end()), unused = gradient;
    object_loss(output, head, target, gradient.data());
    EXPECT_NE(gradient[output.layout.place(1, 0)], 0);
    for (int i = 0; i < count(gradient); ++i)
      EXPECT_NEAR(gradient[i], slope_at(output, i, [&] { return object_loss(output, head, target, unused.data()); }),
                  5e-3);
  }
}

TEST(Loss, ARegionToIgnoreTeachesNothing) {
  const Output output = random_output({8, 4, kLanes}, 200);
  std::vector<float> gradient(output.layout.end());
  dense_loss(output, {{8, 8}, {48, 48}}, {}, {{0, 0, 24, 32}}, gradient.data());
  EXPECT_EQ(gradient[output.layout.place(1, 1)], 0);
  EXPECT_GT(gradient[output.layout.place(6, 1)], 0);
}

// Its terms are weighed by factors that are held still, so it is the slope of no one function. Its rest is checked.
TEST(Loss, DescendingTheLandmarkGradientEndsAtTheLabels) {
  constexpr Size kWindow{64, 48};
  Output output = random_output({8, 6, 2 * kLanes}, 100);
  const Points points{{13.3, 30.9}, {50.2, 7.7}, {30, 30}};
  const int unlabelled = output.values[output.layout.place(3, 3) + 2];
  std::vector<float> real(output.values.data(), output.values.data() + output.layout.end());
  for (int step = 1500; step > 0; --step) {
    std::vector<float> gradient(real.size());
    landmark_loss(output, kWindow, points, {kShown, kHidden, kUnlabelled}, gradient.data());
    for (int i = 0; i < count(real); ++i) {
      real[i] -= 0.1F * static_cast<float>(step) * gradient[i];
      output.values[i] = static_cast<std::int16_t>(std::lround(real[i]));
    }
  }
  for (int k = 0; k < 2; ++k) {
    const Measurement seen = read_landmark(output, kWindow, k, Peaks(output, 3)[k]);
    EXPECT_LT(norm(seen.position - points[k]), 1);
    EXPECT_GT(k == 0 ? seen.visible : -seen.visible, 2);
  }
  EXPECT_EQ(output.values[output.layout.place(3, 3) + 2], unlabelled);
}

TEST(Logistic, RecoversTheWeightsThatMadeItsData) {
  Random random(0);
  std::vector<double> features, truths;
  for (int n = 0; n < 5000; ++n) {
    const double a = random.normal(), b = random.normal();
    features.insert(features.end(), {1, a, b});
    truths.push_back(random.chance(sigmoid(-1 + 2 * a - 0.5 * b)) ? 1 : 0);
  }
  const std::vector<double> expected{-1, 2, -0.5}, found = fit_logistic(features, truths, std::vector(3, 0.0), 0.1);
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(found[i], expected[i], 0.12);
}

}  // namespace
}  // namespace carshape
