#include "training/lessons.hpp"

#include "search/frame.hpp"
#include "training/losses.hpp"

namespace carshape {
namespace {

constexpr double kOcclusion = 0.6;  // the share of whole objects that are partly hidden

double longer_side(const Box& box) { return std::max(box.width, box.height); }

Distortion random_distortion(const Corpus& corpus, const Example& example, Random& random) {
  return {example.box(), random.uniform(0.3, 1.5), corpus.roll, random};
}

/// A box says little of where a turned object ends, so then the landmarks carry the box's margins along.
Box box_of_copy(const Corpus& corpus, const Example& example, const Distortion& distortion) {
  if (corpus.roll == 0 || example.points.empty()) return distortion.copy_from_photo(example.box());
  const Box &outer = example.box(), inner = bounds(example.points),
            turned = bounds(distortion.copy_from_photo(example.points));
  const double margin = std::max(0.0, outer.width - inner.width + outer.height - inner.height) / 2,
               least = 0.15 * longer_side(turned);
  return box_around(turned.centre(), std::max(least, turned.width + margin), std::max(least, turned.height + margin));
}

Box rough_box(const Box& box, Random& random) { return roughened(box, random.chance(0.15) ? 0.08 : 0.04, random); }

Copy labelled(const Rendering& rendering, const Points& in_copy, const std::vector<std::uint8_t>& labels,
              int panel = 0) {
  const Points points = rendering.window_from_copy(in_copy);
  return {rendering.window.features(panel), points, rendering.relabel(points, labels)};
}

Copy with_middles(const Rendering& rendering, const Pattern& pattern, Points points, std::vector<std::uint8_t> labels) {
  for (const Edge pair : pattern.middles) {
    points.push_back(0.5 * (points[pair.from] + points[pair.to]));
    labels.push_back(std::min(labels[pair.from], labels[pair.to]));
  }
  return labelled(rendering, points, labels);
}

Lesson landmark_lesson(Copy copy, int variant) {
  const Size window{copy.features.columns * kCellStep, copy.features.rows * kCellStep};
  return {
      std::move(copy.features), variant,
      [window, points = std::move(copy.points), labels = std::move(copy.labels)](
          const Output& output, float* gradient) { return landmark_loss(output, window, points, labels, gradient); }};
}

/// A small random affine map about the middle of some points. `travel` scales its shift, in their diagonals.
Affine slip_of(const Points& points, Point spread, double travel, Random& random) {
  const Box region = bounds(points);
  const Affine skew{Point{1, 0} + bell(spread.x, random), Point{0, 1} + bell(spread.y, random), {}};
  return skew.pinned(region.centre(), region.centre() + bell(travel * spread.x * region.diagonal(), random));
}

/// The fine window of a shape that an earlier stage has found roughly.
Affine slipped_frame(const Points& points, const Points& anchors, double spread, Random& random) {
  return frame_along(points, anchors) * slip_of(anchors, {spread, 1.3 * spread}, 0.8, random);
}

/// An earlier stage errs most where the object is hidden. Without this, the window would give hidden points away.
Points misguessed(Points points, const std::vector<Blob>& occluders, Random& random) {
  const Affine error = slip_of(points, {0.1, 0.1}, 0.4, random);
  for (Point& point : points) point = covers(occluders, point) ? error(point) : point;
  return points;
}

/// Whether a photo of one view, taken for another, would give landmarks that are plainly wrong.
bool clash(const ModelData& model, int shown, int assumed) {
  if (shown == assumed) return false;
  if (model.views[shown].pattern == model.views[assumed].pattern) return true;
  const std::vector<int>& wanted = model.pattern_of(assumed).landmarks;
  const int size = count(model.pattern_of(shown).landmarks);
  int shared = 0;
  for (int k = 0; k < size; ++k)
    shared += static_cast<int>(std::count(wanted.begin(), wanted.end(), model.name_of(shown, k)));
  return shared < 0.65 * std::min(size, count(wanted));
}

/// Mostly what the scout mistook for objects; else any place clear of them, or nothing at all.
Picture background(const Corpus& corpus, Size window, Random& random) {
  for (int attempt = 0; attempt < 20 && !random.chance(0.02); ++attempt) {
    Decoy decoy;
    if (!corpus.decoys.items.empty() && random.chance(0.75)) {
      decoy = corpus.decoys.draw(random);
    } else {
      decoy.scene = random.weighted(corpus.scenes.totals);
      const Box all = corpus.scenes.items[decoy.scene].size().box();
      const double width = all.width * random.uniform(0.15, 0.9), height = width * random.uniform(0.35, 1);
      decoy.box = {random.uniform(0, all.width - width), random.uniform(0, all.height - height), width, height};
    }
    const Photo& scene = corpus.scenes.items[decoy.scene];
    const Box box = roughened(decoy.box, 0.05, random);
    if (std::any_of(scene.boxes.begin(), scene.boxes.end(), [&](const Box& b) { return overlap(b, box) > 0.3; }))
      continue;
    return render_scene(scene, frame_around(box, window) * mirror_if(random.chance(0.5), window), window, random);
  }
  Grey noise(window);
  const int range = random.chance(0.3) ? 1 : 1 + random.below(128);
  for (std::uint8_t& pixel : noise.pixels) pixel = static_cast<std::uint8_t>(random.below(range));
  return {std::move(noise), {}};
}

const Example& landmark_example(const Corpus& corpus, Random& random) {
  const double lent = corpus.borrowed.items.empty() ? 0 : corpus.borrowed.totals.back();
  return (random.chance(lent / (lent + corpus.examples.totals.back())) ? corpus.borrowed : corpus.examples)
      .draw(random);
}

/// Of a few objects, the one whose box is most like this one's: the most easily mistaken for it.
const Example& look_alike(const Corpus& corpus, const Example& example, Random& random) {
  const auto unlike = [&](const Example* other) {
    return std::abs(std::log(other->box().width / other->box().height * example.box().height / example.box().width));
  };
  return *std::min({&corpus.examples.draw(random), &corpus.examples.draw(random), &corpus.examples.draw(random)},
                   [&](const Example* a, const Example* b) { return unlike(a) < unlike(b); });
}

const Example& any_example(const Corpus& corpus, Random& random) {
  return (!corpus.box_examples.items.empty() && random.chance(0.2) ? corpus.box_examples : corpus.examples)
      .draw(random);
}

/// Cells near the centre of an object of the scout's size should answer; those where it is debatable are left out.
double scout_loss(const Output& output, const std::vector<Box>& objects, const std::vector<Box>& doubtful,
                  float* gradient) {
  double loss = 0;
  for (int row = 0; row < output.layout.rows; ++row) {
    for (int column = 0; column < output.layout.columns; ++column) {
      ObjectTarget target{column, row, false, {}, -1};
      const auto distance = [&](const Box& box) {
        const Point shift = box.centre() - kScoutHead.anchor(column, row).centre();
        const double levels = std::log(longer_side(box) / kScoutSide) / std::log(kScoutLevelRatio);
        return std::max({std::abs(shift.x) / 11, std::abs(shift.y) / 11, std::abs(levels) / 0.7});
      };
      double nearest = 2;
      for (const Box& box : objects) {
        if (distance(box) >= nearest) continue;
        nearest = distance(box);
        target = {column, row, nearest <= 1, box, -1};
      }
      if (!target.present) {
        for (const Box& box : doubtful) nearest = std::min(nearest, distance(box));
        if (nearest < 1.9) continue;
      }
      loss += object_loss(output, kScoutHead, target, 0, gradient);
    }
  }
  return loss;
}

}  // namespace

Copy panel_copy(const Corpus& corpus, const Example& example, const Points& anchors, int landmark, Random& random) {
  const Distortion distortion = random_distortion(corpus, example, random);
  const Points points = distortion.copy_from_photo(example.points);
  const Affine exact = panel_frame(slipped_frame(points, anchors, 0.015, random), points[landmark]);
  const double spread = random.chance(0.25) ? 5.7 : 2.6;
  const Affine frame = exact * Affine::scaling(1, 1, bell(spread, random));
  const Rendering rendering = render(
      corpus, example, distortion, frame, {kPanel, kPanel},
      {.occluders = random_occluders(example.box(), 0.5, random), .new_background = 0.3, .truncation = 0.03}, random);
  return labelled(rendering, {points[landmark]}, {example.labels[landmark]}, kPanel);
}

Lesson coarse_lesson(const Corpus& corpus, const ModelData& model, Size window, Random& random) {
  const Example& example = landmark_example(corpus, random);
  const Distortion distortion = random_distortion(corpus, example, random);
  const Affine frame = frame_around(rough_box(box_of_copy(corpus, example, distortion), random), window);
  const Rendering rendering =
      render(corpus, example, distortion, frame, window, {random_occluders(example.box(), kOcclusion, random)}, random);
  return landmark_lesson(with_middles(rendering, model.patterns[example.pattern],
                                      distortion.copy_from_photo(example.points), example.labels),
                         example.pattern);
}

Lesson fine_lesson(const Corpus& corpus, const ModelData& model, Size window, Random& random) {
  const Example& example = landmark_example(corpus, random);
  const Pattern& pattern = model.patterns[example.pattern];
  const auto absence = [&](const Picture& picture) -> Lesson {
    return {picture.features(), example.pattern,
            [window, targets = pattern.targets()](const Output& output, float* gradient) {
              return absence_loss(output, window, targets, gradient);
            }};
  };
  if (random.chance(0.04)) return absence(background(corpus, window, random));
  if (random.chance(0.1)) {  // an object in another view, so that the evidence can tell views apart
    const Example& other = look_alike(corpus, example, random);
    const bool mirrored = other.mirrored_view >= 0 && random.chance(0.5);
    if (clash(model, mirrored ? other.mirrored_view : other.view, example.view)) {
      const Affine placed =
          map_between({0, 0, 1, 1}, other.box()) * Affine::scaling(mirrored ? -1 : 1, 1, {mirrored ? 1.0 : 0.0, 0});
      const Affine frame = placed * slipped_frame(pattern.in_box, pattern.anchors, 0.04, random);
      const Distortion distortion = random_distortion(corpus, other, random);
      return absence(
          render(corpus, other, distortion, frame, window, {random_occluders(other.box(), 0.2, random)}, random)
              .window);
    }
  }
  const Distortion distortion = random_distortion(corpus, example, random);
  const Points points = distortion.copy_from_photo(example.points);
  const Hardship hardship{random_occluders(example.box(), kOcclusion, random)};
  const Points guessed = misguessed(points, hardship.occluders, random);
  const Affine frame = slipped_frame(guessed, pattern.anchors, random.chance(0.25) ? 0.045 : 0.018, random);
  return landmark_lesson(with_middles(render(corpus, example, distortion, frame, window, hardship, random), pattern,
                                      points, example.labels),
                         example.pattern);
}

Lesson close_lesson(const Corpus& corpus, const ModelData& model, Random& random) {
  const Example& example = landmark_example(corpus, random);
  const int landmark = random.below(count(example.points));
  return landmark_lesson(panel_copy(corpus, example, model.patterns[example.pattern].anchors, landmark, random),
                         model.first_close_variant(example.pattern) + landmark);
}

Lesson judge_lesson(const Corpus& corpus, int views, Size window, Random& random) {
  ObjectTarget target;
  Picture picture;
  if (random.chance(0.35)) {
    picture = background(corpus, window, random);
  } else {
    const Example& example = any_example(corpus, random);
    const Distortion distortion = random_distortion(corpus, example, random);
    const Box box = box_of_copy(corpus, example, distortion);
    const bool mirrored = random.chance(0.5);
    const Affine frame = frame_around(rough_box(box, random), window) * mirror_if(mirrored, window);
    Rendering rendering =
        render(corpus, example, distortion, frame, window, {random_occluders(example.box(), 0.35, random)}, random);
    target = {0, 0, true, bounds(rendering.window_from_copy(side_middles(box))),
              mirrored ? example.mirrored_view : example.view};
    picture = std::move(rendering.window);
  }
  return {picture.features(), 0, [=](const Output& output, float* gradient) {
            return object_loss(output, judge_head(window), target, views, gradient);
          }};
}

Lesson scout_lesson(const Corpus& corpus, Size window, Random& random) {
  std::vector<Box> objects, doubtful;
  Picture picture;
  const auto frame_at = [&](Point centre, double step) {
    return Affine::scaling(step, step).pinned(window.box().centre(), centre) * mirror_if(random.chance(0.5), window);
  };
  if (random.chance(0.45)) {
    const Example& example = any_example(corpus, random);
    const Distortion distortion(example.box(), random.uniform(0.2, 1), corpus.roll, random);
    const double levels = random.chance(0.85) ? random.uniform(-0.65, 0.65) : random.uniform(-2, 3);
    const double step = longer_side(example.box()) / kScoutSide / std::pow(kScoutLevelRatio, levels);
    const Point shift{random.uniform(-0.25, 0.25) * window.width, random.uniform(-0.25, 0.25) * window.height};
    Rendering rendering =
        render(corpus, example, distortion, frame_at(example.box().centre() + step * shift, step), window,
               {.occluders = random_occluders(example.box(), 0.25, random), .new_background = 0.75, .truncation = 0.1},
               random);
    const auto in_window = [&](const Box& box) { return bounds(rendering.window_from_copy(side_middles(box))); };
    objects.push_back(in_window(box_of_copy(corpus, example, distortion)));
    // Its neighbours may have gone with the old background.
    for (const Box& box : example.photo.boxes) doubtful.push_back(in_window(distortion.copy_from_photo(box)));
    picture = std::move(rendering.window);
  } else {
    const Photo& scene = corpus.scenes.draw(random);
    const Box all = scene.size().box();
    const double step = std::exp(random.uniform(0, std::log(std::max(1.5, longer_side(all) / 80))));
    const auto within = [&](double length, double side) {
      return length / 2 + random.uniform(-0.5, 0.5) * std::max(0.0, length - 0.6 * step * side);
    };
    const Affine frame = frame_at({within(all.width, window.width), within(all.height, window.height)}, step) *
                         Affine::rotation(0.08 * random.normal()).pinned(window.box().centre(), window.box().centre());
    for (const Box& box : scene.boxes) objects.push_back(bounds(frame.inverse()(side_middles(box))));
    picture = render_scene(scene, frame, window, random);
  }
  return {picture.features(), 0,
          [=](const Output& output, float* gradient) { return scout_loss(output, objects, doubtful, gradient); }};
}

}  // namespace carshape
