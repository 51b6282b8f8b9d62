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

struct Measurement {
  Point position;
  Symmetric covariance;
  double visible = 0;  // a logit
};

/// The cluster of votes around a landmark's peak, in the window's frame.
Measurement read_landmark(const Output& output, Size window, int landmark, Peak peak);

/// Every cell says whether an object is centred near it, and gives its box, then logits of its view and of its kind.
struct ObjectHead {
  enum Channel : std::uint8_t { kPresent, kOffsetX, kOffsetY, kLogWidth, kLogHeight, kFirstView };

  /// The box that offsets and sizes are relative to.
  Box anchor(int column, int row) const {
    return box_around({(column + 0.5) * pitch.x - 0.5, (row + 0.5) * pitch.y - 0.5}, nominal.x, nominal.y);
  }
  Box box(const Output& output, int column, int row) const;
  int first_kind() const { return kFirstView + views; }
  int channels() const { return first_kind() + kinds; }

  static constexpr double kUnit = 0.25;  // of the anchor, for one unit of output
  Point pitch, nominal;
  int views = 0, kinds = 1;
};

/// The softmax of some neighbouring channels of a cell.
std::vector<double> chances(const std::int16_t* logits, int number);

/// A window that shows `context` times as much as a box, each way.
inline Affine frame_around(const Box& box, Size window, double context) {
  return map_between(window.box(), scaled(box, context));
}

}  // namespace carshape
