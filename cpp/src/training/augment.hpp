// Fresh copies of the training objects: bent, moved to other scenes, partly hidden and relit.
#pragma once

#include <vector>

#include "training/corpus.hpp"
#include "training/distortion.hpp"

namespace carshape {

/// An ellipse or a rectangle: the image of the unit circle or square.
struct Blob {
  bool holds(Point unit) const {
    return rounded ? dot(unit, unit) <= 1 : std::max(std::abs(unit.x), std::abs(unit.y)) <= 1;
  }
  /// The pixels of a window that it may cover.
  Box reach(Size window) const;

  Affine window_from_unit;
  bool rounded = true;
};

struct Rendering {
  /// The labels of points in the window, with those that are covered or cut off now hidden.
  std::vector<std::uint8_t> relabel(const Points& in_window, std::vector<std::uint8_t> labels) const;

  Picture window;
  Affine window_from_copy;
  Box seen;  // the part of the window that holds real pixels
  std::vector<Blob> occluders;
};

struct Hardship {
  double occlusion = 0.6, new_background = 0.5, truncation = 0.08;
};

Rendering render(const Corpus& corpus, const Example& example, const Distortion& distortion,
                 const Affine& copy_from_window, Size size, const Hardship& hardship, Random& random);

/// A window of a scene, with the same blur, light and noise as render() gives.
Picture render_scene(const Photo& scene, const Affine& photo_from_window, Size size, Random& random);

}  // namespace carshape
