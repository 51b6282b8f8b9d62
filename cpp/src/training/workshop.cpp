#include "training/workshop.hpp"

#include "edges/scene.hpp"
#include "search/detect.hpp"
#include "search/observers.hpp"
#include "training/lessons.hpp"

namespace carshape {
namespace {

Points labelled_points(const Example& example) {
  Points points = example.points;
  for (int k = 0; k < count(points); ++k) {
    if (example.labels[k] == kUnlabelled) points[k] = {kNaN, kNaN};
  }
  return points;
}

/// Distorted copies join the real shapes, so that the prior allows for viewpoints that the photos lack.
shape::Model learn_shape(const std::vector<Example*>& examples, Random& random) {
  constexpr int kShapes = 1500;
  std::vector<Points> shapes;
  for (int i = 0; i < std::max(kShapes, count(examples)); ++i) {
    const Example& example = *examples[i % count(examples)];
    const Distortion distortion(example.box(), random.uniform(0, 0.6), 0, random);
    shapes.push_back(distortion.copy_from_photo(labelled_points(example)));
  }
  return shape::learn(shapes);
}

/// The pair of landmarks, among those nearest to it, that best foretells a side of the box.
BoxSide learn_side(const std::vector<Example*>& examples, const Points& in_box, int side) {
  constexpr int kNearest = 12;
  const auto across = [&](Point p) { return side < 2 ? p.x : p.y; };
  std::vector<int> order = multiples(count(in_box), 1);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return std::abs(across(in_box[a]) - side % 2) < std::abs(across(in_box[b]) - side % 2);
  });
  BoxSide best{{0, 1}, 0, 1};
  for (int n = 0; n < std::min(kNearest, count(order)); ++n) {
    for (int other = 0; other < count(in_box); ++other) {
      Symmetric moments;  // of the gap to the side and the step to the other landmark
      for (const Example* example : examples) {
        const Affine unit_from_photo = map_between(example->box(), {0, 0, 1, 1});
        const double from = across(unit_from_photo(example->points[order[n]]));
        moments = moments + (1.0 / count(examples)) *
                                outer({side % 2 - from, across(unit_from_photo(example->points[other])) - from});
      }
      const double along = std::clamp(moments.xy / (moments.yy + 1e-6), -2.0, 2.0);
      // A long lever also magnifies the landmarks' own errors.
      const double variance = dot({1, -along}, moments * Point{1, -along}) + 1e-4 * (square(along) + square(1 - along));
      if (other != order[n] && variance < best.variance) best = {{order[n], other}, along, variance};
    }
  }
  return best;
}

/// The mean shape, spread over the window as far as a mild stretch allows.
Points anchors_in(const Points& mean, Size window) {
  constexpr double kMostStretch = 1.4;
  const Box box = bounds(mean);
  const double margin = 0.075 * std::sqrt(area(window.box()));
  const double across = (window.width - 2 * margin) / (box.width + 1e-9),
               down = (window.height - 2 * margin) / (box.height + 1e-9);
  return Affine::scaling(std::min(across, kMostStretch * down), std::min(down, kMostStretch * across))
      .pinned(box.centre(), window.box().centre())(mean);
}

}  // namespace

void Workshop::add_pattern(std::vector<int> landmarks, Size fine_window) {
  const int index = count(model.patterns);
  std::vector<Example*> examples;
  for (Example& example : corpus.examples.items) {
    if (example.pattern == index) examples.push_back(&example);
  }
  require(!examples.empty(), "a view has no examples");
  Random random(seed, index);
  Pattern& pattern = model.patterns.emplace_back();
  pattern.landmarks = std::move(landmarks);
  pattern.shape = learn_shape(examples, random);
  pattern.anchors = anchors_in(pattern.shape.mean, fine_window);
  pattern.in_box.resize(pattern.landmarks.size());
  pattern.voters.resize(pattern.landmarks.size());
  const auto complete = [&](Example& example) {
    const Points filled = shape::fit(pattern.shape, shape::observe(pattern.shape, labelled_points(example)),
                                     {.method = shape::Method::kGaussian})
                              .points;
    for (int k = 0; k < count(filled); ++k) {
      if (example.labels[k] == kUnlabelled) example.points[k] = filled[k];
    }
  };
  for (Example& example : held_out) {
    if (example.pattern == index) complete(example);
  }
  std::array<std::vector<double>, 4> margins;
  for (Example* example : examples) {
    complete(*example);
    const Box &outer = example->box(), inner = bounds(example->points);
    const Affine unit_from_photo = map_between(outer, {0, 0, 1, 1});
    for (int k = 0; k < count(example->points); ++k)
      pattern.in_box[k] += 1.0 / count(examples) * unit_from_photo(example->points[k]);
    const std::array gaps{inner.x - outer.x, inner.y - outer.y, outer.x + outer.width - inner.x - inner.width,
                          outer.y + outer.height - inner.y - inner.height};
    for (int side = 0; side < 4; ++side) margins[side].push_back(gaps[side] / inner.diagonal());
  }
  for (int side = 0; side < 4; ++side) {
    pattern.margins[side] = median(margins[side]);
    pattern.sides.push_back(learn_side(examples, pattern.in_box, side));
  }
}

std::unique_ptr<Learner> Workshop::learner(Role role, std::vector<Layer> layers, Size window, int steps,
                                           int batch) const {
  const auto source = [this, role, window](Random& random) {
    if (role == Role::kScout) return scout_lesson(corpus, window, random);
    if (role == Role::kJudge) return judge_lesson(corpus, count(model.views), window, random);
    if (role == Role::kCoarse) return coarse_lesson(corpus, window, random);
    return role == Role::kFine ? fine_lesson(corpus, model, window, random) : close_lesson(corpus, model, random);
  };
  const int patterns = count(model.patterns);
  const int variants = role == Role::kClose    ? model.first_close_variant(patterns)
                       : role >= Role::kCoarse ? patterns
                                               : 1;
  return std::make_unique<Learner>(Network{window, variants, std::move(layers), {}, role != Role::kScout}, source,
                                   steps, batch, Random(seed, static_cast<int>(role)).next());
}

