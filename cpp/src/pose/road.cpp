// For a focal length, each object is fitted by itself. One plane must then pass under all their footprints, at right
// angles to their up axes. The focal length is the one for which the fits, the plane and the headings cost least.
#include "pose/road.hpp"

#include <Eigen/Cholesky>
#include <string>

#include "base/support.hpp"
#include "pose/space.hpp"

namespace carshape {
namespace {

constexpr int kFewestObjects = 8;
constexpr double kTilt = 1.5 * kDegree, kBumps = 0.015;  // of a car; of the height
constexpr double kSway = 0.002, kMountedSway = 0.02;     // of the distance, for a fixed camera and for one on a vehicle
constexpr double kLean = 1;  // degrees: the deviation of the error in elevation that all fits share
// The networks draw every shape towards the usual one, which favours long lenses. The headings have no such bias.
constexpr double kShapeTrust = 0.05;
// What no number of objects averages away: the model's own bias, and how cars differ between countries.
constexpr double kFocalBias = 0.05, kScaleBias = 0.06, kAngleBias = 0.4;
constexpr double kWorstFocal = 0.25, kWorstHeight = 0.25, kWorstPitch = 5;  // deviations past which there is no answer

struct Stance {
  Vector3d foot, up, forward;
  Matrix3d foot_covariance, turn_covariance;
};

struct Object {
  std::vector<Stance> stances;
  double scale_spread, cost;
};

/// An object's frames share their errors, so together they count as the square root of their number.
double frame_weight(std::size_t frames) { return 1 / std::sqrt(static_cast<double>(frames)); }

std::vector<Object> fit_all(const std::vector<Witness>& witnesses, const Camera& camera) {
  constexpr double kFailed = 100;
  std::vector<Object> objects;
  for (const Witness& witness : witnesses) {
    Object& object = objects.emplace_back(Object{{}, witness.solid->scale_spread, 0});
    for (const Evidence& evidence : witness.frames) {
      const std::optional<SolidFit> fit = fit_solid(*witness.solid, evidence, &camera);
      object.cost += frame_weight(witness.frames.size()) * (fit ? fit->cost : kFailed);
      if (!fit || !fit->pose.placement) continue;
      object.stances.push_back({to_eigen(fit->pose.placement->position), to_eigen(fit->pose.rotation).col(2),
                                to_eigen(fit->pose.rotation).col(0), to_eigen(fit->steady_covariance),
                                to_eigen(fit->turn_covariance)});
    }
  }
  return objects;
}

/// Pitch and roll in degrees, the log of the height, and the degrees by which all the fits err in their elevation.
using Plane = Eigen::Vector4d;

Matrix3d axes_of(const Plane& plane) { return to_eigen(Camera{.pitch = plane[0], .roll = plane[1]}.road_axes()); }

/// In deviations. Their variances are taken at `near`, so that a plane cannot lower its cost by widening them.
Eigen::VectorXd residuals(const std::vector<Object>& objects, const Plane& plane, const Plane& near) {
  const Matrix3d axes = axes_of(plane);
  const Vector3d up = axes.row(2), near_up = axes_of(near).row(2);
  const double height = std::exp(plane[2]), near_height = std::exp(near[2]);
  const double sway = near_height < kFixedCameraHeight ? kMountedSway : kSway;
  std::vector<double> rows{plane[3] / kLean}, misses, precisions;
  for (const Object& object : objects) {
    const double weight = frame_weight(object.stances.size());
    misses.clear();
    precisions.clear();
    double pull = 0, total = 1 / square(object.scale_spread);
    for (const Stance& own : object.stances) {
      const double variance =
          near_up.dot(own.foot_covariance * near_up) + square(kBumps * near_height) + square(sway * own.foot.norm());
      misses.push_back(-up.dot(own.foot) / height - 1);
      precisions.push_back(weight * square(near_height) / variance);
      pull += precisions.back() * misses.back();
      total += precisions.back();
      const Vector3d leaning = own.up + plane[3] * kDegree * (own.foot - own.foot.dot(up) * up).normalized();
      for (int axis = 0; axis < 2; ++axis) {
        const Vector3d hinge = own.up.cross(Vector3d(axes.row(axis)));
        rows.push_back(leaning.dot(axes.row(axis)) *
                       std::sqrt(weight / (hinge.dot(own.turn_covariance * hinge) + square(kTilt))));
      }
    }
    const double oversize = pull / total;  // the object has one size in all its frames
    rows.push_back(oversize / object.scale_spread);
    for (int i = 0; i < count(misses); ++i) rows.push_back((misses[i] - oversize) * std::sqrt(precisions[i]));
  }
  return Eigen::VectorXd::Map(rows.data(), count(rows));
}

/// Most vehicles stand along one road or across it. A wrong focal length fans their headings out.
double disorder(const std::vector<Object>& objects, const Plane& plane) {
  constexpr double kSpread = 2.5 * kDegree, kAligned = 0.7, kQuarter = 90 * kDegree;
  constexpr int kDirections = 180;
  const Matrix3d axes = axes_of(plane);
  const double peak = kAligned * kQuarter / (kSpread * std::sqrt(2 * std::numbers::pi));
  std::vector<double> costs(kDirections);
  for (const Object& object : objects) {
    for (const Stance& own : object.stances) {
      const double heading = std::atan2(axes.row(0).dot(own.forward), axes.row(1).dot(own.forward));
      for (int d = 0; d < kDirections; ++d) {
        const double gap = std::remainder(heading - d * kQuarter / kDirections, kQuarter);
        costs[d] -= 2 * frame_weight(object.stances.size()) *
                    std::log(1 - kAligned + peak * std::exp(-square(gap / kSpread) / 2));
      }
    }
  }
  return std::ranges::min(costs);
}

struct RoadFit {
  double focal = 0, cost = 0;
  Plane plane;
  Plane deviations;
};

Plane first_plane(const std::vector<Object>& objects, const KnownCamera& known) {
  Vector3d up(0, -1e-9, 0);
  for (const Object& object : objects) up += object.stances.empty() ? Vector3d::Zero() : object.stances[0].up;
  up.normalize();
  Plane plane(known.pitch.value_or(std::asin(-up.z()) / kDegree),
              known.roll.value_or(std::atan2(-up.x(), -up.y()) / kDegree), 0, 0);
  std::vector<double> heights{1};
  for (const Object& object : objects) {
    if (!object.stances.empty()) heights.push_back(-axes_of(plane).row(2).dot(object.stances[0].foot));
  }
  plane[2] = std::log(std::max(median(heights), 0.1));
  return plane;
}

/// Gauss-Newton steps with Cauchy weights.
RoadFit fit_road(const std::vector<Witness>& witnesses, const Camera& camera, const KnownCamera& known) {
  constexpr double kStep = 1e-4, kCauchy = 9;
  const std::vector<Object> objects = fit_all(witnesses, camera);
  RoadFit fit{camera.fx, 0, first_plane(objects, known), {}};
  for (int round = 0; round < 12; ++round) {
    const Eigen::VectorXd here = residuals(objects, fit.plane, fit.plane);
    Eigen::MatrixX4d slopes = Eigen::MatrixX4d::Zero(here.size(), 4);
    for (int p = 0; p < 4; ++p) {
      if ((p == 0 && known.pitch) || (p == 1 && known.roll)) continue;
      slopes.col(p) = (residuals(objects, fit.plane + kStep * Plane::Unit(p), fit.plane) - here) / kStep;
    }
    const Eigen::VectorXd weights = (1 + here.array().square() / kCauchy).inverse();
    const Eigen::Matrix4d covariance =
        (slopes.transpose().lazyProduct(weights.asDiagonal() * slopes) + 1e-6 * Eigen::Matrix4d::Identity()).inverse();
    const Plane step = covariance * (slopes.transpose() * weights.cwiseProduct(here));
    fit.plane -= step / std::max(1.0, step.cwiseQuotient(Plane(5, 5, 0.3, 5)).norm());
    fit.deviations = covariance.diagonal().cwiseSqrt();
    fit.cost = -kCauchy * weights.array().log().sum();
  }
  for (const Object& object : objects) fit.cost += object.cost;
  fit.cost = kShapeTrust * fit.cost + disorder(objects, fit.plane);
  return fit;
}

/// The least of the parabola through some neighbouring fits, in the log of the focal length, and its deviation.
std::pair<double, double> vertex(const std::vector<RoadFit>& fits) {
  Eigen::MatrixX3d design(fits.size(), 3);
  Eigen::VectorXd costs(fits.size());
  const double middle = std::log(fits[fits.size() / 2].focal);
  for (int i = 0; i < count(fits); ++i) {
    const double x = std::log(fits[i].focal) - middle;
    design.row(i) << 1, x, x * x;
    costs[i] = fits[i].cost;
  }
  const Vector3d terms = (design.transpose() * design).inverse() * (design.transpose() * costs);
  return {middle - terms[1] / (2 * terms[2]), terms[2] > 0 ? 1 / std::sqrt(terms[2]) : HUGE_VAL};
}

[[noreturn]] void give_up(const std::string& what) {
  throw CalibrationError("these objects do not fix the camera's " + what +
                         ". Give it, or use frames with more of them, near and far.");
}

/// The log of the focal length and its deviation.
template <class FitAt>
std::pair<double, double> search_focal(double image_side, const FitAt& fit_at) {
  constexpr double kShortest = 0.25, kLongest = 8, kRatio = 1.19;  // of the image's longer side; between trials
  constexpr double kFineStep = 0.05;
  constexpr int kReach = 2;
  std::vector<RoadFit> fits;
  for (int n = 0; kShortest * std::pow(kRatio, n) < kLongest; ++n)
    fits.push_back(fit_at(kShortest * std::pow(kRatio, n) * image_side));
  const auto best = std::ranges::min_element(fits, {}, &RoadFit::cost);
  if (best - fits.begin() < kReach || fits.end() - best <= kReach) give_up("focal length");
  const auto [log_focal, deviation] = vertex({best - kReach, best + kReach + 1});
  if (!(deviation < kWorstFocal && std::abs(log_focal - std::log(best->focal)) < kReach * std::log(kRatio)))
    give_up("focal length");
  fits.clear();  // the cost is no parabola so far out, so its least is sought again among nearer trials
  for (int n = -kReach; n <= kReach; ++n) fits.push_back(fit_at(std::exp(log_focal + n * kFineStep)));
  const auto [finer, finer_deviation] = vertex(fits);
  const double shift =
      std::isfinite(finer_deviation) ? std::clamp(finer - log_focal, -kReach * kFineStep, kReach * kFineStep) : 0;
  return {log_focal + shift, norm({deviation, kFocalBias})};
}

/// One known length tells how large the objects are here.
void hold_scale(const KnownCamera& known, CameraEstimate& out) {
  Camera& camera = out.camera;
  const double seen = camera.height.value_or(1);
  if (known.distance && !known.height) {
    const auto [ends, metres] = *known.distance;
    camera.object_scale = metres / norm(camera.to_road(ends.from) - camera.to_road(ends.to));
    if (!std::isfinite(camera.object_scale))
      throw CalibrationError("the known distance must be between two pixels on the road, below its horizon");
  }
  if (known.height) camera.object_scale = *known.height / seen;
  if (camera.object_scale < 0.6 || camera.object_scale > 1.6) {
    throw CalibrationError("the known length would make the objects " +
                           std::to_string(std::lround(100 * camera.object_scale)) +
                           "% of their usual size: is it in metres?");
  }
  camera.height = known.height.value_or(seen * camera.object_scale);
  out.height_deviation =
      known.height ? 0 : norm({out.height_deviation, known.distance ? 0 : kScaleBias}) * seen * camera.object_scale;
}

}  // namespace

CameraEstimate estimate_camera(const std::vector<Witness>& witnesses, Camera camera, const KnownCamera& known) {
  if (count(witnesses) < kFewestObjects) {
    throw CalibrationError("calibration needs at least " + std::to_string(kFewestObjects) +
                           " clear objects of a kind with a 3D shape, and found " + std::to_string(witnesses.size()));
  }
  const auto fit_at = [&](double focal) {
    camera.fy *= focal / camera.fx;
    camera.fx = focal;
    return fit_road(witnesses, camera, known);
  };
  double focal = camera.fx, focal_deviation = 0;
  Plane with_focal = Plane::Zero();  // how far the focal length's deviation moves the plane
  if (!known.focal && !known.intrinsics) {
    std::tie(focal, focal_deviation) = search_focal(std::max(camera.image_width, camera.image_height), fit_at);
    focal = std::exp(focal);
    with_focal =
        (fit_at(focal * std::exp(focal_deviation)).plane - fit_at(focal * std::exp(-focal_deviation)).plane) / 2;
  }
  const RoadFit road = fit_at(focal);
  const auto deviation = [&](int p, double bias) { return Vector3d(road.deviations[p], with_focal[p], bias).norm(); };
  camera.pitch = road.plane[0];
  camera.roll = road.plane[1];
  camera.height = std::exp(road.plane[2]);
  CameraEstimate out{camera,
                     focal * focal_deviation,
                     deviation(2, 0),
                     known.pitch ? 0 : deviation(0, kAngleBias),
                     known.roll ? 0 : deviation(1, kAngleBias),
                     count(witnesses)};
  if (!(out.height_deviation < kWorstHeight && out.pitch_deviation < kWorstPitch && std::abs(camera.pitch) <= 90))
    give_up("height and pitch");
  hold_scale(known, out);
  return out;
}

}  // namespace carshape
