#include <gtest/gtest.h>

#include <cstring>
#include <fstream>

#include "align/align.hpp"
#include "base/threads.hpp"
#include "model/file.hpp"
#include "tiny_model.hpp"

namespace carshape {
namespace {

TEST(Threads, TrainingDoesNotDependOnThem) { EXPECT_EQ(tiny_model(1).to_bytes(), tiny_model(3).to_bytes()); }

TEST(Threads, APoolOutlivesAFailure) {
  ThreadPool pool(3, 3);
  EXPECT_THROW(pool.run(50, [](int i) { require(i % 7 != 6, "failed"); }), std::invalid_argument);
  std::vector<int> calls(50);
  for (const int items : {50, 0, 20}) pool.run(items, [&](int i) { ++calls[i]; });
  for (int i = 0; i < 50; ++i) EXPECT_EQ(calls[i], i < 20 ? 2 : 1);
}

TEST(Threads, TrackersShareAModel) {
  const Model model = Model::load(CARSHAPE_MODEL);
  const Grey frame = noise_image({320, 200});
  std::vector<double> results(4);
  parallel_for(4, 4, [&](int i) {
    Tracker tracker(model);
    results[i] = tracker.add(frame.view(), {30, 30, 250, 130}).box.x;
    for (int n = 0; n < 10; ++n) results[i] += count(tracker.update(frame.view()));
  });
  EXPECT_EQ(results, std::vector<double>(4, results[0]));
}

TEST(ModelFile, SurvivesDamagePastTheChecksum) {
  const std::string body = tiny_model(1).to_bytes().substr(kHeaderSize);
  if (const char* path = std::getenv("CARSHAPE_FUZZ_SEED")) std::ofstream(path, std::ios::binary) << body;
  Random random(0);
  ASSERT_TRUE(exercise(sealed(body), random));
  int refused = 0;
  for (int n = 0; n < 600; ++n) {
    std::string damaged = body;
    const std::array<std::int32_t, 6> values{0, -1, 1, 33, INT32_MAX, static_cast<std::int32_t>(random.next())};
    std::memcpy(&damaged[random.below(n % 2 == 0 ? 600 : count(body) - 4)], &values[random.below(6)], 4);
    refused += exercise(sealed(damaged), random) ? 0 : 1;
  }
  EXPECT_GT(refused, 50);
  for (int size = 0; size < count(body); size += 97)
    EXPECT_THROW(Model::from_bytes(sealed(body.substr(0, size))), ModelError);
}

TEST(Model, OnlyLandmarksThatShowAndAreSharpGetNoCloseLook) {
  LandmarkModel model = tiny_model(1).data().landmarks;
  const Grey image = noise_image({300, 220});
  const LandmarkHead head(model.fine.network.window, model.fine.schedule.maps.back());
  for (int k = 0; k < 3; ++k)
    model.fine.network.parameters.back().bias[head.channel(LandmarkHead::kVisible, k)] = k == 1 ? -900 : 900;
  for (const double variance : {0.0, 1e6}) {
    model.settings.sharp_variance = variance;
    const std::vector<ConfidenceFeatures> features =
        align(model, image.view(), {40, 40, 230, 150}, {.view = 0}).features;
    for (int k = 0; k < 3; ++k) EXPECT_EQ(features[k][kVisibleClose] == features[k][kVisible], variance > 0 && k != 1);
  }
}

TEST(Model, EveryMethodStaysInsideAnyImage) {
  const Model model = Model::load(CARSHAPE_MODEL);
  Random random(0);
  for (int n = 0; n < 4 * kMethods; ++n) {
    const int width = 1 + random.below(n % 2 == 0 ? 400 : 9), height = 1 + random.below(300),
              channels = n % 3 == 0 ? 1 : 2 + n % 3;
    std::vector<std::uint8_t> pixels(static_cast<std::size_t>(width) * height * channels);  // no slack for a stray read
    for (std::uint8_t& pixel : pixels) pixel = static_cast<std::uint8_t>(random.below(256));
    const ImageView image(pixels.data(), width, height, std::ptrdiff_t{width} * channels, channels);
    const Box box = box_around({random.uniform() * (width - 1), random.uniform() * (height - 1)},
                               std::exp(random.uniform(0, 9)), std::exp(random.uniform(0, 9)));
    const Fit fit = model.align(image, box, {.method = static_cast<Method>(n % kMethods)});
    for (const int landmark : model.landmarks(fit.view)) EXPECT_TRUE(is_finite(fit.points[landmark]));
    EXPECT_TRUE(model.detect(image).empty());
    const hog::Blocks blocks = hog::blocks(image, {2 + 2 * random.below(4), 1 + random.below(3), 2 + random.below(15)});
    EXPECT_TRUE(std::all_of(blocks.values.begin(), blocks.values.end(), [](float v) { return v >= 0 && v <= 1; }));
  }
}

}  // namespace
}  // namespace carshape
