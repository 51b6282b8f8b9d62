#include "training/view_models.hpp"

#include "training/distortion.hpp"

namespace carshape {
namespace {

/// So many of the examples, each about as often as its weight says, after one that has each landmark.
template <class Weight>
std::vector<const Example*> resample(const std::vector<Example*>& examples, int wanted, const Weight& weight) {
  std::vector<const Example*> chosen;
  for (int k = 0; k < count(examples[0]->labels); ++k) {
    const auto has_it = [k](const Example* example) { return example->labels[k] != kUnlabelled; };
    const auto found = std::ranges::find_if(examples, has_it);
    if (found != examples.end() && std::ranges::none_of(chosen, has_it)) chosen.push_back(*found);
  }
  double total = 0, owed = 0.5;
  for (const Example* example : examples) total += weight(*example);
  for (const Example* example : examples) {
    owed += wanted * weight(*example) / total;
    chosen.insert(chosen.end(), static_cast<int>(owed), example);
    owed -= std::floor(owed);
  }
  return chosen;
}

/// Distorted copies join the real shapes, so that the prior allows for viewpoints that the photos lack.
shape::Model learn_shape(const std::vector<const Example*>& examples, Random& random) {
  std::vector<Points> shapes;
  for (const Example* example : examples) {
    const Distortion distortion(example->box, random.uniform(0, 0.6), 0, random);
    const double scale = kStandardDiagonal / example->box.diagonal();
    shapes.push_back(Affine::scaling(scale, scale)(distortion.copy_from_photo(labelled_points(*example))));
  }
  return shape::learn(shapes);
}

/// The pair of landmarks, among those nearest to it, that best foretells a side of the box.
BoxSide learn_side(const std::vector<const Example*>& examples, const Points& in_box, int side) {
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
        const Affine unit_from_photo = map_between(example->box, {0, 0, 1, 1});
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
Points spread_over(const Points& mean, Size window) {
  constexpr double kMostStretch = 1.4;
  const Box box = bounds(mean);
  const double margin = 0.075 * std::sqrt(area(window.box()));
  const double across = (window.width - 2 * margin) / (box.width + 1e-9),
               down = (window.height - 2 * margin) / (box.height + 1e-9);
  return Affine::scaling(std::min(across, kMostStretch * down), std::min(down, kMostStretch * across))
      .pinned(box.centre(), window.box().centre())(mean);
}

}  // namespace

Points labelled_points(const Example& example) {
  Points points = example.points;
  for (int k = 0; k < count(points); ++k) {
    if (example.labels[k] == kUnlabelled) points[k] = {kNaN, kNaN};
  }
  return points;
}

void complete(Example& example, const ViewModel& view_model) {
  const shape::Model& prior = view_model.shape;
  const Points filled =
      shape::fit(prior, shape::observe(prior, labelled_points(example)), {.method = shape::Method::kGaussian}).points;
  for (int k = 0; k < count(filled); ++k) {
    if (example.labels[k] == kUnlabelled) example.points[k] = filled[k];
  }
}

void learn_geometry(ViewModel& view_model, const std::vector<Example*>& examples, Size fine_window, Random& random) {
  constexpr int kShapes = 1500;
  require(!examples.empty(), "a view has no examples");
  view_model.shape =
      learn_shape(resample(examples, kShapes, [](const Example& e) { return std::sqrt(e.sharpness); }), random);
  view_model.anchors = spread_over(view_model.shape.mean, fine_window);
  for (Example* example : examples) complete(*example, view_model);
  // The box of an object that is partly hidden may span only what shows, so those that are sharp count most.
  const std::vector<const Example*> boxed = resample(examples, kShapes, [](const Example& e) { return e.sharpness; });
  view_model.in_box.assign(view_model.landmarks.size(), {});
  std::array<std::vector<double>, 4> margins;
  for (const Example* example : boxed) {
    const Box &outer = example->box, inner = bounds(example->points);
    const Affine unit_from_photo = map_between(outer, {0, 0, 1, 1});
    for (int k = 0; k < count(example->points); ++k)
      view_model.in_box[k] += 1.0 / count(boxed) * unit_from_photo(example->points[k]);
    const std::array gaps{inner.x - outer.x, inner.y - outer.y, outer.x + outer.width - inner.x - inner.width,
                          outer.y + outer.height - inner.y - inner.height};
    for (int side = 0; side < 4; ++side) margins[side].push_back(gaps[side] / inner.diagonal());
  }
  for (int side = 0; side < 4; ++side) {
    view_model.margins[side] = median(margins[side]);
    view_model.sides.push_back(learn_side(boxed, view_model.in_box, side));
  }
}

}  // namespace carshape
