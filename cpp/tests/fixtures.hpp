#pragma once

#include <string>

#include "carshape/carshape.hpp"
#include "image/warp.hpp"

namespace carshape {

inline Grey noise_image(Size size, std::uint64_t seed = 0) {
  Grey image(size);
  Random random(seed);
  for (std::uint8_t& pixel : image.pixels) pixel = static_cast<std::uint8_t>(random.below(256));
  return image;
}

/// Reads a model and uses every part of it. It may be refused, but nothing else may go wrong. Returns whether it read.
inline bool exercise(const std::string& file, Random& random) {
  static const Grey image = noise_image({96, 72});
  try {
    const Model model = Model::from_bytes(file);
    const AlignOptions options{.view = random.below(count(model.views())),
                               .method = static_cast<Method>(random.below(kMethods)),
                               .segments = {{{10, 20}, {80, 22}}, {{12, 50}, {70, 48}}, {{30, 10}, {31, 60}}}};
    model.shape_model(options.view);
    model.align(image.view(), {10, 10, 70, 50}, options);
    model.align(image.view(), {10, 10, 70, 50});
    Tracker tracker(model, {.camera = Camera{90, 90, 48, 36, {}, 5, 20}});
    tracker.add(image.view(), {10, 10, 70, 50});
    tracker.update(image.view(), 0.1);
  } catch (const ModelError&) {
    return false;
  } catch (const std::invalid_argument&) {
    return true;  // its numbers sent the search out of range
  }
  return true;
}

}  // namespace carshape
