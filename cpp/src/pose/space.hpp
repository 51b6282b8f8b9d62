// Between Eigen's vectors and the plain ones of the public headers.
#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>

#include "carshape/geometry.hpp"

namespace carshape {

using Eigen::Matrix3d;
using Eigen::Vector3d;
using RowMatrix3 = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

inline Vector3d to_eigen(const Vector3& v) { return {v[0], v[1], v[2]}; }
inline Matrix3d to_eigen(const Matrix3& m) { return RowMatrix3::Map(m.data()); }
inline Vector3 to_vector(const Vector3d& v) { return {v.x(), v.y(), v.z()}; }
inline Matrix3 to_matrix(const Matrix3d& m) {
  Matrix3 out{};
  RowMatrix3::Map(out.data()) = m;
  return out;
}

/// The rotation about a vector, by its length.
inline Matrix3d rotation_by(const Vector3d& turn) {
  const double angle = turn.norm();
  return angle > 0 ? Eigen::AngleAxisd(angle, turn / angle).toRotationMatrix() : Matrix3d::Identity();
}

/// Camera from object, for a level camera that looks at it from this azimuth and elevation, in radians.
inline Matrix3d looking_from(double azimuth, double elevation) {
  const Vector3d ahead =
      -Vector3d(std::cos(azimuth) * std::cos(elevation), std::sin(azimuth) * std::cos(elevation), std::sin(elevation));
  const Vector3d right(-std::sin(azimuth), std::cos(azimuth), 0);
  Matrix3d rotation;
  rotation << right.transpose(), ahead.cross(right).transpose(), ahead.transpose();
  return rotation;
}

}  // namespace carshape
