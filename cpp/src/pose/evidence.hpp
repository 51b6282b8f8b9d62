// What a 3D fit is given, and what it gives back.
#pragma once

#include <optional>
#include <vector>

#include "base/plane.hpp"
#include "carshape/camera.hpp"
#include "carshape/pose.hpp"
#include "model/solid.hpp"

namespace carshape {

inline constexpr double kFixedCameraHeight = 3;  // m: a camera so high is on no vehicle

struct PointEvidence {
  int landmark = 0;  // an index into the model's names
  Point position;
  Symmetric covariance;
};

/// A shape and a size, in deviations from the kind's mean.
struct Build {
  std::vector<double> coefficients;
  double oversize = 0;
};

struct Evidence {
  int view = 0;
  std::vector<PointEvidence> points{};
  Box box{};
  std::array<bool, 4> sides{};  // which of the box's left, right, top and bottom are the object's, and not the frame's
  double box_roughness = 0.04;  // how far off a side may be, as a share of the box
  std::optional<double> azimuth{};  // radians, if it is known from elsewhere
  double azimuth_spread = 0.07;
  std::optional<Vector3> up{};  // likewise, in the camera's frame; a camera's road gives it too
  Build expected{};             // from earlier frames of the object; empty for the kind's mean
  double build_spread = 1;      // how much of the kind's variation is left about that
};

/// Takes the sides of the box that the frame has not cut.
void use_box(Evidence& evidence, const Box& box, const Box& frame);

struct SolidFit {
  Pose pose;  // without its confidence
  Build build;
  double misfit = 0;  // the mean squared residual, in deviations, with outliers capped
  double cost = 0;    // twice the negative log posterior, likewise
  double azimuth_spread = 0;
  Matrix3 turn_covariance{};    // of a small rotation in the camera's frame
  Matrix3 steady_covariance{};  // of the position, if the object's size were known
  std::vector<double> shape;    // landmark, axis: the solid with what is left of each point's residual
  std::vector<double> coefficient_covariance;
  std::array<double, 4> side_gaps{};  // from the outermost landmarks to the box
};

/// The paper's partial shape inference one dimension up. Nothing, if the points cannot fix a pose in front of the
/// camera. `for_learning` adds the last three members of the result.
std::optional<SolidFit> fit_solid(const Solid& solid, const Evidence& evidence, const Camera* camera,
                                  bool for_learning = false);

}  // namespace carshape
