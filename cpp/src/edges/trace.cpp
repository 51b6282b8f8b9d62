// From an edge map to straight segments (section 3.1).
#include <array>
#include <bit>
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

  /// Peels one side at a time, so that a thick line keeps its middle. Only beside a pixel that has gone can another
  /// become removable, so the time grows with the number of pixels, however thick the lines are.
  void thin() {
    std::vector<Index> spare, exposed, changed;
    std::copy_if(pixels_.begin(), pixels_.end(), std::back_inserter(spare),
                 [&](Index p) { return kRemovable[neighbours(p)]; });
    for (; !spare.empty(); changed.clear()) {
      for (int side = 0; side < 8; side += 2, exposed.clear()) {
        std::copy_if(spare.begin(), spare.end(), std::back_inserter(exposed),
                     [&](Index p) { return cells_[p] != kEmpty && cells_[p + ring_[side]] == kEmpty; });
        for (const Index p : exposed) {
          if (!kRemovable[neighbours(p)]) continue;
          cells_[p] = kEmpty;
          for (const Index step : ring_) changed.push_back(p + step);
        }
      }
      spare.clear();
      for (const Index p : changed) {
        if (cells_[p] != kEdge || !kRemovable[neighbours(p)]) continue;
        cells_[p] = kWalked;  // so that it is listed once
        spare.push_back(p);
      }
      for (const Index p : spare) cells_[p] = kEdge;
      std::ranges::sort(spare);
    }
    std::erase_if(pixels_, [&](Index p) { return cells_[p] == kEmpty; });
  }

  /// The runs of pixels between ends and junctions, then the closed loops. Lone pixels make none.
  template <class Visit>
  void for_each_chain(const Visit& visit) {
    for (const Index p : pixels_) {
      const unsigned around = neighbours(p), others = around & (around - 1);
      if (others == 0 || (others & (others - 1)) != 0) cells_[p] = kNode;  // not exactly two
    }
    for (const Cell kind : {kNode, kEdge}) {
      for (const Index p : pixels_) {
        if (cells_[p] != kind) continue;
        cells_[p] = kNode;
        for (const Index step : ring_) {
          if (cells_[p + step] == kEdge) visit(follow(p, p + step));
        }
      }
    }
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

  /// The result lives until the next call.
  const Points& follow(Index previous, Index current) {
    static constexpr std::array<Point, 8> kSteps{
        {{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}}};
    chain_ = {point(previous), point(current)};
    while (cells_[current] == kEdge) {
      cells_[current] = kWalked;
      const unsigned around = neighbours(current);
      const int first = std::countr_zero(around), second = std::countr_zero(around & (around - 1));
      const int way = current + ring_[first] == previous ? second : first;
      previous = std::exchange(current, current + ring_[way]);
      chain_.push_back(chain_.back() + kSteps[way]);
    }
    return chain_;
  }

  Index stride_;
  std::vector<Cell> cells_;
  std::vector<Index> pixels_;
  std::array<Index, 8> ring_{};
  Points chain_;
};

/// Ramer's splitting at the farthest point.
void approximate(const Points& chain, double tolerance, std::vector<std::span<const Point>>& pending, Segments& out) {
  pending = {chain};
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
  std::vector<std::span<const Point>> pending;
  map.for_each_chain([&](const Points& chain) { approximate(chain, tolerance, pending, segments); });
  std::erase_if(segments, [](const Segment& s) { return length(s) < 3; });
  segments = merge_collinear(segments, 4 * tolerance, tolerance);
  std::erase_if(segments, [&](const Segment& s) { return length(s) < shortest; });
  return segments;
}

Segments merge_collinear(const Segments& segments, double gap, double tolerance) {
  require(gap >= 0 && tolerance >= 0 && gap + tolerance < 1e9, "gap and tolerance must not be negative");
  SegmentIndex index(segments, 16);
  std::vector<std::pair<double, int>> order(segments.size());  // longest first
  for (int i = 0; i < count(segments); ++i) order[i] = {-length(segments[i]), i};
  std::sort(order.begin(), order.end());
  std::vector<std::uint8_t> used(segments.size());
  Segments merged;
  for (const auto& [rank, seed] : order) {
    if (std::exchange(used[seed], 1) != 0) continue;
    Segment line = segments[seed];
    // Tries to lengthen the line past its `to` end.
    const auto extend = [&] {
      const Point along = direction(line);
      for (const int i : index.near(box_around(line.to, 2 * (gap + tolerance), 2 * (gap + tolerance)))) {
        if (used[i] != 0) continue;
        Segment piece = segments[i];
        if (dot(along, piece.to - piece.from) < 0) std::swap(piece.from, piece.to);
        const Point jump = piece.from - line.to;
        if (dot(jump, jump) > square(gap) || dot(along, piece.to - line.to) <= 0 || dot(along, direction(piece)) < 0.95)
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
