// A pinhole camera with OpenCV's distortion, perhaps above a flat road. Its x is right, y down and z ahead.
#pragma once

#include <optional>
#include <vector>

#include "carshape/geometry.hpp"

namespace carshape {

struct Camera {
  /// NaN for a point behind the camera, or outside the field that the distortion describes.
  Point project(const Vector3& point) const;
  /// x / z and y / z of the points that a pixel shows, or NaN if the distortion gives it none.
  Point ray(Point pixel) const;

  /// The road's axes in the camera's frame, as rows: x to the right, y away from the camera and z up.
  Matrix3 road_axes() const;
  /// The place on the road that a pixel shows, in metres from the foot of the camera. NaN at or above the horizon.
  Point to_road(Point pixel) const;
  Vector3 from_road(Point place) const;

  /// This camera for a resized image. Throws std::invalid_argument if it cannot be that image's, or is absurd.
  Camera for_image(int columns, int rows) const;
  void check() const;

  double fx = 0, fy = 0, cx = 0, cy = 0;
  std::vector<double> distortion{};       ///< k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4: as many as it has.
  std::optional<double> height{};         ///< Above the road, in metres. Without it, the road is not known.
  double pitch = 0, roll = 0;             ///< Degrees: looking down, and turned clockwise as seen from behind.
  int image_width = 0, image_height = 0;  ///< Of the images that it was made for, if that is known.
  double object_scale = 1;                ///< How large the objects here are, beside those that the model learnt from.
};

}  // namespace carshape
