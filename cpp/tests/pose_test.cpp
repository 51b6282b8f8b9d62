#include <gtest/gtest.h>

#include "base/support.hpp"
#include "model/data.hpp"
#include "pose/perspective.hpp"
#include "pose/road.hpp"

namespace carshape {
namespace {

const Solid& car() {
  static const Model model = Model::load(CARSHAPE_MODEL);
  return model.data().solids.at(0);
}

/// The mean car with its footprint at `foot`, exactly as a camera shows it.
Evidence seen(const Camera& camera, const Matrix3d& camera_from_car, const Vector3d& foot) {
  const Vector3d viewer = -camera_from_car.transpose() * foot;
  const auto gap = [&](const SolidView& view) {
    return std::abs(wrapped(view.azimuth - std::atan2(viewer.y(), viewer.x())));
  };
  Evidence evidence{static_cast<int>(std::ranges::min_element(car().views, {}, gap) - car().views.begin())};
  Points pixels;
  for (int k = 0; k < count(car().known); ++k) {
    const Vector3d own =
        std::exp(car().log_sizes[0][0]) * (Vector3d::Map(&car().mean[3L * k]) - to_eigen(car().footprint));
    pixels.push_back(camera.project(to_vector(foot + camera_from_car * own)));
    evidence.points.push_back({k, pixels.back(), isotropic(0.01)});
  }
  evidence.box = bounds(pixels);
  return evidence;
}

TEST(Pose, NoiselessPointsGiveThePoseBack) {
  for (const std::vector<double>& distortion : {std::vector<double>{}, {-0.3, 0.1, 0.002, -0.001}}) {
    const Camera camera{900, 910, 480, 270, distortion};
    for (int n = 0; n < 16; ++n) {
      const Matrix3d rotation = looking_from((10 + 47 * n) * kDegree, 3 * n * kDegree);
      const Vector3d foot(0.3 * n - 2, 1, 9 + n);
      const SolidFit fit = fit_solid(car(), seen(camera, rotation, foot), &camera).value_or(SolidFit{});
      EXPECT_LT((to_eigen(fit.pose.rotation) - rotation).norm(), 0.01) << n;
      EXPECT_LT((to_eigen(fit.pose.placement.value_or(Placement{}).position) - foot).norm(), 0.003 * foot.norm()) << n;
    }
  }
}

TEST(Pose, WildPointsAreOverruledAndTooFewGiveNothing) {
  const Camera camera{900, 900, 480, 270};
  const Matrix3d rotation = looking_from(0.8, 0.2);
  Evidence evidence = seen(camera, rotation, {1, 1, 12});
  for (const int k : {0, 9, 14}) evidence.points[k].position += {35, -25};
  EXPECT_LT((to_eigen(fit_solid(car(), evidence, &camera).value_or(SolidFit{}).pose.rotation) - rotation).norm(), 0.02);
  evidence.points.resize(2);
  EXPECT_FALSE(fit_solid(car(), evidence, &camera));
}

TEST(Pose, TheJacobianMatchesFiniteDifferences) {
  constexpr double kStep = 1e-6;
  const Camera on_road{900, 900, 480, 270, {-0.2, 0.05}, 4, 15};
  Evidence evidence = seen(on_road, looking_from(0.7, 15 * kDegree), to_eigen(on_road.from_road({2, 14})));
  evidence.sides = {true, true, true, true};
  for (const Camera* camera : {&on_road, static_cast<const Camera*>(nullptr)}) {
    shape::LinearModel here;
    Perspective(car(), evidence, camera).linearise(here);
    for (int p = 0; p < here.parameters; ++p) {
      if (p == Perspective::kNearness && camera != nullptr) continue;
      Perspective moved(car(), evidence, camera);
      const Eigen::VectorXd step = kStep * Eigen::VectorXd::Unit(here.design.cols(), p);
      moved.move(step);
      shape::LinearModel there;
      moved.linearise(there);
      const Eigen::VectorXd residual = there.target - (p >= Perspective::kNearness ? 1 : 0) * (there.design * step);
      const Eigen::VectorXd slopes = (here.target - residual) / kStep;
      // The road's row is divided by a deviation that depends on the distance, and that is held still.
      const int rows = here.first_row[here.first_row.size() - 2];
      EXPECT_LT((slopes - here.design.col(p)).head(rows).norm(), 1e-3 * (1 + slopes.norm())) << "parameter " << p;
    }
  }
}

TEST(Road, NoiselessCarsGiveTheCameraBack) {
  const Camera truth{800, 800, 479.5, 269.5, {}, 7, 20, 2, 960, 540};
  Random random(0);
  std::vector<Witness> witnesses;
  for (int n = 0; n < 20; ++n) {
    const Matrix3d rotation = to_eigen(truth.road_axes()).transpose() * rotation_by({0, 0, 1.2 + n * std::numbers::pi});
    const Point place{random.uniform(-7, 7), random.uniform(13, 35)};
    witnesses.push_back({&car(), {seen(truth, rotation, to_eigen(truth.from_road(place)))}});
  }
  const Camera found = estimate_camera(witnesses, Camera{960, 960, 479.5, 269.5}.for_image(960, 540), {}).camera;
  EXPECT_NEAR(found.fx, 800, 24);
  EXPECT_NEAR(found.height.value_or(0), 7, 0.1);
  EXPECT_NEAR(found.pitch, 20, 0.6);
  EXPECT_NEAR(found.roll, 2, 0.1);
}

}  // namespace
}  // namespace carshape
