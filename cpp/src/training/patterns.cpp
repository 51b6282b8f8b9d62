// A pattern's geometry: its shape model, and how it stands in its box and in the fine window.
#include "training/distortion.hpp"
#include "training/workshop.hpp"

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
BoxSide learn_side(std::vector<Example*> examples, const Points& in_box, int side) {
  constexpr int kNearest = 12, kMostExamples = 2000;
  examples.resize(std::min(count(examples), kMostExamples));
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

void Workshop::add_pattern(std::vector<int> landmarks, std::vector<Edge> middles, Size fine_window) {
  const int index = count(model.patterns);
  std::vector<Example*> examples;
  for (Example& example : corpus.examples.items) {
    if (example.pattern == index) examples.push_back(&example);
  }
  require(!examples.empty(), "a view has no examples");
  Random random(seed, index);
  Pattern& pattern = model.patterns.emplace_back();
  pattern.landmarks = std::move(landmarks);
  pattern.middles = std::move(middles);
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

}  // namespace carshape
