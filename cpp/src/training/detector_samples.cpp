#include "training/mosaic.hpp"
#include "training/object_loss.hpp"
#include "training/samples.hpp"

namespace carshape {
namespace {

/// An object's labels in a window, which may be mirrored.
LabelledBox seen_through(const Affine& window_from_photo, LabelledBox object, const Box& box) {
  object.box = mapped(window_from_photo, box);
  if (cross(window_from_photo.x_axis, window_from_photo.y_axis) < 0) object.view = object.mirrored_view;
  return object;
}

}  // namespace

Sample proposer_sample(const Corpus& corpus, const Pyramid& pyramid, const ObjectHead& head, Size window,
                       Random& random) {
  Mosaic mosaic = random_mosaic(corpus, pyramid, window, random);
  return {mosaic.picture.features(), 0,
          [head, objects = std::move(mosaic.objects), ignored = std::move(mosaic.ignored)](
              const Output& output, float* gradient) { return dense_loss(output, head, objects, ignored, gradient); }};
}

Sample verifier_sample(const Corpus& corpus, const Detector& detector, Size window, Random& random) {
  constexpr double kBackground = 0.35, kAsItStands = 0.55;  // of all samples, and of the rest
  const auto rough_frame = [&](const Box& box) {
    return frame_around(rough_box(box, random), window, detector.box_context) * mirror_if(random.chance(0.5), window);
  };
  ObjectTarget target{.presence = 1};
  Picture picture;
  if (random.chance(kBackground)) {
    picture = no_object(corpus, window, detector.box_context, random);
    target.presence = 0;
  } else if (corpus.examples.empty() || random.chance(kAsItStands)) {
    const Place& place = corpus.objects.draw(random);
    const Affine frame = rough_frame(place.object.box);
    const Point middle = place.object.box.centre();
    picture = render_scene(corpus.scenes.items[place.scene],
                           Affine::rotation(0.04 * random.normal()).pinned(middle, middle) * frame, window, random);
    target.object = seen_through(frame.inverse(), place.object, place.object.box);
  } else {
    const Example& example = corpus.small_example(random);
    const Distortion distortion = random_distortion(corpus, example, random);
    const Box box = box_of_copy(corpus, example, distortion);
    const Hardship hardship{.occluders = random_occluders(example.box, 0.3, random), .neighbour = 0.3};
    Rendering rendering = render(corpus, example, distortion, rough_frame(box), window, hardship, random);
    target.object = seen_through(rendering.window_from_copy, example, box);
    picture = std::move(rendering.window);
  }
  return {picture.features(), 0,
          [target, head = detector.verifier_head(window)](const Output& output, float* gradient) {
            return object_loss(output, head, target, gradient);
          }};
}

}  // namespace carshape
