// From the solved parameters to angles, pixels and metres.
#include "pose/perspective.hpp"

namespace carshape {

std::optional<SolidFit> Perspective::result(const shape::Posterior& posterior) const {
  const Vector3d centre = origin();
  if (!centre.allFinite() || !rotated_.allFinite() || centre.z() <= 0) return std::nullopt;
  SolidFit fit;
  Pose& pose = fit.pose;
  fit.build = build_;
  const Matrix3d rotation = camera_from_rays_ * rotation_;
  const Vector3d viewer = -(rotation_.transpose() * centre).normalized();
  pose.azimuth = std::fmod(std::atan2(viewer.y(), viewer.x()) / kDegree + 360, 360);
  pose.elevation = std::asin(viewer.z()) / kDegree;
  pose.roll = std::atan2(rotation_(0, 2), -rotation_(1, 2)) / kDegree;
  pose.rotation = to_matrix(rotation);

  // In units, a point whose depth is stretched by `perspective_` shows where the guessed camera would put it.
  const auto pixel = [&](const Vector3d& rotated) {
    const Point p = (1 / std::max(depth_of(rotated), kLeastDepth)) * (shift_ + zoom_ * Point{rotated.x(), rotated.y()});
    return camera_.project(to_vector(camera_from_rays_ * Vector3d(p.x, p.y, 1)));
  };
  pose.projected.resize(solid_.known.size(), {kNaN, kNaN});
  for (int k = 0; k < count(solid_.known); ++k) {
    if (solid_.known[k] != 0) pose.projected[k] = pixel(rotated_.col(k));
  }
  const double unit = std::exp(log_size(0));
  const Vector3d size(std::exp(log_size(1)), std::exp(log_size(2)), std::exp(log_size(3)));
  std::array<Vector3d, 8> corners;
  pose.projected_corners.resize(8);
  for (int c = 0; c < 8; ++c) {
    const Vector3d signs(c % 4 < 2 ? 0.5 : -0.5, (c + 1) % 4 < 2 ? 0.5 : -0.5, c < 4 ? 0 : 1);
    corners[c] = rotation_ * (to_eigen(solid_.footprint) + signs.cwiseProduct(size) / unit);
    pose.projected_corners[c] = pixel(corners[c]);
  }

  shape::RowMatrix slopes = shape::RowMatrix::Zero(calibrated_ ? 6 : 3, width_);
  slopes.block<3, 3>(0, kTurn) = camera_from_rays_;
  if (calibrated_) slopes.bottomRows<3>() = camera_from_rays_ * position_slopes();
  const shape::RowMatrix spread = posterior.spread(slopes);
  const Matrix3d turns = spread.topRows<3>().lazyProduct(spread.topRows<3>().transpose());
  fit.turn_covariance = to_matrix(turns);
  fit.azimuth_spread = std::sqrt(rotation.col(2).dot(turns * rotation.col(2)));
  if (!calibrated_ || !solid_.is_metric()) return fit;

  Placement& placed = pose.placement.emplace();
  const auto in_metres = [&](const Vector3d& rotated) {
    return to_vector(unit * camera_from_rays_ * (centre + rotated));
  };
  const Vector3d foot = camera_from_rays_ * position();
  const Matrix3d covariance = spread.bottomRows<3>().lazyProduct(spread.bottomRows<3>().transpose());
  if (!foot.allFinite() || !size.allFinite() || !covariance.allFinite() || foot.z() <= 0) return std::nullopt;
  shape::RowMatrix by_size = shape::RowMatrix::Zero(1, width_);
  by_size(0, kOversize) = 1;
  const shape::RowMatrix size_spread = posterior.spread(by_size);
  const Vector3d with_size = spread.bottomRows<3>() * size_spread.transpose();
  fit.steady_covariance = to_matrix(covariance - with_size * with_size.transpose() / size_spread.squaredNorm());
  placed.position = to_vector(foot);
  placed.covariance = to_matrix(covariance + square(unit * solid_.footprint_spread) * Matrix3d::Identity());
  placed.size = to_vector(size);
  for (int k = 0; k < count(solid_.known); ++k)
    placed.points.push_back(solid_.known[k] != 0 ? in_metres(rotated_.col(k)) : Vector3{kNaN, kNaN, kNaN});
  std::ranges::transform(corners, placed.corners.begin(), in_metres);
  if (on_road_) {
    const Matrix3d road_from_camera = to_eigen(camera_.road_axes());
    const Vector3d place = road_from_camera * foot, forward = road_from_camera * rotation.col(0);
    placed.ground = {place.x(), place.y()};
    placed.heading = std::fmod(std::atan2(forward.x(), forward.y()) / kDegree + 360, 360);
  }
  return fit;
}

void Perspective::add_learning(const shape::Posterior& posterior, const std::vector<double>& weights,
                               SolidFit& fit) const {
  constexpr double kKept = 0.5;  // of a residual that no mode explains, as in the blend of Eq. 6
  Eigen::Matrix3Xd shape = shape_;
  for (int i = 0; i < count(points_); ++i) {
    const Vector3d point = rotated_.col(points_[i].landmark);
    const Point miss = (kKept * weights[i] * depth_of(point) / zoom_) * (points_[i].position - shown(point));
    shape.col(points_[i].landmark) += rotation_.transpose() * Vector3d(miss.x, miss.y, 0);
  }
  fit.shape.assign(shape.data(), shape.data() + shape.size());
  const shape::RowMatrix spread =
      posterior.spread(shape::RowMatrix::Identity(width_, width_).middleRows(kFirstMode, modes_));
  const shape::RowMatrix covariance = spread * spread.transpose();
  fit.coefficient_covariance.assign(covariance.data(), covariance.data() + covariance.size());
  fit.side_gaps.fill(kNaN);
  for (const Side& side : sides_)
    fit.side_gaps[side.index] = (side.reach - dot(side.outward, shown(rotated_.col(outermost(side))))) / zoom_;
}

}  // namespace carshape
