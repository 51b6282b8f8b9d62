#include "pose/perspective.hpp"

namespace carshape {
namespace {

constexpr double kGuessedDistance = 2.5;  // without a camera, in diagonals of the object
constexpr double kNearnessSpread = 0.4;   // of its log
constexpr double kElevationSpread = 25 * kDegree, kTiltSpread = 2 * kDegree;
constexpr double kRoadBumps = 0.015, kRoadSlope = 0.006;  // of the camera's height, and of the distance
constexpr double kOutlierRange = 25;                      // deviations
constexpr double kLongestStep = 0.6;
constexpr int kFewestPoints = 3;

Camera guessed_camera(const Box& box) {
  const double focal = kGuessedDistance * box.diagonal();
  return {focal, focal, box.centre().x, box.centre().y};
}

}  // namespace

/// Fills a linear model with rows of unit variance.
class Perspective::Rows {
 public:
  Rows(shape::LinearModel& linear, const Row& deviations) : linear_(linear), deviations_(deviations) {}

  double* next() { return &linear_.design(size_, 0); }
  /// Takes the row that next() gave: what is wanted less what is predicted, and how far off that may be.
  void add(double residual, double deviation = 1) {
    auto row = linear_.design.row(size_);
    if (deviation != 1) row /= deviation;
    linear_.target[size_++] = residual / deviation + row.dot(deviations_);
  }
  void add_turn(const Vector3d& slope, double residual, double deviation) {
    Vector3d::Map(next() + kTurn) = slope;
    add(residual, deviation);
  }
  void end_observation() { linear_.first_row.push_back(size_); }

