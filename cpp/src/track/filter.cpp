#include "track/filter.hpp"

#include "base/support.hpp"

namespace carshape {
namespace {

// In diagonals of the shape.
constexpr double kPoseJitter = 0.004;                           // from frame to frame, of an object at rest
constexpr double kPointFloor = 0.005;                           // no point counts as surer than this in the pose
constexpr double kRestingDrift = 0.0005, kMovingDrift = 0.008;  // of a point about the pose, in a frame

constexpr double kCalming = 0.7;      // the share of the activity that is left after a quiet frame
constexpr double kRestingGain = 0.1;  // the share of a change of pose that an object at rest takes
constexpr double kStiffness = 0.05;   // of the affine pose, towards a similarity

}  // namespace

void ShapeFilter::reset(const Points& points, const std::vector<Symmetric>& covariances) {
  points_ = points;
  variances_.resize(covariances.size());
  std::ranges::transform(covariances, variances_.begin(), trace);
  activity_ = 1;
}

void ShapeFilter::correct(const Points& seen, const std::vector<Symmetric>& covariances, double travel) {
  const Box box = bounds(points_);
  const double size = box.diagonal() + 1e-9;
  PointPairs pairs;
  for (int k = 0; k < count(seen); ++k)
    pairs.add(points_[k], seen[k], 1 / (trace(covariances[k]) + square(kPointFloor * size)));
  const Affine change = pairs.affine(kStiffness);

  // Motion, foreseen or not, opens the gains at once. They close again over some frames.
  const double shift = norm(change(box.centre()) - box.centre()), swell = (change.scale() - 1) / 3;
  const double motion = (square(shift / size) + square(2 * travel / size) + square(swell)) / square(kPoseJitter);
  activity_ = std::max(kCalming * activity_, square(motion) / (1 + square(motion)));
  const double pose_gain = kRestingGain + (1 - kRestingGain) * activity_;
  const double drift = size * (kRestingDrift + kMovingDrift * activity_);

  // Then each point has a Kalman filter of its own, which a residual far beyond its noise opens.
  for (int k = 0; k < count(seen); ++k) {
    const Point posed = change(points_[k]), residual = seen[k] - posed;
    const double noise = trace(covariances[k]) + 1e-12;
    variances_[k] += square(drift) + std::max(0.0, dot(residual, residual) - 2 * noise);
    const double gain = variances_[k] / (variances_[k] + noise);
    points_[k] += pose_gain * (posed - points_[k]) + gain * residual;
    variances_[k] *= 1 - gain;
  }
}

}  // namespace carshape
