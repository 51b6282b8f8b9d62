#include "training/samples.hpp"

#include "align/frames.hpp"
#include "training/landmark_loss.hpp"

namespace carshape {
namespace {

/// The chance that an object gets occluders. One that is partly hidden already has less need of them.
double occlusion_of(const Example& example) { return std::ranges::count(example.labels, kHidden) > 1 ? 0.25 : 0.6; }

Copy labelled(const Rendering& rendering, const Points& in_copy, const std::vector<std::uint8_t>& labels,
              int panel = 0) {
  const Points points = rendering.window_from_copy(in_copy);
  return {rendering.window.features(panel), points, rendering.relabel(points, labels)};
}

Copy with_midpoints(const Rendering& rendering, const ViewModel& view_model, Points points,
                    std::vector<std::uint8_t> labels) {
  for (const Edge pair : view_model.midpoints) {
    points.push_back(0.5 * (points[pair.from] + points[pair.to]));
    labels.push_back(std::min(labels[pair.from], labels[pair.to]));
  }
  return labelled(rendering, points, labels);
}

Sample landmark_sample(Copy copy, int variant) {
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
bool clash(const LandmarkModel& model, int shown, int assumed) {
  if (shown == assumed) return false;
  if (model.views[shown].view_model == model.views[assumed].view_model) return true;
  const std::vector<int>& wanted = model.view_model_of(assumed).landmarks;
  const int size = count(model.view_model_of(shown).landmarks);
  int shared = 0;
  for (int k = 0; k < size; ++k)
    shared += static_cast<int>(std::count(wanted.begin(), wanted.end(), model.name_of(shown, k)));
  return shared < 0.65 * std::min(size, count(wanted));
}

/// Of a few objects, the one whose box is most like this one's: the most easily mistaken for it.
const Example& look_alike(const Corpus& corpus, const Example& example, Random& random) {
  const auto unlike = [&](const Example* other) {
    return std::abs(std::log(other->box.width / other->box.height * example.box.height / example.box.width));
  };
  return *std::min({&corpus.any_example(random), &corpus.any_example(random), &corpus.any_example(random)},
                   [&](const Example* a, const Example* b) { return unlike(a) < unlike(b); });
}

}  // namespace

Copy panel_copy(const Corpus& corpus, const LandmarkModel& model, const Example& example, int landmark,
                Random& random) {
  const Points& anchors = model.view_models[example.view_model].anchors;
  const Distortion distortion = random_distortion(corpus, example, random);
  const Points points = distortion.copy_from_photo(example.points);
  const Affine exact =
      panel_frame(slipped_frame(points, anchors, 0.015, random), model.settings.panel_zoom, points[landmark]);
  const double spread = random.chance(0.25) ? 5.7 : 2.6;
  const Affine frame = exact * Affine::scaling(1, 1, bell(spread, random));
  const Rendering rendering = render(
      corpus, example, distortion, frame, {kPanel, kPanel},
      {.occluders = random_occluders(example.box, 0.5, random), .new_background = 0.3, .truncation = 0.03}, random);
  return labelled(rendering, {points[landmark]}, {example.labels[landmark]}, kPanel);
}

Sample coarse_sample(const Corpus& corpus, const LandmarkModel& model, Size window, Random& random) {
  const Example& example = corpus.any_example(random);
  const Distortion distortion = random_distortion(corpus, example, random);
  const Affine frame =
      frame_around(rough_box(box_of_copy(corpus, example, distortion), random), window, model.settings.box_context);
  const Rendering rendering =
      render(corpus, example, distortion, frame, window,
             {.occluders = random_occluders(example.box, occlusion_of(example), random), .neighbour = 0.15}, random);
  return landmark_sample(with_midpoints(rendering, model.view_models[example.view_model],
                                        distortion.copy_from_photo(example.points), example.labels),
                         example.view_model);
}

Sample fine_sample(const Corpus& corpus, const LandmarkModel& model, Size window, bool small, Random& random) {
  const Example& example = small ? corpus.small_example(random) : corpus.sharp_example(random);
  const ViewModel& view_model = model.view_models[example.view_model];
  const Points anchors = anchors_in(window, model.fine.network.window, view_model);
  const auto absence = [&](const Picture& picture) -> Sample {
    return {picture.features(), example.view_model,
            [window, targets = view_model.targets()](const Output& output, float* gradient) {
              return absence_loss(output, window, targets, gradient);
            }};
  };
  if (random.chance(0.05)) return absence(no_object(corpus, window, model.settings.box_context, random));
  if (random.chance(0.1)) {  // an object in another view, so that the evidence can tell views apart
    const Example& other = look_alike(corpus, example, random);
    const bool mirrored = other.mirrored_view >= 0 && random.chance(0.5);
    if (other.view >= 0 && example.view >= 0 &&
        clash(model, mirrored ? other.mirrored_view : other.view, example.view)) {
      const Affine placed =
          map_between({0, 0, 1, 1}, other.box) * Affine::scaling(mirrored ? -1 : 1, 1, {mirrored ? 1.0 : 0.0, 0});
      const Affine frame = placed * slipped_frame(view_model.in_box, anchors, 0.04, random);
      const Distortion distortion = random_distortion(corpus, other, random);
      return absence(
          render(corpus, other, distortion, frame, window, {random_occluders(other.box, 0.2, random)}, random).window);
    }
  }
  const Distortion distortion = random_distortion(corpus, example, random);
  const Points points = distortion.copy_from_photo(example.points);
  Hardship hardship{.occluders = random_occluders(example.box, occlusion_of(example), random),
                    .neighbour = small ? 0.15 : 0.05};
  if (small)
    hardship.blur = 1 + square(example.resolution()) * random.uniform(0, 2);  // a sharp object passes for a small one
  const Points guessed = misguessed(points, hardship.occluders, random);
  const Affine frame = slipped_frame(guessed, anchors, random.chance(0.25) ? 0.045 : 0.018, random);
  return landmark_sample(with_midpoints(render(corpus, example, distortion, frame, window, hardship, random),
                                        view_model, points, example.labels),
                         example.view_model);
}

Sample close_sample(const Corpus& corpus, const LandmarkModel& model, Random& random) {
  const Example& example = corpus.sharp_example(random);
  const int landmark = random.below(count(example.points));
  return landmark_sample(panel_copy(corpus, model, example, landmark, random),
                         model.first_close_variant(example.view_model) + landmark);
}

}  // namespace carshape
