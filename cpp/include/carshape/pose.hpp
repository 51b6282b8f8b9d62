// An object in 3D. Its own x is forward, y left and z up.
#pragma once

#include <optional>
#include <vector>

#include "carshape/geometry.hpp"

namespace carshape {

/// In metres, in the camera's frame.
struct Placement {
  Vector3 position{};  ///< The middle of the footprint.
  Matrix3 covariance{};
  Vector3 size{};               ///< Length, width and height.
  std::vector<Vector3> points;  ///< The landmarks, in the order of Model::names().
  std::array<Vector3, 8>
      corners{};                ///< The footprint's front left, front right, back right and back left; then the top's.
  std::optional<Point> ground;  ///< On the road, where the camera has one; see Camera::to_road.
  std::optional<double> heading;    ///< Degrees on the road: 0 away from the camera, 90 to the right.
  std::optional<Vector3> velocity;  ///< m/s relative to the camera. Set by a Tracker that is given times.
};

struct Pose {
  /// Degrees. The first two say where the camera stands as seen from the object: an azimuth of 0 is ahead of it, and 90
  /// on its left. Roll is clockwise in the image.
  double azimuth = 0, elevation = 0, roll = 0;
  double confidence = 0;               ///< The chance that the azimuth is within 30 degrees.
  Points projected;                    ///< Every landmark of the kind in the image, those on the far side too.
  Points projected_corners;            ///< Those of its 3D box, in the order of Placement::corners.
  Matrix3 rotation{};                  ///< Camera from object. Without a camera, of one that looks straight at it.
  std::optional<Placement> placement;  ///< With a camera, for a kind whose size the model knows.
};

}  // namespace carshape
