#include "track/filter.hpp"

#include "support.hpp"

namespace carshape {

void ShapeFilter::reset(const Points& points, const std::vector<Symmetric>& covariances) {
  points_ = points;
  doubts_.clear();
  for (const Symmetric& covariance : covariances) doubts_.push_back(trace(covariance));
  gap_ = 0;
}

Affine ShapeFilter::predict() {
  const Point centre = bounds(points_).centre();
  const Affine motion = Affine::scaling(1 + growth_, 1 + growth_).pinned(centre, centre + velocity_);
  points_ = motion(points_);
  ++gap_;
  return motion;
}

void ShapeFilter::correct(const Points& seen, const std::vector<Symmetric>& covariances, double trust) {
  constexpr double kJitter = 0.004;  // the pose's noise from frame to frame, in diagonals
  const Box box = bounds(points_);
  const double size = box.diagonal() + 1e-9;
  PointPairs pairs;
  for (int k = 0; k < count(seen); ++k)
    pairs.add(points_[k], seen[k], 1 / (trace(covariances[k]) + square(0.005 * size)));
  const Affine surprise = pairs.affine(0.05);
  const Point shift = surprise(box.centre()) - box.centre();
  const double swell = surprise.scale() - 1;

  // Motion, foreseen or not, as a multiple of the noise. It opens the gains at once and closes them over some frames.
  const double motion = (square(norm(shift)) + square(2 * norm(velocity_))) / square(kJitter * size) +
                        square((swell + 2 * growth_) / (3 * kJitter));
  activity_ = std::max(0.7 * activity_, square(motion) / (1 + square(motion)));
  const double pose_gain = 0.1 + 0.9 * activity_;
  const double velocity_gain =
      trust * std::max(corrections_++ == 0 ? activity_ : 0.0, 0.5 * square(pose_gain)) / std::max(gap_, 1);
  velocity_ = (0.9 + 0.1 * activity_) * velocity_ + velocity_gain * shift;
  growth_ = std::clamp(0.9 * growth_ + 0.5 * velocity_gain * swell, -0.1, 0.1);
  gap_ = 0;

  for (int k = 0; k < count(seen); ++k) {
    const Point posed = surprise(points_[k]), residual = seen[k] - posed;
    const double noise = trace(covariances[k]) + 1e-12;
    doubts_[k] += square(size * (0.0005 + 0.008 * activity_)) + std::max(0.0, dot(residual, residual) - 2 * noise);
    const double gain = doubts_[k] / (doubts_[k] + noise);
    points_[k] += pose_gain * (posed - points_[k]) + gain * residual;
    doubts_[k] *= 1 - gain;
  }
}

void ShapeFilter::coast() {
  growth_ *= 0.5;
  activity_ = 1;
}

void ShapeFilter::stop() {
  velocity_ = {};
  growth_ = 0;
}

void ShapeFilter::rescale(const Affine& new_from_old) {
  points_ = new_from_old(points_);
  velocity_ = new_from_old.linear(velocity_);
  for (double& doubt : doubts_) doubt *= square(new_from_old.scale());
}

}  // namespace carshape
