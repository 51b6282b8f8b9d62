#include "edges/index.hpp"

#include <numeric>

namespace carshape::pgh {

void check_segments(const Segments& segments) {
  require(segments.size() <= kMaxSegments, "there are more segments than the limit of 200000");
  require(std::all_of(segments.begin(), segments.end(),
                      [](const Segment& s) { return norm(s.from) < 1e9 && norm(s.to) < 1e9; }),
          "segments must be finite, and within 1e9 of the origin");
}

template <class Visit>
void SegmentIndex::for_each_cell(const Segment& segment, const Visit& visit) const {
  const auto [top, bottom] = segment.from.y <= segment.to.y ? segment : Segment{segment.to, segment.from};
  const int first = row_of(top.y), last = row_of(bottom.y);
  double entry = top.x;
  for (int row = first; row <= last; ++row) {
    const double leaving =
        row == last ? bottom.x
                    : top.x + (bottom.x - top.x) * (origin_.y + (row + 1) * cell_ - top.y) / (bottom.y - top.y);
    for (int column = column_of(std::min(entry, leaving)); column <= column_of(std::max(entry, leaving)); ++column)
      visit(row * columns_ + column);
    entry = leaving;
  }
}

SegmentIndex::SegmentIndex(const Segments& segments, double cell) : cell_(cell), last_seen_(segments.size()) {
  check_segments(segments);
  Points ends;
  ends.reserve(2 * segments.size());
  for (const Segment& s : segments) ends.insert(ends.end(), {s.from, s.to});
  const Box all = ends.empty() ? Box{} : bounds(ends);
  origin_ = {all.x, all.y};
  cell_ = std::max(cell, std::max(all.width, all.height) / std::min(500.0, 2 * std::sqrt(count(segments) + 16.0)));
  columns_ = static_cast<int>(all.width / cell_) + 1;
  rows_ = static_cast<int>(all.height / cell_) + 1;
  starts_.assign(static_cast<std::size_t>(columns_) * rows_ + 1, 0);
  for (const Segment& s : segments) for_each_cell(s, [&](int c) { ++starts_[c]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  members_.resize(starts_.back());
  for (int i = count(segments) - 1; i >= 0; --i) for_each_cell(segments[i], [&](int c) { members_[--starts_[c]] = i; });
}

const std::vector<int>& SegmentIndex::near(const Box& box) {
  ++query_;
  found_.clear();
  const int left = column_of(box.x), right = column_of(box.x + box.width);
  for (int row = row_of(box.y); row <= row_of(box.y + box.height); ++row) {
    const int first = starts_[row * columns_ + left], end = starts_[row * columns_ + right + 1];
    std::size_t size = found_.size();
    found_.resize(size + end - first);
    for (int m = first; m < end; ++m) {  // without a branch, which would be a coin toss
      const int member = found_[size] = members_[m];
      size += last_seen_[member] != query_ ? 1 : 0;
      last_seen_[member] = query_;
    }
    found_.resize(size);
  }
  return found_;
}

}  // namespace carshape::pgh
