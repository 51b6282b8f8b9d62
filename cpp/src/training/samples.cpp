#include "training/samples.hpp"

namespace carshape {

Distortion random_distortion(const Corpus& corpus, const Example& example, Random& random) {
  return {example.box, random.uniform(0.3, 1.5), corpus.roll, random};
}

/// A box says little of where a turned object ends, so then the landmarks carry the box's margins along.
Box box_of_copy(const Corpus& corpus, const Example& example, const Distortion& distortion) {
  if (corpus.roll == 0 || example.points.empty()) return distortion.copy_from_photo(example.box);
  const Box &outer = example.box, inner = bounds(example.points),
            turned = bounds(distortion.copy_from_photo(example.points));
  const double margin = std::max(0.0, outer.width - inner.width + outer.height - inner.height) / 2,
               least = 0.15 * longer_side(turned);
  return box_around(turned.centre(), std::max(least, turned.width + margin), std::max(least, turned.height + margin));
}

Box rough_box(const Box& box, Random& random) { return roughened(box, random.chance(0.15) ? 0.08 : 0.04, random); }

Picture no_object(const Corpus& corpus, Size window, double context, Random& random) {
  constexpr double kMostOverlap = 0.35;
  if (corpus.roll == 0 && !corpus.examples.empty() && random.chance(0.08)) {  // these objects always stand upright
    const Example& example = corpus.any_example(random);
    const Affine upturn =
        Affine::scaling(random.chance(0.5) ? 1 : -1, -1).pinned(example.box.centre(), example.box.centre());
    const Affine frame = upturn * frame_around(rough_box(example.box, random), window, context);
    return render(corpus, example, random_distortion(corpus, example, random), frame, window, {}, random).window;
  }
  for (int attempt = 0; attempt < 20 && !random.chance(0.02); ++attempt) {
    Place place;
    if (!corpus.hard_negatives.items.empty() && random.chance(0.75)) {
      place = corpus.hard_negatives.draw(random);
    } else {
      place.scene = random.weighted(corpus.scenes.totals);
      const Box all = corpus.scenes.items[place.scene].picture.size.box();
      const double width = all.width * random.uniform(0.1, 0.9), height = width * random.uniform(0.35, 1);
      place.object.box = {random.uniform(0, all.width - width), random.uniform(0, all.height - height), width, height};
    }
    const Scene& scene = corpus.scenes.items[place.scene];
    const Box box = roughened(place.object.box, 0.05, random);
    if (!scene.is_background(box, kMostOverlap)) continue;
    return render_scene(scene, frame_around(box, window, context) * mirror_if(random.chance(0.5), window), window,
                        random);
  }
  Grey noise(window);
  const int range = random.chance(0.3) ? 1 : 1 + random.below(128);
  for (std::uint8_t& pixel : noise.pixels) pixel = static_cast<std::uint8_t>(random.below(range));
  return {std::move(noise), {}};
}

}  // namespace carshape
