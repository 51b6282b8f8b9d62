// From an edge map to straight segments (section 3.1).
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "edges/index.hpp"
#include "image/warp.hpp"

namespace carshape::pgh {
namespace {

/// By the ring of a pixel's neighbours: true if it is neither an end nor a link, that is, if Yokoi's number is 1.
constexpr auto kRemovable = [] {
  std::array<bool, 256> table{};
  for (unsigned around = 0; around < 256; ++around) {
    const unsigned gaps = ~(around | around << 8);
    table[around] = std::popcount(around) >= 2 && std::popcount(gaps & ~(gaps >> 1 & gaps >> 2) & 0x55) == 1;
  }
  return table;
}();

class EdgeMap {
 public:
  explicit EdgeMap(const ImageView& image) : stride_(image.width + 2), cells_(stride_ * (image.height + 2L)) {
    ring_ = {1, 1 + stride_, stride_, stride_ - 1, -1, -1 - stride_, -stride_, 1 - stride_};
    Grey grey = to_grey(image);
    std::vector<int> found(image.width);
    for (int y = 0; y < image.height; ++y) {
      const std::uint8_t* row = grey.row(y);
      int size = 0;
      for (int x = 0; x < image.width; ++x) {
        found[size] = x;
        size += row[x] != 0 ? 1 : 0;
      }
      for (int i = 0; i < size; ++i) cells_[pixels_.emplace_back((y + 1) * stride_ + found[i] + 1)] = kEdge;
    }
  }

  /// Peels one side at a time, so that a thick line keeps its middle.
  void thin() {
    for (std::vector<Index> spare, exposed;; spare.clear()) {
      std::copy_if(pixels_.begin(), pixels_.end(), std::back_inserter(spare),
                   [&](Index p) { return kRemovable[neighbours(p)]; });
      if (spare.empty()) return;
      for (int side = 0; side < 8; side += 2, exposed.clear()) {
        std::copy_if(spare.begin(), spare.end(), std::back_inserter(exposed),
                     [&](Index p) { return cells_[p + ring_[side]] == kEmpty; });
        for (const Index p : exposed) {
          if (kRemovable[neighbours(p)]) cells_[p] = kEmpty;
        }
      }
      std::erase_if(pixels_, [&](Index p) { return cells_[p] == kEmpty; });
    }
  }

  /// The runs of pixels between ends and junctions, then the closed loops. Lone pixels make none.
  std::vector<Points> chains() {
    for (const Index p : pixels_) {
      const unsigned around = neighbours(p);
      if (!std::has_single_bit(around & (around - 1))) cells_[p] = kNode;  // not exactly two
    }
    std::vector<Points> found;
    for (const Cell kind : {kNode, kEdge}) {
      for (const Index p : pixels_) {
        if (cells_[p] != kind) continue;
        cells_[p] = kNode;
        for (const Index step : ring_) {
          if (cells_[p + step] == kEdge) found.push_back(follow(p, p + step));
        }
      }
    }
    return found;
  }

 private:
  using Index = std::ptrdiff_t;
  enum Cell : std::uint8_t { kEmpty, kEdge, kNode, kWalked };

  unsigned neighbours(Index p) const {
    unsigned bits = 0;
    for (unsigned i = 0; i < 8; ++i) bits |= (cells_[p + ring_[i]] != kEmpty ? 1U : 0U) << i;
    return bits;
  }

  Point point(Index p) const {
    const Index row = p / stride_;
    return {static_cast<double>(p - row * stride_ - 1), static_cast<double>(row - 1)};
  }

  Points follow(Index previous, Index current) {
    Points chain{point(previous), point(current)};
    while (cells_[current] == kEdge) {
      cells_[current] = kWalked;
      const auto onward = [&](Index step) { return cells_[current + step] != kEmpty && current + step != previous; };
      previous = std::exchange(current, current + *std::find_if(ring_.begin(), ring_.end(), onward));
      chain.push_back(point(current));
    }
    return chain;
  }

  Index stride_;
  std::vector<Cell> cells_;
  std::vector<Index> pixels_;
  std::array<Index, 8> ring_{};
};

/// Ramer's splitting at the farthest point.
void approximate(const Points& chain, double tolerance, Segments& out) {
  std::vector<std::span<const Point>> pending{chain};
  while (!pending.empty()) {
    const std::span<const Point> run = pending.back();
    pending.pop_back();
    const Segment chord{run.front(), run.back()};
    const Point along = direction(chord);
    const bool closed = length(chord) < tolerance;
    const auto distance = [&](Point p) {
      return closed ? norm(p - chord.from) : std::abs(cross(along, p - chord.from));
    };
    auto farthest = run.begin();
    double most = 0;
    for (auto p = run.begin(); p != run.end(); ++p) {
      if (const double d = distance(*p); d > most) std::tie(most, farthest) = std::pair(d, p);
    }
    if (most <= tolerance) {
      out.push_back(chord);
    } else {
      pending.insert(pending.end(), {{run.begin(), farthest + 1}, {farthest, run.end()}});
    }
  }
}

}  // namespace

Segments trace(const ImageView& edge_map, double tolerance, double shortest) {
  check_image(edge_map);
  require(tolerance >= 0.1, "tolerance must be at least 0.1");
  EdgeMap map(edge_map);
  map.thin();
  Segments segments;
  for (const Points& chain : map.chains()) approximate(chain, tolerance, segments);
  std::erase_if(segments, [](const Segment& s) { return length(s) < 3; });
  segments = merge_collinear(segments, 4 * tolerance, tolerance);
  std::erase_if(segments, [&](const Segment& s) { return length(s) < shortest; });
  return segments;
}

Segments merge_collinear(const Segments& segments, double gap, double tolerance) {
  require(gap >= 0 && tolerance >= 0 && gap + tolerance < 1e9, "gap and tolerance must not be negative");
  SegmentIndex index(segments, 16);
  std::vector<int> order(segments.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return length(segments[a]) > length(segments[b]); });
  std::vector<std::uint8_t> used(segments.size());
  Segments merged;
  for (const int seed : order) {
    if (std::exchange(used[seed], 1) != 0) continue;
    Segment line = segments[seed];
    // Tries to lengthen the line past its `to` end.
    const auto extend = [&] {
      const Point along = direction(line);
      for (const int i : index.near(box_around(line.to, 2 * (gap + tolerance), 2 * (gap + tolerance)))) {
        if (used[i] != 0) continue;
        Segment piece = segments[i];
        if (dot(along, piece.to - piece.from) < 0) std::swap(piece.from, piece.to);
        if (dot(along, direction(piece)) < 0.95 || dot(along, piece.to - line.to) <= 0 ||
            norm(piece.from - line.to) > gap)
          continue;
        const Point joined = direction({line.from, piece.to});
        if (std::max(std::abs(cross(joined, line.to - line.from)), std::abs(cross(joined, piece.from - line.from))) >
            tolerance)
          continue;
        used[i] = 1;
        line.to = piece.to;
        return true;
      }
      return false;
    };
    for (int end = 0; end < 2; ++end) {
      while (extend()) {
      }
      std::swap(line.from, line.to);
    }
    merged.push_back(line);
  }
  return merged;
}

}  // namespace carshape::pgh
