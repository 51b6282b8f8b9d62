// Maps of the plane, boxes and 2 x 2 matrices.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "carshape/geometry.hpp"

namespace carshape {

/// Lengths in "standard px" are measured after scaling the object's box to this diagonal: the paper's 250 x 130 car.
inline constexpr double kStandardDiagonal = 282;

inline Symmetric isotropic(double value) { return {value, 0, value}; }
inline Symmetric outer(Point p) { return {p.x * p.x, p.x * p.y, p.y * p.y}; }
inline Symmetric operator+(Symmetric a, Symmetric b) { return {a.xx + b.xx, a.xy + b.xy, a.yy + b.yy}; }
inline Symmetric operator*(double s, Symmetric m) { return {s * m.xx, s * m.xy, s * m.yy}; }
inline Point operator*(Symmetric m, Point p) { return {m.xx * p.x + m.xy * p.y, m.xy * p.x + m.yy * p.y}; }
inline double trace(Symmetric m) { return m.xx + m.yy; }
inline double determinant(Symmetric m) { return m.xx * m.yy - m.xy * m.xy; }
inline Symmetric inverse(Symmetric m) { return (1 / determinant(m)) * Symmetric{m.yy, -m.xy, m.xx}; }

/// p -> p.x * x_axis + p.y * y_axis + origin. Variables are named target_from_source.
struct Affine {
  Point x_axis{1, 0}, y_axis{0, 1}, origin;

  static Affine scaling(double x, double y, Point origin = {}) { return {{x, 0}, {0, y}, origin}; }
  static Affine similarity(Point x_axis, Point origin = {}) { return {x_axis, perpendicular(x_axis), origin}; }
  static Affine rotation(double angle) { return similarity({std::cos(angle), std::sin(angle)}); }

  Point linear(Point p) const { return p.x * x_axis + p.y * y_axis; }
  Point operator()(Point p) const { return linear(p) + origin; }
  Segment operator()(const Segment& s) const { return {(*this)(s.from), (*this)(s.to)}; }
  template <class Item>
  std::vector<Item> operator()(std::vector<Item> items) const {
    for (Item& item : items) item = (*this)(item);
    return items;
  }
  /// The covariance of a mapped point.
  Symmetric spread(Symmetric m) const {
    const Point row_x{x_axis.x, y_axis.x}, row_y{x_axis.y, y_axis.y};
    return {dot(row_x, m * row_x), dot(row_x, m * row_y), dot(row_y, m * row_y)};
  }
  double scale() const { return std::sqrt(std::abs(cross(x_axis, y_axis))); }
  Affine operator*(const Affine& first) const {
    return {linear(first.x_axis), linear(first.y_axis), (*this)(first.origin)};
  }
  Affine inverse() const {
    const double d = 1 / cross(x_axis, y_axis);
    Affine back{d * Point{y_axis.y, -x_axis.y}, d * Point{-y_axis.x, x_axis.x}, {}};
    back.origin = -1 * back.linear(origin);
    return back;
  }
  /// The same linear part, moved so that `source` lands on `target`.
  Affine pinned(Point source, Point target) const { return {x_axis, y_axis, target - linear(source)}; }
};

inline Box box_around(Point centre, double width, double height) {
  return {centre.x - width / 2, centre.y - height / 2, width, height};
}

inline Box bounds(const Points& points) {
  Point low = points.front(), high = low;
  for (const Point p : points) {
    low = {std::min(low.x, p.x), std::min(low.y, p.y)};
    high = {std::max(high.x, p.x), std::max(high.y, p.y)};
  }
  return {low.x, low.y, high.x - low.x, high.y - low.y};
}

/// The midpoints of the sides. Mapped, they bound a rounded object better than the corners do.
inline Points side_midpoints(const Box& box) {
  const Point c = box.centre();
  return {{box.x, c.y}, {box.x + box.width, c.y}, {c.x, box.y}, {c.x, box.y + box.height}};
}

/// The box that a mapped one becomes.
inline Box mapped(const Affine& target_from_source, const Box& box) {
  return bounds(target_from_source(side_midpoints(box)));
}

/// `share` of the way from one box to another.
inline Box blend(const Box& from, const Box& to, double share) {
  const auto mix = [&](double Box::* part) { return (1 - share) * from.*part + share * to.*part; };
  return {mix(&Box::x), mix(&Box::y), mix(&Box::width), mix(&Box::height)};
}

inline Box scaled(const Box& box, double factor) {
  return box_around(box.centre(), factor * box.width, factor * box.height);
}

inline double longer_side(const Box& box) { return std::max(box.width, box.height); }

inline Affine map_between(const Box& source, const Box& target) {
  return Affine::scaling(target.width / source.width, target.height / source.height)
      .pinned(source.centre(), target.centre());
}

inline double area(const Box& box) { return box.width * box.height; }

inline Box intersection(const Box& a, const Box& b) {
  const double x = std::max(a.x, b.x), y = std::max(a.y, b.y);
  return {x, y, std::max(0.0, std::min(a.x + a.width, b.x + b.width) - x),
          std::max(0.0, std::min(a.y + a.height, b.y + b.height) - y)};
}

inline double share_inside(const Box& box, const Box& region) { return area(intersection(box, region)) / area(box); }

/// Intersection over union.
inline double overlap(const Box& a, const Box& b) {
  const double common = area(intersection(a, b));
  return common > 0 ? common / (area(a) + area(b) - common) : 0;
}

inline bool contains(const Box& box, Point p) {
  return p.x >= box.x && p.y >= box.y && p.x <= box.x + box.width && p.y <= box.y + box.height;
}

/// Weighted sums over pairs of points, from which the least-squares maps between them follow.
class PointPairs {
 public:
  PointPairs() = default;
  PointPairs(const Points& sources, const Points& targets) {
    for (std::size_t i = 0; i < sources.size(); ++i) add(sources[i], targets[i]);
  }