 private:
  shape::LinearModel& linear_;
  const Row& deviations_;
  int size_ = 0;
};

Perspective::Perspective(const Solid& solid, const Evidence& evidence, const Camera* camera)
    : solid_(solid),
      evidence_(evidence),
      camera_(camera != nullptr ? *camera : guessed_camera(evidence.box)),
      calibrated_(camera != nullptr),
      modes_(solid.mode_count()),
      width_(round_up(kFirstMode + modes_, 8)),
      deviations_(Row::Zero(width_)) {
  const Point centre = camera_.ray(evidence.box.centre());
  const Vector3d ahead = Vector3d(centre.x, centre.y, 1).normalized(),
                 right = Vector3d::UnitY().cross(ahead).normalized();
  camera_from_rays_ << right, ahead.cross(right), ahead;
  if (evidence.up) up_ = camera_from_rays_.transpose() * to_eigen(*evidence.up);
  if (camera_.height) {
    constexpr double kHill = 2 * kDegree;  // an object whose foot is farther above the horizon is not on this road
    const Vector3d up = camera_from_rays_.transpose() * to_eigen(camera_.road_axes()).row(2).transpose();
    const Point foot = turned(side_midpoints(evidence.box)[3]);
    on_road_ = up.dot(Vector3d(foot.x, foot.y, 1)) < kHill;
    if (on_road_) up_ = up;
  }
  place_rays();
  place_sides();
  if (count(points_) >= kFewestPoints) start();
}

Point Perspective::turned(Point pixel) const {
  const Point p = camera_.ray(pixel);
  const Vector3d ray = camera_from_rays_.transpose() * Vector3d(p.x, p.y, 1);
  return ray.z() > kLeastDepth ? (1 / ray.z()) * Point{ray.x(), ray.y()} : Point{kNaN, kNaN};
}

void Perspective::place_rays() {
  const Point centre = evidence_.box.centre();
  const Affine turned_from_image{turned(centre + Point{1, 0}), turned(centre + Point{0, 1}), {}};
  span_ = turned_from_image.scale() * evidence_.box.diagonal();
  points_.reserve(evidence_.points.size());
  for (const PointEvidence& seen : evidence_.points) {
    const Symmetric c = turned_from_image.spread(seen.covariance) + isotropic(square(solid_.noise * span_));
    const double first = 1 / std::sqrt(c.xx), second = std::sqrt(c.xx / determinant(c));  // Cholesky's
    const Ray ray{seen.landmark, turned(seen.position), {{first, 0}, {-second * c.xy / c.xx, second}}};
    if (solid_.known[seen.landmark] != 0 && is_finite(ray.position) && is_finite(ray.whiteners[1]))
      points_.push_back(ray);
  }
}

void Perspective::place_sides() {
  const Points midpoints = side_midpoints(evidence_.box);
  for (int s = 0; s < 4; ++s) {
    if (!evidence_.sides[s]) continue;
    const Point middle = turned(midpoints[s]),
                along = turned(midpoints[s] + (s < 2 ? Point{0, 1} : Point{1, 0})) - middle;
    const Point outward = ((cross(along, middle) > 0 ? 1 : -1) / norm(along)) * perpendicular(along);
    const double reach = dot(outward, middle);
    const double deviation =
        norm({2 * reach * evidence_.box_roughness, solid_.views[evidence_.view].margin_spreads[s] * span_});
    if (std::isfinite(deviation)) sides_.push_back({s, outward, reach, deviation});
  }
}

/// The expected shape as its view usually shows it, laid over the points.
void Perspective::start() {
  const double azimuth = evidence_.azimuth.value_or(solid_.views[evidence_.view].azimuth);
  rotation_ = looking_from(azimuth, up_ ? std::asin(std::clamp(-up_->z(), -1.0, 1.0)) : solid_.elevation);
  if (up_) rotation_ = rotation_by({0, 0, std::atan2(up_->x(), -up_->y())}) * rotation_;
  update_shape();
  PointPairs pairs;
  for (const Ray& ray : points_)
    pairs.add({rotated_(0, ray.landmark), rotated_(1, ray.landmark)}, ray.position,
              ray.whiteners[0].x * ray.whiteners[1].y);
  const Affine overlay = pairs.similarity();
  const double roll = std::atan2(overlay.x_axis.y, overlay.x_axis.x);
  if (std::abs(roll) > 30 * kDegree)
    rotation_ = rotation_by({0, 0, roll}) * rotation_;  // less is as likely the wrong azimuth
  shift_ = overlay.origin;
  zoom_ = std::min(overlay.scale(), 1.0);
  posed_ = zoom_ > 1e-3 * span_ && overlay.scale() != 1;
  update_shape();
}

void Perspective::update_shape() {
  const Build& expected = evidence_.expected;
  build_.coefficients.resize(modes_);
  for (int m = 0; m < modes_; ++m)
    build_.coefficients[m] = (expected.coefficients.empty() ? 0 : expected.coefficients[m]) +
                             evidence_.build_spread * deviations_[kFirstMode + m];
  build_.oversize = expected.oversize + evidence_.build_spread * deviations_[kOversize];
  perspective_ = std::exp(kNearnessSpread * deviations_[kNearness]);
  const Eigen::Index size = count(solid_.mean);
  shape_ = Eigen::Matrix3Xd::Map(solid_.mean.data(), 3, size / 3);
  Eigen::VectorXd::Map(shape_.data(), size).noalias() += shape::RowMatrix::Map(solid_.modes.data(), size, modes_) *
                                                         Eigen::VectorXd::Map(build_.coefficients.data(), modes_);
  rotated_ = rotation_.lazyProduct(shape_);
}

void Perspective::point_slopes(int landmark, Point direction, double* row) const {
  const Vector3d point = rotated_.col(landmark);
  const double depth = depth_of(point), along = dot(direction, shown(point));
  const Vector3d by_point = zoom_ / depth * Vector3d(direction.x, direction.y, -perspective_ * along);
  Vector3d::Map(row + kTurn) = point.cross(by_point);
  row[kShift] = span_ * direction.x / depth;
  row[kShift + 1] = span_ * direction.y / depth;
  row[kZoom] = by_point.dot(point);
  row[kNearness] = calibrated_ ? 0 : kNearnessSpread * by_point.z() * point.z();
  const Vector3d by_shape = evidence_.build_spread * (rotation_.transpose() * by_point);
  const double* modes = solid_.modes.data() + 3L * landmark * modes_;
  for (int m = 0; m < modes_; ++m)
    row[kFirstMode + m] =
        by_shape.x() * modes[m] + by_shape.y() * modes[modes_ + m] + by_shape.z() * modes[2 * modes_ + m];
}

int Perspective::outermost(const Side& side) const {
  int best = 0;
  double farthest = -HUGE_VAL;
  for (int k = 0; k < count(solid_.known); ++k) {
    const double reach = dot(side.outward, shown(rotated_.col(k)));
    if (solid_.known[k] != 0 && reach > farthest) std::tie(best, farthest) = std::pair(k, reach);
  }
  return best;
}

void Perspective::add_angles(Rows& rows) const {
  const Vector3d viewer = -rotation_.row(2), up = rotation_.col(2), axis = Vector3d::UnitZ();
  const double level = std::max(1 - square(viewer.z()), 0.01);
  const SolidView& view = solid_.views[evidence_.view];
  rows.add_turn(axis.cross(rotation_ * Vector3d(-viewer.y(), viewer.x(), 0)) / level,
                wrapped(evidence_.azimuth.value_or(view.azimuth) - std::atan2(viewer.y(), viewer.x())),
                evidence_.azimuth ? evidence_.azimuth_spread : view.spread);
  rows.end_observation();
  if (!up_) rows.add_turn(axis.cross(up), std::sin(solid_.elevation) - viewer.z(), kElevationSpread);
  rows.end_observation();
  if (up_) {
    const Vector3d across = up_->unitOrthogonal();
    for (const Vector3d& flat : {across, up_->cross(across)}) rows.add_turn(up.cross(flat), -up.dot(flat), kTiltSpread);
  } else {
    const Vector3d right = camera_from_rays_.row(0);  // most cameras are level
    rows.add_turn(up.cross(right), -up.dot(right), solid_.roll_spread);
  }
  rows.end_observation();
}

void Perspective::add_road(Rows& rows) const {
  if (on_road_ && up_ && solid_.is_metric()) {
    const double height = camera_.height.value_or(0);
    const Vector3d foot = position();
    Row::Map(rows.next(), width_) = up_->transpose() * position_slopes();
    rows.add(-height - up_->dot(foot), kRoadBumps * height + kRoadSlope * foot.norm());
  }
  rows.end_observation();
}

void Perspective::linearise(shape::LinearModel& linear) {
  const int size = 2 * count(points_) + count(sides_) + kPriors;  // any that are left over stay zero
  linear.design.setZero(size, width_);
  linear.target.setZero(size);
  linear.variance.setOnes(size);
  linear.first_row.assign(1, 0);
  linear.parameters = kFirstMode + modes_;
  linear.log_range = std::log(kOutlierRange / std::sqrt(2 * std::numbers::pi));
  Rows rows(linear, deviations_);
  for (const Ray& ray : points_) {
    const Point miss = ray.position - shown(rotated_.col(ray.landmark));
    for (const Point whitener : ray.whiteners) {
      point_slopes(ray.landmark, whitener, rows.next());
      rows.add(dot(whitener, miss));
    }
    rows.end_observation();
  }
  for (const Side& side : sides_) {
    const int landmark = outermost(side);
    const double margin = zoom_ * solid_.views[evidence_.view].margins[side.index];
    point_slopes(landmark, side.outward, rows.next());
    rows.next()[kZoom] += margin;
    rows.add(side.reach - margin - dot(side.outward, shown(rotated_.col(landmark))), side.deviation);
    rows.end_observation();
  }
  add_angles(rows);
  add_road(rows);
}

bool Perspective::step(const Eigen::VectorXd& parameters, double tolerance) {
  const double nearing = kNearnessSpread * (parameters[kNearness] - deviations_[kNearness]);
  if (!(std::max({parameters.segment<3>(kTurn).norm(), std::abs(parameters[kZoom]), std::abs(nearing) / 10}) >
        tolerance))
    return false;
  move(parameters);
  return true;
}

void Perspective::move(const Eigen::VectorXd& parameters) {
  const Vector3d turn = parameters.segment<3>(kTurn);
  const double share = std::min(1.0, kLongestStep / std::max(turn.norm(), std::abs(parameters[kZoom])));
  rotation_ = rotation_by(share * turn) * rotation_;
  shift_ += share * span_ * Point{parameters[kShift], parameters[kShift + 1]};
  zoom_ *= std::exp(share * parameters[kZoom]);
  const int rest = width_ - kNearness;
  deviations_.tail(rest) += share * (parameters.tail(rest).transpose() - deviations_.tail(rest));
  update_shape();
}

double Perspective::log_size(int row) const {
  const std::vector<double>& terms = solid_.log_sizes[row];
  double sum = terms[0] + solid_.scale_spread * build_.oversize + std::log(camera_.object_scale);
  for (int m = 0; m < modes_; ++m) sum += terms[1 + m] * build_.coefficients[m];
  return sum;
}

/// The solid's origin in the turned frame, in its own units.
Vector3d Perspective::origin() const { return Vector3d(shift_.x, shift_.y, 1 / perspective_) / zoom_; }

Vector3d Perspective::position() const {
  return std::exp(log_size(0)) * (origin() + rotation_ * to_eigen(solid_.footprint));
}

shape::RowMatrix Perspective::position_slopes() const {
  const double unit = std::exp(log_size(0));
  const Vector3d foot = position(), lever = unit * rotation_ * to_eigen(solid_.footprint);
  shape::RowMatrix slopes = shape::RowMatrix::Zero(3, width_);
  for (int axis = 0; axis < 3; ++axis) slopes.col(kTurn + axis) = Vector3d::Unit(axis).cross(lever);
  slopes(0, kShift) = slopes(1, kShift + 1) = unit * span_ / zoom_;
  slopes.col(kZoom) = -unit * origin();
  slopes.col(kOversize) = evidence_.build_spread * solid_.scale_spread * foot;
  for (int m = 0; m < modes_; ++m)
    slopes.col(kFirstMode + m) = evidence_.build_spread * solid_.log_sizes[0][1 + m] * foot;
  return slopes;
}

}  // namespace carshape
