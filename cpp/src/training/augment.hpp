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

  Affine frame_from_unit;
  bool rounded = true;
};

inline bool covers(const std::vector<Blob>& blobs, Point point) {
  return std::ranges::any_of(blobs,
                             [&](const Blob& blob) { return blob.holds(blob.frame_from_unit.inverse()(point)); });
}

struct Rendering {
  /// The labels of points in the window, with those that are covered or cut off now hidden.
  std::vector<std::uint8_t> relabel(const Points& in_window, std::vector<std::uint8_t> labels) const;

  Picture window;
  Affine window_from_copy;
  Box seen;  // the part of the window that holds real pixels
  std::vector<Blob> occluders;
};

struct Hardship {
  std::vector<Blob> occluders;                                    // in the copy's frame
  double new_background = 0.5, truncation = 0.08, neighbour = 0;  // chances
  double blur = 1;
};

/// With the given chance, a few things in front of the box.
std::vector<Blob> random_occluders(const Box& box, double chance, Random& random);

Rendering render(const Corpus& corpus, const Example& example, const Distortion& distortion,
                 const Affine& copy_from_window, Size size, const Hardship& hardship, Random& random);

/// A window of a scene, in other weather, and with the same blur, light and noise as render() gives.
Picture render_scene(const Scene& scene, const Affine& photo_from_window, Size size, Random& random);

}  // namespace carshape
