#pragma once

#include "fixtures.hpp"
#include "search/observers.hpp"
#include "training/workshop.hpp"

namespace carshape {

/// A whole model of a few kilobytes, trained for a moment on noise. Most of its file is structure, not weights.
inline Model tiny_model(int threads) {
  Workshop shop;
  shop.threads = threads;
  shop.model.names = {"a", "b", "c"};
  shop.model.mirror = {1, 0, 2};
  shop.model.skeleton = {{0, 1}};
  shop.model.views = {{"left", 0, false}, {"right", 0, true}};
  shop.corpus.scenes.add({Picture(noise_image({200, 150}).view()), {{20, 20, 60, 40}}}, 1);
  Random random(1);
  std::vector<Points> shapes;
  for (int n = 0; n < 6; ++n) {
    const Points& points = shapes.emplace_back(Points{{60, 60}, {240, 70 + 5 * random.normal()}, {150, 170}});
    shop.corpus.examples.add({{Picture(noise_image({300, 220}, n).view()), {{40, 40, 230, 150}}},
                              0,
                              0,
                              1,
                              points,
                              {kShown, kShown, kHidden}},
                             1);
  }
  shop.add_pattern({0, 1, 2}, {{0, 1}}, {48, 32});
  const Layer first{.input = 0, .channels = 16, .kernel = 1, .stride = 2};
  const auto train = [&](Role role, Size window, Layer last) {
    const auto learner = shop.learner(role, {first, last}, window, 3, 8);
    learner->advance(3, threads);
    shop.install(role, *learner);
  };
  train(Role::kScout, {64, 64}, {.input = 1, .kernel = 3, .stride = 2, .rectify = false});
  train(Role::kJudge, {16, 16}, {.input = 1, .kernel = 0, .rectify = false});
  for (const Role role : {Role::kCoarse, Role::kFine})
    train(role, {48, 32}, {.input = 1, .channels = 32, .kernel = 1, .rectify = false});
  train(Role::kClose, {kPanel, kPanel}, {.input = 1, .kernel = 1, .skip = 1, .rectify = false, .own_weights = true});
  shop.mine_decoys(0, 1);
  Pattern& pattern = shop.model.patterns[0];
  const std::vector<std::uint8_t> descriptors = hog::descriptors(noise_image({99, 99}).view(), {{30, 30}, {60, 60}});
  pattern.classifier = forest::grow_classifier(descriptors, hog::kDescriptorLength, std::vector{0, 3}, 4, true,
                                               {.trees = 2, .depth = 2, .samples = 9});
  shop.grow_voter(0, 0, 20);
  pattern.voters.assign(
      3, forest::grow(descriptors, kVoterFeatures, std::vector<float>(6, 0.5), {.trees = 2, .depth = 2, .samples = 9}));
  pattern.wire =
      pgh::learn({{0, 1}}, {{{shapes[0][0], shapes[0][1]}}}, {shapes[0]}, {60, 4, 2}, pgh::Labels::kDiscriminant);
  shop.learn_profiles(0, {0, 1, 2});
  return finish(shop.model);
}

}  // namespace carshape
