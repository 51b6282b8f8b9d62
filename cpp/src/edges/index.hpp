// A uniform grid over segments, so that work near one place does not grow with the whole scene.
#pragma once

#include <cstdint>
#include <vector>

#include "base/plane.hpp"
#include "base/support.hpp"
#include "carshape/pgh.hpp"

namespace carshape::pgh {

inline Point middle(const Segment& s) { return 0.5 * (s.from + s.to); }
inline double length(const Segment& s) { return norm(s.to - s.from); }
/// A unit vector, or zero for a segment of no length.
inline Point direction(const Segment& s) { return length(s) > 1e-9 ? (1 / length(s)) * (s.to - s.from) : Point{}; }

/// Refuses too many segments, and coordinates that are not finite.
void check_segments(const Segments& segments);

class SegmentIndex {
 public:
  /// Cells are `cell` px wide, or wider where the segments are sparse.
  SegmentIndex(const Segments& segments, double cell);

  int cell_of(Point p) const { return row_of(p.y) * columns_ + column_of(p.x); }
  /// Every segment that meets the box, once each, and some others near it. Valid until the next call.
  const std::vector<int>& near(const Box& box);

 private:
  int column_of(double x) const { return static_cast<int>(std::clamp((x - origin_.x) / cell_, 0.0, columns_ - 1.0)); }
  int row_of(double y) const { return static_cast<int>(std::clamp((y - origin_.y) / cell_, 0.0, rows_ - 1.0)); }
  template <class Visit>
  void for_each_cell(const Segment& segment, const Visit& visit) const;

  Point origin_;
  double cell_;
  int columns_ = 1, rows_ = 1;
  std::vector<int> starts_, members_, found_;
  std::vector<std::uint64_t> last_seen_;
  std::uint64_t query_ = 0;
};

}  // namespace carshape::pgh
