#include "track/body.hpp"

#include "pose/space.hpp"

namespace carshape {
namespace {

constexpr double kFirstSpeed = 20;    // m/s, of an object that has been seen once
constexpr double kAcceleration = 2;   // m/s: the change of velocity in a second
constexpr double kClimbing = 0.3;     // the same at right angles to a known road, as a share
constexpr double kPlaceFloor = 0.03;  // m
constexpr double kTurning = 60 * kDegree, kAzimuthFloor = 4 * kDegree;  // a second; at once
constexpr double kSettledSpread = 0.5;  // of the kind's variation, which is left once the build has settled
constexpr double kLeastMemory = 0.08;   // the share of a frame in the build
constexpr double kOutlier = 12;         // a squared Mahalanobis distance, past which a place counts for less
constexpr int kMostSurprises = 4, kFewestForSpeed = 3;
constexpr double kDrivingSpeed = 3;  // m/s: few reverse so fast

}  // namespace

void Body::predict(const Moment& now) {
  unseen_ += now.seconds;
  if (!motion_) return;
  Matrix3d acceleration = Matrix3d::Identity();
  if (now.camera != nullptr && now.camera->height) {
    const Vector3d up = to_eigen(now.camera->road_axes()).row(2);
    acceleration -= (1 - square(kClimbing)) * up * up.transpose();
  }
  motion_->predict(now.seconds, square(kAcceleration) * acceleration);
}

std::optional<double> Body::travel_azimuth(const Moment& now) const {
  if (!motion_ || !now.timed || now.camera == nullptr || now.camera->height.value_or(0) < kFixedCameraHeight ||
      corrections_ < 2 * kFewestForSpeed)
    return std::nullopt;
  const Vector3d up = to_eigen(now.camera->road_axes()).row(2), left = up.cross(motion_->velocity);
  if (left.norm() < kDrivingSpeed) return std::nullopt;
  return std::atan2(-motion_->place.dot(left), -motion_->place.dot(left.cross(up)));
}

void Body::inform(const Moment& now, Evidence& evidence) const {
  evidence.expected = build_;
  evidence.build_spread = std::max(kSettledSpread, 1 / std::sqrt(1.0 + corrections_));
  const std::optional<double> travel = travel_azimuth(now);
  evidence.azimuth = travel ? travel : azimuth_;
  evidence.azimuth_spread = kAzimuthFloor + (travel ? 0 : kTurning * unseen_);
}

void Body::correct(const SolidFit& fit, double confidence) {
  const double share = confidence * std::max(kLeastMemory, 1.0 / ++corrections_);
  build_.coefficients.resize(fit.build.coefficients.size());
  for (int m = 0; m < count(build_.coefficients); ++m)
    build_.coefficients[m] += share * (fit.build.coefficients[m] - build_.coefficients[m]);
  build_.oversize += share * (fit.build.oversize - build_.oversize);
  azimuth_ = confidence > 0.5 ? std::optional(fit.pose.azimuth * kDegree) : std::nullopt;
  unseen_ = 0;
  if (!fit.pose.placement) return;
  // An error in the object's size is the same in every frame, so it is no noise.
  const Vector3d place = to_eigen(fit.pose.placement->position);
  const Matrix3d noise =
      (to_eigen(fit.steady_covariance) + square(kPlaceFloor) * Matrix3d::Identity()) / (0.01 + square(confidence));
  const double surprise = motion_ ? motion_->surprise(place, noise) : 0;
  surprises_ = surprise > kOutlier ? surprises_ + 1 : 0;
  if (motion_ && surprises_ <= kMostSurprises)
    return motion_->correct(place, std::max(1.0, surprise / kOutlier) * noise);
  const Vector3d velocity = motion_ ? motion_->velocity : Vector3d::Zero();
  motion_.emplace(place, noise, square(motion_ ? kAcceleration : kFirstSpeed) * Matrix3d::Identity()).velocity =
      velocity;
  surprises_ = 0;
}

void Body::rest(const SolidFit& fit) {
  unseen_ = 0;
  if (!motion_ || !fit.pose.placement) return;
  motion_->place = to_eigen(fit.pose.placement->position);
  motion_->correct(motion_->place, to_eigen(fit.steady_covariance) + square(kPlaceFloor) * Matrix3d::Identity());
  motion_->velocity.setZero();
}

void Body::smooth(const Moment& now, Pose& pose) const {
  if (!motion_ || !pose.placement || now.camera == nullptr) return;
  Placement& placed = *pose.placement;
  const Vector3d shift = motion_->place - to_eigen(placed.position);
  const auto move = [&](Vector3& point) { point = to_vector(to_eigen(point) + shift); };
  move(placed.position);
  std::ranges::for_each(placed.points, move);
  std::ranges::for_each(placed.corners, move);
  const Vector3d on_road = to_eigen(now.camera->road_axes()) * motion_->place;
  if (placed.ground) placed.ground = {on_road.x(), on_road.y()};
  if (now.timed && corrections_ >= kFewestForSpeed) placed.velocity = to_vector(motion_->velocity);
}

}  // namespace carshape
