// A kind's deformable shape in 3D. Lengths are in units of its mean's diagonal; x is forward, y left and z up.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "carshape/geometry.hpp"

namespace carshape {

inline constexpr int kMaxSolidModes = 48;

/// How the solid stands in one of the model's views.
struct SolidView {
  double azimuth = 0, spread = 1;  // radians
  /// From the outermost landmark to the box's left, right, top and bottom side, and how much that varies.
  std::array<double, 4> margins{}, margin_spreads{1, 1, 1, 1};
};

/// What tells whether an azimuth is right.
enum PoseFeature : std::uint8_t {
  kPoseConstant,
  kViewLogit,  // of the views that agree with the azimuth
  kMeanVisible,
  kMeanLogSpread,
  kLogMisfit,
  kLogAzimuthSpread,
  kPoseFeatures
};
using PoseFeatures = std::array<double, kPoseFeatures>;

struct Solid {
  int mode_count() const { return static_cast<int>(modes.size() / mean.size()); }
  bool is_metric() const { return scale_spread > 0; }

  int kind = 0;
  std::vector<std::uint8_t> known;  // for each of the model's names, whether this kind has it
  std::vector<double> mean;         // landmark, axis
  std::vector<double> modes;        // landmark, axis, mode; each is one deviation long
  double noise = 0.01;              // the deviation of a coordinate off the modes
  std::vector<SolidView> views;
  double elevation = 0.1, roll_spread = 0.07;  // as it is usually seen, in radians

  Vector3 footprint{};  // its middle
  /// The logs of the metres in a unit, and of the length, width and height in metres: each a constant, and then a slope
  /// for every mode. Without a scale, a unit passes for a metre.
  std::array<std::vector<double>, 4> log_sizes;
  double scale_spread = 0;  // of the first of those, or 0 if the scale is not known
  double footprint_spread = 0.02;
  PoseFeatures confidence{3, 0.7, 0.3, -1, -0.5, 0};
};

}  // namespace carshape
