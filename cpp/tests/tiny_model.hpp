#pragma once

#include <random>

#include "fixtures.hpp"
#include "training/trainer.hpp"

namespace carshape {

/// A whole model of a few kilobytes, trained for a moment on noise. Most of its file is structure, not weights.
inline Model tiny_model(int threads) {
  const Scheme scheme{{"thing", "box"}, {"a", "b", "c"}, {1, 0, 2}, {{0, 1}}, {{"left", 0, false}, {"right", 0, true}},
                      {{0, 1, 2}},      {{{0, 1}}},      0,         {48, 32}};
  const std::string name = "carshape-test-" + std::to_string(std::random_device()());
  const std::filesystem::path pixels = std::filesystem::temp_directory_path() / name;
  Trainer trainer(scheme, pixels, 0, threads);
  trainer.add_scene(noise_image({200, 150}).view(), {{{20, 20, 60, 40}, 0, 0, 1}, {{120, 90, 50, 40}, 1}}, {}, 1);
  Random random(1);
  Points points;
  for (int n = 0; n < 6; ++n) {
    points = {{60, 60}, {240, 70 + 5 * random.normal()}, {150, 170}};
    trainer.add_example(noise_image({300, 220}, n).view(), {{40, 40, 230, 150}, 0, 0, 1}, points,
                        {kShown, kShown, kHidden}, false);
  }
  trainer.learn_shapes();
  const Layer first{.input = 0, .channels = 16, .kernel = 1, .stride = 2};
  const auto train = [&](Role role, Size window, const std::vector<Layer>& trunk) {
    const auto learner = trainer.learner(role, trunk, window, {3, 8}, {});
    learner->advance(3, threads);
    trainer.install(role, *learner);
  };
  train(Role::kProposer, {64, 64}, {first});
  train(Role::kVerifier, {16, 16}, {first, {.input = 1, .kernel = 0}});
  for (const Role role : {Role::kCoarse, Role::kSmall, Role::kFine}) train(role, {48, 32}, {first});
  train(Role::kClose, {kPanel, kPanel}, {first});
  trainer.mine_hard_negatives(0, 1);
  const std::vector<std::uint8_t> descriptors = hog::descriptors(noise_image({99, 99}).view(), {{30, 30}, {60, 60}});
  const forest::Options sapling{.trees = 2, .depth = 2, .samples = 9};
  trainer.add_classifier(
      forest::grow_classifier(descriptors, hog::kDescriptorLength, std::vector{0, 3}, 4, true, sapling));
  trainer.add_edges(pgh::learn({{0, 1}}, {{{points[0], points[1]}}}, {points}, {60, 4, 2}, pgh::Labels::kDiscriminant),
                    {0, 1, 2});
  trainer.set_solid({.known = {1, 1, 1},
                     .mean = {0.4, 0.2, 0.1, -0.4, 0.2, 0.1, 0, 0, -0.2},
                     .modes = std::vector(9, 0.01),
                     .views = {{1.5}, {-1.5}},
                     .log_sizes = {{{1, 0}, {1, 0}, {0, 0}, {0, 0}}},
                     .scale_spread = 0.05});
  ModelData model = trainer.model().data();
  model.landmarks.voters = {
      std::vector(3, forest::grow(descriptors, kVoterFeatures, std::vector<float>(6, 0.5), sapling))};
  std::filesystem::remove(pixels);
  return finish(model);
}

}  // namespace carshape
