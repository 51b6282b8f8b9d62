// A frame's share of the search for objects. Large ones move fast, and are cheap to find, so the coarse levels of the
// pyramid are swept in every frame. The finest is swept a strip at a time.
#pragma once

#include "detect/detector.hpp"

namespace carshape {

class Sweep {
 public:
  Sweep() = default;
  Sweep(const Detector& detector, Size frame, double min_size);

  /// The proposals of the next share.
  std::vector<Proposal> next(const Detector& detector, const ImageView& frame);
  /// Whether the last share would have found an object in this box.
  bool covered(const Box& box) const;

 private:
  static constexpr int kShares = 3;

  std::vector<Tile> coarse_, strips_;
  int share_ = 0;
};

}  // namespace carshape
