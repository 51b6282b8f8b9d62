#include "training/workshop.hpp"

#include "edges/scene.hpp"
#include "search/detect.hpp"
#include "search/observers.hpp"
#include "threads.hpp"
#include "training/lessons.hpp"

namespace carshape {
namespace {

/// Networks that saw colour only on pasted occluders would take any colour for one.
bool mostly_coloured(const std::vector<Example>& examples) {
  const auto vivid = [](const Colour& c) { return std::abs(c[0] - c[1]) + std::abs(c[1] - c[2]) > 12; };
  const auto coloured = [&](const Example& e) {
    return std::any_of(e.photo.picture.colours.cells.begin(), e.photo.picture.colours.cells.end(), vivid);
  };
  return 2 * std::count_if(examples.begin(), examples.end(), coloured) > count(examples);
}

}  // namespace

std::unique_ptr<Learner> Workshop::learner(Role role, std::vector<Layer> layers, Size window, int steps,
                                           int batch) const {
  const auto source = [this, role, window](Random& random) {
    if (role == Role::kScout) return scout_lesson(corpus, window, random);
    if (role == Role::kJudge) return judge_lesson(corpus, count(model.views), window, random);
    if (role == Role::kCoarse) return coarse_lesson(corpus, model, window, random);
    return role == Role::kFine ? fine_lesson(corpus, model, window, random) : close_lesson(corpus, model, random);
  };
  const int patterns = count(model.patterns);
  const int variants = role == Role::kClose    ? model.first_close_variant(patterns)
                       : role >= Role::kCoarse ? patterns
                                               : 1;
  const bool tinted = role != Role::kScout && mostly_coloured(corpus.examples.items);
  return std::make_unique<Learner>(Network{window, variants, std::move(layers), {}, tinted}, source, steps, batch,
                                   Random(seed, static_cast<int>(role)).next());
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
        render(corpus, chosen, distortion, {}, chosen.photo.size(),
               {.occluders = random_occluders(chosen.box(), 0.7, random), .truncation = 0}, random);
    out.image = rendering.window;
    out.box = distortion.copy_from_photo(chosen.box());
    out.points = distortion.copy_from_photo(chosen.points);
    out.labels = rendering.relabel(out.points, chosen.labels);
  }
  out.rough_box = roughened(out.box, 0.04, random);
  return out;
}

}  // namespace carshape
