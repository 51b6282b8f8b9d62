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

TEST(Grey, RunsAreTheSameWhenARegionIsKept) {
  const Grey source = noise_image({320, 20});
  const ImageView image(source.pixels.data(), 100, 20, source.stride, 3);
  Grey whole = to_grey(image);
  Random random(0);
  std::array<std::uint8_t, 100> scratch{};
  for (int trial = 0; trial < 50; ++trial) {
    const GreyReader reader(image, {random.uniform(-20, 30), random.uniform(-5, 10), 90, 15});
    for (int n = 0; n < 100; ++n) {
      const int x = random.below(100), y = random.below(20), length = 1 + random.below(100 - x);
      ASSERT_TRUE(std::equal(whole.row(y) + x, whole.row(y) + x + length, reader.run(x, y, length, scratch.data())));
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

TEST(Warp, ShrinksByTheMeansOfBlocks) {
  const Grey image = noise_image({1000, 70});
  for (const int across : {1, 2, 3, 4, 6, 8, 9, 10}) {
    for (int down = 1; down <= 4; ++down) {
      Grey window = warp(image.view(), Affine::scaling(across, down, {(across - 1) / 2.0, (down - 1) / 2.0}), {96, 16});
      for (int i = 0; i < 96 * 16; ++i) {
        const int x = i % 96, y = i / 96;
        double sum = 0;
        for (int p = 0; p < across * down; ++p)
          sum += image.pixels[(y * down + p / across) * image.stride + x * across + p % across];
        ASSERT_NEAR(window.row(y)[x], sum / (across * down), 0.5) << across << " x " << down;
      }
    }
  }
}

// An upright edge gives each row of quads the same gradient lengths, so only the weights across are left.
TEST(Features, AnEdgeIsSharedAmongCellsByATriangle) {
  Grey image({64, 32});
  for (int y = 0; y < 32; ++y) std::fill_n(image.row(y) + 33, 31, 200);  // its gradients fill the quad at x = 32 and 33
  const FeatureMap map = cell_features(image);
  const auto share = [&](int column) { return square(map.values[map.place(column, 4) + kLanes - 1] / 255.0); };
  constexpr double kWhole = 1200 / (1200 + 108.0);  // the edge's energy in 3 x 3 cells, beside the floor of flat ones
  EXPECT_NEAR(share(7), 0.25 * kWhole, 0.01);
  EXPECT_NEAR(share(8), 0.75 * kWhole, 0.01);
  EXPECT_EQ(share(6) + share(9), 0);
}

TEST(Features, APanelInAStripIsDescribedAsItIsAlone) {
  const Grey image = noise_image({200, 100});
  const Points centres{{40.5, 50.5}, {150.5, 30.5}, {90.5, 70.5}};
  const FeatureMap strip = panel_features(image.view(), {}, centres, 32, false);
  const FeatureMap alone = panel_features(image.view(), {}, {centres[1]}, 32, false);
  for (int row = 0; row < 8; ++row) {
    for (int i = 0; i < 8 * kLanes; ++i) {  // the outermost cells hear a little of their neighbours
      ASSERT_NEAR(strip.values[strip.place(8, row) + i], alone.values[alone.place(0, row) + i],
                  i / kLanes % 7 == 0 ? 40 : 4);
    }
  }
}

TEST(Colours, AreTheMeansOfTheirCells) {
  constexpr int kSide = 48;
  std::vector<Colour> pixels;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x)
      pixels.push_back({static_cast<std::uint8_t>(4 * x), static_cast<std::uint8_t>(4 * y), 200, 9});
  }
  const ImageView image(pixels[0].data(), kSide, kSide, 4L * kSide, 4);
  const Affine turned{{0, 1}, {-1, 0}, {40, 8}};
  const Colours colours = sample_colours(image, mesh_of({32, 16}, turned), {32, 16});
  ASSERT_EQ(count(colours.cells), 8 * 4);
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 8; ++column) {
      const Point centre = 4 * turned(Point{4 * column + 1.5, 4 * row + 1.5});
      const Colour& colour = colours.cells[8 * row + column];
      EXPECT_EQ(std::tuple(colour[0], colour[1], colour[2]), std::tuple(centre.x, centre.y, 200));
    }
  }
}

TEST(Colours, GreyHasNoTintAndEachHueItsOwn) {
  Colours colours{16, std::vector<Colour>(16, {90, 90, 90, 255})};
  colours.cells[1] = {20, 20, 200, 0};
  colours.cells[2] = {200, 20, 20, 0};
  const std::vector<Chroma> chroma = chroma_of(colours);
  EXPECT_EQ(chroma[0], Chroma{});
  EXPECT_EQ(chroma[1], (Chroma{101, 0, 0, 0}));  // 127 * 180 / (180 + 0.15 * 300)
  EXPECT_EQ(chroma[2], (Chroma{0, 0, 0, 101}));
}

TEST(Warp, PanelsOfAHugeObjectMatchSingleWindows) {
  const Grey image = noise_image({1500, 900});
  Points meshes;
  std::vector<Grey> windows;
  for (const Point corner : Points{{-30, 20}, {1100, 600}, {640, 100}}) {
    const Points mesh = mesh_of({32, 32}, Affine::scaling(6, 6, corner));
    meshes.insert(meshes.end(), mesh.begin(), mesh.end());
    windows.push_back(warp_mesh(image.view(), mesh, {32, 32}));
  }
  Grey strip = warp_panels(image.view(), meshes, 32);
  for (int y = 0; y < 32; ++y) {
    for (int x = 0; x < 96; ++x) ASSERT_EQ(strip.row(y)[x], windows[x / 32].row(y)[x % 32]);
  }
}

}  // namespace
}  // namespace carshape
