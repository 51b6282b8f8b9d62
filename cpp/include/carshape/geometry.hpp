// Plain geometric types. Pixel centres lie at whole numbers, from 0.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace carshape {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

struct Point {
  double x = 0, y = 0;
};
using Points = std::vector<Point>;

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator*(double s, Point p) { return {s * p.x, s * p.y}; }
inline Point& operator+=(Point& a, Point b) { return a = a + b; }
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
inline double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
inline double norm(Point p) { return std::sqrt(dot(p, p)); }
inline Point perpendicular(Point p) { return {-p.y, p.x}; }
inline bool is_finite(Point p) { return std::isfinite(p.x) && std::isfinite(p.y); }

using Vector3 = std::array<double, 3>;
using Matrix3 = std::array<double, 9>;  ///< Row by row.

struct Box {
  double x = 0, y = 0, width = 0, height = 0;

  Point centre() const { return {x + width / 2, y + height / 2}; }
  double diagonal() const { return norm({width, height}); }
};

/// A symmetric 2 x 2 matrix: a covariance or a precision.
struct Symmetric {
  double xx = 0, xy = 0, yy = 0;
};

struct Segment {
  Point from, to;
};

/// Two landmarks, by index, that a line of the wire frame joins.
struct Edge {
  int from = 0, to = 0;
};

}  // namespace carshape