  void add(Point source, Point target, double weight = 1) {
    if (weight <= 0) return;
    weight_ += weight;  // Welford's update, which stays exact far from the origin
    const Point source_step = source - source_mean_, target_step = target - target_mean_;
    const double share = weight / weight_, gain = weight * (1 - share);
    source_mean_ += share * source_step;
    target_mean_ += share * target_step;
    scatter_ = scatter_ + gain * outer(source_step);
    along_x_ += gain * source_step.x * target_step;
    along_y_ += gain * source_step.y * target_step;
  }

  /// Procrustes analysis. In the plane it is one complex division, and never a reflection.
  /// Coincident points fix no scale or angle, so those of the identity are kept.
  Affine similarity() const {
    const Point product = along_x_ - perpendicular(along_y_);
    const bool posed = trace(scatter_) > 0 && norm(product) > 1e-9 * trace(scatter_);
    return Affine::similarity(posed ? (1 / trace(scatter_)) * product : Point{1, 0}).pinned(source_mean_, target_mean_);
  }

  /// The affine map, drawn towards the similarity so that thin or wrong shapes cannot collapse it.
  Affine affine(double stiffness) const {
    const Affine rigid = similarity();
    const double ridge = stiffness * trace(scatter_);
    if (!(ridge > 0)) return rigid;
    const Symmetric solve = inverse(scatter_ + isotropic(ridge));
    const Point x = along_x_ + ridge * rigid.x_axis, y = along_y_ + ridge * rigid.y_axis;
    const Affine free{solve.xx * x + solve.xy * y, solve.xy * x + solve.yy * y, {}};
    const bool sound = cross(free.x_axis, free.y_axis) > 0.2 * dot(rigid.x_axis, rigid.x_axis);
    return sound ? free.pinned(source_mean_, target_mean_) : rigid;
  }

 private:
  double weight_ = 0;
  Point source_mean_, target_mean_, along_x_, along_y_;
  Symmetric scatter_;
};

}  // namespace carshape
