// A solid under a perspective camera, as a geometry of the robust solver.
//
// The rays are first turned so that the box's centre is on the axis. A point Q of the rotated solid then shows at
// (shift + m Q.xy) / (1 + m e^nearness Q.z). With a camera, m is the inverse of the distance and nearness is 0, which
// is exactly a pinhole. Without one, the focal length is a guess, and nearness takes up its error.
#pragma once

#include "pose/evidence.hpp"
#include "pose/space.hpp"
#include "shape/posterior.hpp"

namespace carshape {

class Perspective final : public shape::Geometry {
 public:
  /// The pose's parameters are changes; the rest are deviations from what is expected.
  enum Parameter : std::uint8_t { kTurn, kShift = 3, kZoom = 5, kNearness, kOversize, kFirstMode };

  Perspective(const Solid& solid, const Evidence& evidence, const Camera* camera);

  bool is_posed() const { return posed_; }
  int observations() const { return count(points_) + count(sides_) + kPriors; }
  void linearise(shape::LinearModel& linear) override;
  bool step(const Eigen::VectorXd& parameters, double tolerance) override;
  void move(const Eigen::VectorXd& parameters);

  /// After the last move. Nothing, if the pose is not finite or not in front of the camera.
  std::optional<SolidFit> result(const shape::Posterior& posterior) const;
  void add_learning(const shape::Posterior& posterior, const std::vector<double>& weights, SolidFit& fit) const;

 private:
  static constexpr int kPriors = 4;  // the azimuth, the elevation, which way is up, and the road's height
  static constexpr double kLeastDepth = 0.05;
  static constexpr int kWidest = round_up(kFirstMode + kMaxSolidModes, 8);
  using Row = Eigen::Matrix<double, 1, Eigen::Dynamic, Eigen::RowMajor, 1, kWidest>;

  struct Ray {
    int landmark;
    Point position;
    Point whiteners[2];  // their products with the residual have unit variance
  };
  /// A side of the box: the line on which dot(outward, p) is `reach`.
  struct Side {
    int index;
    Point outward;
    double reach, deviation;
  };
  class Rows;

  Point turned(Point pixel) const;
  void place_rays();
  void place_sides();
  void start();
  void update_shape();
  double depth_of(const Vector3d& rotated) const { return 1 + zoom_ * perspective_ * rotated.z(); }
  Point shown(const Vector3d& rotated) const {
    return (1 / depth_of(rotated)) * (shift_ + zoom_ * Point{rotated.x(), rotated.y()});
  }
  /// The derivatives of dot(direction, where the landmark shows).
  void point_slopes(int landmark, Point direction, double* row) const;
  int outermost(const Side& side) const;
  void add_angles(Rows& rows) const;
  void add_road(Rows& rows) const;
  double log_size(int row) const;
  Vector3d origin() const;
  Vector3d position() const;
  shape::RowMatrix position_slopes() const;

  const Solid& solid_;
  const Evidence& evidence_;
  Camera camera_;
  bool calibrated_, posed_ = false;
  int modes_, width_;
  Matrix3d camera_from_rays_;
  std::optional<Vector3d> up_;  // in the turned frame
  bool on_road_ = false;
  std::vector<Ray> points_;
  std::vector<Side> sides_;
  double span_ = 0;  // of the box's diagonal, in the turned frame

  Matrix3d rotation_;  // the turned frame from the object's
  Point shift_;
  double zoom_ = 0, perspective_ = 1;
  Row deviations_;  // the parameters from kNearness on; the others are zero
  Build build_;
  Eigen::Matrix3Xd shape_, rotated_;
};

}  // namespace carshape
