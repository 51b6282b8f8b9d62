#include "training/distortion.hpp"

#include <numbers>

namespace carshape {
namespace {

constexpr double kPi = std::numbers::pi;

/// Near enough a sine, and much faster.
double wave(double angle) {
  const double turns = angle * (0.5 / kPi) + 1024,
               half = 2 * (turns - static_cast<double>(static_cast<std::int64_t>(turns))) - 1;
  return 4 * half * (std::abs(half) - 1);
}

}  // namespace

Distortion::Distortion(const Box& box, double strength, double roll, Random& random)
    : photo_from_unit_(map_between({-1, -1, 2, 2}, box)) {
  const double stretch = std::exp(0.06 * strength * random.normal());
  const Affine shear{
      {stretch, 0.04 * strength * random.normal()}, {0.04 * strength * random.normal(), 1 / stretch}, {}};
  const Affine turn = Affine::rotation((0.05 * strength + roll) * random.normal());
  copy_from_unit_ = (turn * shear * photo_from_unit_).pinned({}, box.centre());
  unit_from_copy_ = copy_from_unit_.inverse();
  tilt_ = bell(0.07 * strength, random);
  frequency_ = {random.uniform(1, 3), random.uniform(1, 3)};
  phase_ = {random.uniform(0, 2 * kPi), random.uniform(0, 2 * kPi)};
  amplitude_ = {
      bell(0.024 * strength, random), {0.02 * strength * random.normal(), 0.065 * strength * random.normal()}, {}};
}

Point Distortion::wobble(Point unit) const {
  return amplitude_.linear({wave(frequency_.x * unit.x + phase_.x), wave(frequency_.y * unit.y + phase_.y)});
}

Point Distortion::photo_from_copy(Point p) const {
  const Point tilted = unit_from_copy_(p), unit = (1 / std::max(0.4, 1 + dot(tilt_, tilted))) * tilted;
  return photo_from_unit_(unit + wobble(unit));
}

Point Distortion::copy_from_photo(Point p) const {
  const Point wobbled = photo_from_unit_.inverse()(p);
  Point unit = wobbled;
  for (int i = 0; i < 4; ++i) unit = wobbled - wobble(unit);
  return copy_from_unit_((1 / std::max(0.4, 1 - dot(tilt_, unit))) * unit);
}

Points Distortion::copy_from_photo(Points points) const {
  for (Point& p : points) p = copy_from_photo(p);
  return points;
}

Box Distortion::copy_from_photo(const Box& box) const {
  Points outline = side_midpoints(box);
  for (const Point p : map_between({-1, -1, 2, 2}, box)(Points{{-0.7, -0.7}, {0.7, -0.7}, {-0.7, 0.7}, {0.7, 0.7}}))
    outline.push_back(p);
  return bounds(copy_from_photo(outline));
}

Box roughened(const Box& box, double spread, Random& random) {
  const Point shift = bell(spread, random), growth = bell(1.2 * spread, random);
  const double common = spread * random.normal();
  return box_around(box.centre() + Point{shift.x * box.width, shift.y * box.height},
                    box.width * std::exp(common + growth.x), box.height * std::exp(common + growth.y));
}

}  // namespace carshape
