// Random changes of geometry.
#pragma once

#include "base/plane.hpp"
#include "base/support.hpp"

namespace carshape {

inline Point bell(double spread, Random& random) { return {spread * random.normal(), spread * random.normal()}; }

/// A random stretch, shear, turn, perspective and wobble about a box. It stands in for unseen viewpoints and builds.
class Distortion {
 public:
  Distortion(const Box& box, double strength, double roll, Random& random);

  Point photo_from_copy(Point p) const;
  Point copy_from_photo(Point p) const;
  Points copy_from_photo(Points points) const;
  Box copy_from_photo(const Box& box) const;

 private:
  Point wobble(Point unit) const;

  Affine photo_from_unit_, copy_from_unit_, unit_from_copy_;
  Point tilt_, frequency_, phase_;
  Affine amplitude_;
};

/// A box as a detector or a hasty hand would give it. `spread` is the centre's error, as a share of the size.
Box roughened(const Box& box, double spread, Random& random);

}  // namespace carshape
