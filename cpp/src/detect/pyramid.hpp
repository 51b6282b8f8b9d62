// The scales and pieces in which an image is searched.
#pragma once

#include <array>
#include <vector>

#include "image/warp.hpp"

namespace carshape {

/// A piece of one level.
struct Tile {
  /// Whether a box in the window reaches a side beyond which the image goes on, and so may be only a part.
  bool cuts(const Box& box) const { return share_inside(box, uncut) < 0.999; }

  Affine image_from_window;
  Size size;
  Box core;                      // the part of the window that it answers for; the rest is context
  double smallest = 0, largest;  // the longer sides, in its px, of the objects that it answers for
  Box uncut;
};

struct Pyramid {
  static constexpr Size kLargestTile{1280, 768};

  /// A fortieth of the image's longer side, kept between default_min_sizes.
  double default_min_size(Size image) const;
  /// Coarsest level first. Sides are multiples of `stride`, and no tile is larger than `largest`.
  std::vector<Tile> tiles(Size image, double min_size, int stride, Size largest) const;

  double smallest_side = 24;  // the first level is scaled so that objects of min_size have this longer side
  double largest_side = 192;  // larger objects are left to the next level; 0 sets no limit either way
  double level_ratio = 3;
  double handover_side = 48;  // smaller objects are left to the level before
  int context = 96;           // px that neighbouring tiles share on each side
  std::array<double, 2> default_min_sizes{24, 80};
};

}  // namespace carshape
