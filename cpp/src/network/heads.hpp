// What the channels of a network's last layer mean.
#pragma once

#include <vector>

#include "network/network.hpp"

namespace carshape {

/// Every cell votes for every landmark: how likely it is to hold it, where, how surely, and whether it shows.
struct LandmarkHead {
  enum Quantity : std::uint8_t { kHeat, kOffsetX, kOffsetY, kLogSpreadX, kLogSpreadY, kVisible, kQuantities };

  LandmarkHead(Size window, const MapLayout& layout)
      : slots(layout.channels / kQuantities), pitch(static_cast<double>(window.width) / layout.columns) {}
  int channel(Quantity quantity, int landmark) const { return quantity * slots + landmark; }
  /// Offsets and spreads are in cells; this takes them to the window.
  Affine window_from_cells() const { return Affine::scaling(pitch, pitch, {(pitch - 1) / 2, (pitch - 1) / 2}); }

  int slots;
  double pitch;
};

struct Peak {
  int heat, column, row;
};

/// The hottest cell of each landmark.
class Peaks {
 public:
  Peaks(const Output& output, int landmarks);
  Peak operator[](int landmark) const {
    return {packed_[landmark] >> 16, packed_[landmark] & 255, packed_[landmark] >> 8 & 255};
  }

 private:
  std::vector<int> packed_;
};

struct Sighting {
  Point position;
  Symmetric covariance;
  double visible = 0;  // a logit
};

/// The cluster of votes around a landmark's peak, in the window's frame.
Sighting read_landmark(const Output& output, Size window, int landmark, Peak peak);

/// Every cell says whether an object is centred in it, its box, and its view.
struct ObjectHead {
  enum Channel : std::uint8_t { kPresent, kOffsetX, kOffsetY, kLogWidth, kLogHeight, kFirstView };

  /// The box that offsets and sizes are relative to.
  Box anchor(int column, int row) const {
    return box_around({(column + 0.5) * pitch.x - 0.5, (row + 0.5) * pitch.y - 0.5}, nominal.x, nominal.y);
  }
  Box box(const Output& output, int column, int row) const;

  static constexpr double kUnit = 0.25;  // of the anchor, for one unit of output
  Point pitch, nominal;
};

/// A window that is cut around a box shows this much more than the box.
inline constexpr double kBoxContext = 1.25;

inline Affine frame_around(const Box& box, Size window) {
  return map_between(window.box(), box_around(box.centre(), kBoxContext * box.width, kBoxContext * box.height));
}

/// The judge looks at one box and has one cell.
inline ObjectHead judge_head(Size window) {
  const Point size{1.0 * window.width, 1.0 * window.height};
  return {size, (1 / kBoxContext) * size};
}

/// The scout sweeps a pyramid, and answers for objects whose longer side is near kScoutSide px.
inline constexpr double kScoutSide = 56, kScoutLevelRatio = 1.41;
inline constexpr ObjectHead kScoutHead{{16, 16}, {kScoutSide, kScoutSide}};

}  // namespace carshape