void Workshop::install(Role role, const Learner& learner) {
  Stage& stage =
      *std::array{&model.scout, &model.judge, &model.coarse, &model.fine, &model.close}.at(static_cast<int>(role));
  stage.network = learner.network();
  stage.plan = checked_plan(stage.network);
}

void Workshop::mine_decoys(int first, int end) {
  constexpr int kPerScene = 40;
  std::vector<std::vector<Proposal>> found(std::max(0, std::min(end, count(corpus.scenes.items)) - first));
  parallel_for(count(found), threads, [&](int i) {
    const Photo& scene = corpus.scenes.items[first + i];
    // The scout has learnt these scenes, so even its faint suspicions are worth having.
    found[i] = propose(model, scene.picture.grey.view(), 56, -6);
    std::erase_if(found[i], [&](const Proposal& p) {
      return std::any_of(scene.boxes.begin(), scene.boxes.end(),
                         [&](const Box& box) { return overlap(box, p.box) > 0.3; });
    });
    found[i].resize(std::min(kPerScene, count(found[i])));
  });
  for (int i = 0; i < count(found); ++i) {
    for (const Proposal& proposal : found[i])
      corpus.decoys.add({first + i, proposal.box}, std::sqrt(sigmoid(proposal.logit)));
  }
}

void Workshop::grow_voter(int pattern, int landmark, int panels) {
  constexpr int kPlaces = 3;  // samples from each panel
  std::vector<const Example*> examples;
  for (const Example& example : corpus.examples.items) {
    if (example.pattern == pattern && example.labels.at(landmark) != kUnlabelled) examples.push_back(&example);
  }
  require(!examples.empty() && panels > 0, "a landmark has no examples");
  std::vector<std::uint8_t> descriptors(static_cast<std::size_t>(panels) * kPlaces * kVoterFeatures);
  std::vector<float> targets(static_cast<std::size_t>(panels) * kPlaces * 3);
  const std::uint64_t own_seed = Random(seed + pattern, landmark).next();
  parallel_for(panels, threads, [&](int n) {
    Random random(own_seed, n);
    const Copy copy =
        panel_copy(corpus, *examples[random.below(count(examples))], model.patterns[pattern].anchors, landmark, random);
    for (std::size_t sample = std::size_t{kPlaces} * n; sample < std::size_t{kPlaces} * (n + 1); ++sample) {
      const int column = random.below(kVoterPlaces), row = random.below(kVoterPlaces);
      constexpr std::size_t kRun = kVoterFeatures / kVoterSide;
      for (int y = 0; y < kVoterSide; ++y) {
        std::copy_n(&copy.features.values[copy.features.place(column, row + y)], kRun,
                    &descriptors[sample * kVoterFeatures + y * kRun]);
      }
      const Point offset = (1 / kVoterReach) * (copy.points[0] - voter_centre(column, row));
      const auto x = static_cast<float>(std::clamp(offset.x, -1.0, 1.0)),
                 y = static_cast<float>(std::clamp(offset.y, -1.0, 1.0));
      std::copy_n(std::array{(x + 1) / 2, (y + 1) / 2, (x * x + y * y) / 2}.begin(), 3, &targets[3 * sample]);
    }
  });
  forest::Forest voter = forest::grow(descriptors, kVoterFeatures, targets,
                                      {.trees = 4,
                                       .depth = 8,
                                       .samples = count(targets) / 3,
                                       .candidates = 40,
                                       .thresholds = true,
                                       .smoothing = 4,
                                       .seed = own_seed,
                                       .threads = threads});
  for (int leaf = 0; leaf < count(voter.leaves);
       leaf += 3) {  // the mean square becomes a weight, by way of the variance
    const double variance = 2 * voter.leaves[leaf + 2] / 255.0 - square(voter.leaves[leaf] / 127.5 - 1) -
                            square(voter.leaves[leaf + 1] / 127.5 - 1);
    voter.leaves[leaf + 2] = static_cast<std::uint8_t>(255 / (1 + std::max(0.0, variance) * square(kVoterReach) / 6));
  }
  model.patterns[pattern].voters[landmark] = std::move(voter);
}

std::pair<Grey, Points> Workshop::standard_view(int example) const {
  const Example& chosen = corpus.examples.items.at(example);
  const StandardFrame frame(model.patterns[chosen.pattern].shape, chosen.points, hog::kPatchSide);
  return {warp(chosen.photo.picture.grey.view(), frame.canvas_from_window, frame.size),
          frame.canvas_from_window.inverse()(chosen.points)};
}

Trial Workshop::trial(int example, int copy, bool hard) const {
  const Example& chosen = held_out.at(example);
  Random random(seed + example, copy);
  Trial out{chosen.photo.picture, chosen.box(), {}, chosen.points, chosen.labels, chosen.view};
  if (hard) {
    const Distortion distortion(chosen.box(), 1, 0, random);
    const Rendering rendering =
        render(corpus, chosen, distortion, {}, chosen.photo.size(), {.occlusion = 0.7, .truncation = 0}, random);
    out.image = rendering.window;
    out.box = distortion.copy_from_photo(chosen.box());
    out.points = distortion.copy_from_photo(chosen.points);
    out.labels = rendering.relabel(out.points, chosen.labels);
  }
  out.rough_box = roughened(out.box, 0.04, random);
  return out;
}

}  // namespace carshape
