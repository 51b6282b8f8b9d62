#include <gtest/gtest.h>

#include "fixtures.hpp"
#include "image/features.hpp"

namespace carshape {
namespace {

TEST(Warp, ReproducesARampUnderAnyMap) {
  Grey ramp({600, 500});
  const auto level = [](Point p) { return 0.2 * p.x + 0.25 * p.y; };
  for (int y = 0; y < 500; ++y) {
    for (int x = 0; x < 600; ++x) ramp.row(y)[x] = static_cast<std::uint8_t>(std::lround(level({1.0 * x, 1.0 * y})));
  }
  Random random(0);
  for (int n = 0; n < 40; ++n) {
    const Affine map =
        (Affine::rotation(random.uniform(0, 7)) * Affine::scaling(random.uniform(0.3, 9), -random.uniform(0.3, 9)))
            .pinned({16, 12}, {300, 250});
    Grey window = warp(ramp.view(), map, {33, 24});
    for (int i = 0; i < 33 * 24; ++i) {
      const int x = i % 33, y = i / 33;
      ASSERT_NEAR(window.row(y)[x], level(map(Point{1.0 * x, 1.0 * y})), 1.6);
    }
  }
}

TEST(Grey, MatchesTheFormulaAtEveryWidth) {
  const Grey source = noise_image({320, 1});
  for (const int channels : {3, 4}) {
    for (int width = 1; width < 70; ++width) {
      const std::vector<std::uint8_t> row(source.pixels.begin(), source.pixels.begin() + width * channels);
      const Grey grey = to_grey({row.data(), width, 1, 0, channels});
      for (int x = 0; x < width; ++x) {
        const std::uint8_t* bgr = &row[x * channels];
        ASSERT_NEAR(grey.pixels[x], 0.114 * bgr[0] + 0.587 * bgr[1] + 0.299 * bgr[2], 0.51);
      }
    }
  }
}

TEST(Warp, AveragesFineStripesAway) {
  Grey stripes({400, 400});
  for (int i = 0; i < count(stripes.pixels); ++i) stripes.pixels[i] = i % 2 == 0 ? 0 : 200;
  for (const double step : {2.0, 4.0, 6.0, 12.0}) {
    for (const std::uint8_t pixel : warp(stripes.view(), Affine::scaling(step, step), {32, 32}).pixels)
      ASSERT_EQ(pixel, 100);
  }
}

TEST(Features, APanelInAStripIsDescribedAsItIsAlone) {
  const Grey image = noise_image({200, 100});
  const Points centres{{40.5, 50.5}, {150.5, 30.5}, {90.5, 70.5}};
  const FeatureMap strip = cell_features(warp_panels(image.view(), {}, centres, 32), 32);
  const FeatureMap alone = cell_features(warp_panels(image.view(), {}, {centres[1]}, 32), 32);
  for (int row = 0; row < 8; ++row) {
    for (int i = 0; i < 8 * kLanes; ++i) {  // the outermost cells hear a little of their neighbours
      ASSERT_NEAR(strip.values[strip.place(8, row) + i], alone.values[alone.place(0, row) + i],
                  i / kLanes % 7 == 0 ? 40 : 4);
    }
  }
}

}  // namespace
}  // namespace carshape
