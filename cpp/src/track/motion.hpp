// The motion model: a Kalman filter for a steady velocity, disturbed by accelerations that are white noise.
#pragma once

#include <Eigen/Core>
#include <Eigen/LU>

#include "base/plane.hpp"
#include "base/support.hpp"

namespace carshape {

template <int N>
class SteadyMotion {
 public:
  using Vector = Eigen::Vector<double, N>;
  using Matrix = Eigen::Matrix<double, N, N>;

  SteadyMotion(const Vector& first, const Matrix& noise, const Matrix& velocity_covariance)
      : place(first), places_(noise), velocities_(velocity_covariance) {}

  /// `acceleration` is the covariance of the mean acceleration over a second.
  void predict(double seconds, const Matrix& acceleration) {
    place += seconds * velocity;
    places_ += seconds * (mixed_ + mixed_.transpose()) + square(seconds) * (velocities_ + seconds / 3 * acceleration);
    mixed_ += seconds * (velocities_ + seconds / 2 * acceleration);
    velocities_ += seconds * acceleration;
  }

  /// The squared Mahalanobis distance of a measurement from the prediction.
  double surprise(const Vector& seen, const Matrix& noise) const {
    return (seen - place).dot((places_ + noise).inverse() * (seen - place));
  }

  void correct(const Vector& seen, const Matrix& noise) {
    const Matrix precision = (places_ + noise).inverse();
    const Matrix place_gain = places_ * precision, velocity_gain = mixed_.transpose() * precision;
    velocity += velocity_gain * (seen - place);
    place += place_gain * (seen - place);
    velocities_ -= velocity_gain * mixed_;
    mixed_ = (mixed_ - place_gain * mixed_).eval();
    places_ = (places_ - place_gain * places_).eval();
    // Rounding would else unbalance them over a long life.
    places_ = ((places_ + places_.transpose()) / 2).eval();
    velocities_ = ((velocities_ + velocities_.transpose()) / 2).eval();
  }

  Vector place, velocity = Vector::Zero();

 private:
  Matrix places_, velocities_, mixed_ = Matrix::Zero();  // covariances; the last is of place with velocity
};

/// A box in the image: its centre, and the logs of its sides. Its parameters are in its own sides, and in seconds.
class BoxMotion {
 public:
  explicit BoxMotion(const Box& box)
      : filter_(state_of(box), noise_of(box), variances(box, kFirstSpeed, kFirstGrowth)) {}

  Box box() const {
    const auto side = [&](int i) { return std::exp(std::clamp(filter_.place[i], 0.0, 16.0)); };
    return box_around({filter_.place[0], filter_.place[1]}, side(2), side(3));
  }
  /// In px a second.
  Point velocity() const { return {filter_.velocity[0], filter_.velocity[1]}; }

  void predict(double seconds) {
    Filter::Matrix acceleration = variances(box(), kAcceleration, kSwelling);
    acceleration.diagonal() += (kPerspective * filter_.velocity).cwiseAbs2();
    filter_.predict(seconds, acceleration);
  }
  double surprise(const Box& seen) const { return filter_.surprise(state_of(seen), noise_of(seen)); }
  /// `doubt` multiplies the deviations of a detection.
  void correct(const Box& seen, double doubt) { filter_.correct(state_of(seen), square(doubt) * noise_of(seen)); }
  /// A box that is out of sight soon stops growing.
  void coast() { filter_.velocity.tail<2>() *= 0.7; }
  void rescale(const Affine& new_from_old) {
    const Point speed = new_from_old.linear(velocity());
    *this = BoxMotion(mapped(new_from_old, box()));
    filter_.velocity.head<2>() << speed.x, speed.y;
  }

 private:
  using Filter = SteadyMotion<4>;
  static constexpr double kPlaceNoise = 0.03, kSizeNoise = 0.045;  // of a detection
  static constexpr double kFirstSpeed = 6, kFirstGrowth = 2;       // of a box that has been seen once
  static constexpr double kAcceleration = 1.5, kSwelling = 1;      // the change of those in a second
  static constexpr double kPerspective = 1.2;  // and more, as a share of themselves: what comes near speeds up

  static Filter::Vector state_of(const Box& box) {
    return {box.centre().x, box.centre().y, std::log(box.width), std::log(box.height)};
  }
  static Filter::Matrix variances(const Box& box, double place, double size) {
    return Filter::Vector(place * (box.width + 10), place * (box.height + 10), size, size).cwiseAbs2().asDiagonal();
  }
  static Filter::Matrix noise_of(const Box& box) { return variances(box, kPlaceNoise, kSizeNoise); }

  Filter filter_;
};

}  // namespace carshape
