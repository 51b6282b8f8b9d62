// A solid's metres. Pictures cannot tell them, so they come from labelled cuboids or from a stated size.
#include <Eigen/Cholesky>

#include "base/support.hpp"
#include "pose/space.hpp"
#include "training/solid.hpp"

namespace carshape {
namespace {

constexpr int kFewestCuboids = 10;
constexpr double kUsualSpread = 0.07;  // of the log of an object's size about its kind's
constexpr double kRidge = 0.15;        // for each cuboid: sets show few objects many times over

/// A robust ridge regression. Returns the residuals' deviation.
double regress(const Eigen::MatrixXd& design, const Eigen::VectorXd& targets, std::vector<double>& terms) {
  Eigen::VectorXd weights = Eigen::VectorXd::Ones(targets.size()), solution;
  double spread = 0;
  for (int round = 0; round < 6; ++round) {
    Eigen::MatrixXd normal = design.transpose().lazyProduct(weights.asDiagonal() * design);
    normal.diagonal().tail(normal.rows() - 1).array() += 10 + kRidge * weights.sum();
    solution = normal.llt().solve(design.transpose() * weights.cwiseProduct(targets));
    const Eigen::VectorXd misses = (targets - design * solution).cwiseAbs();
    std::vector<double> sizes(misses.begin(), misses.end());
    spread = 1.48 * median(sizes) + 1e-9;
    weights = (1 + (misses / (2 * spread)).array().square()).inverse();
  }
  terms.assign(solution.begin(), solution.end());
  return spread;
}

void set_from_landmarks(Solid& solid, const std::optional<Vector3>& stated) {
  Eigen::AlignedBox3d bounds;
  for (int k = 0; k < count(solid.known); ++k) {
    if (solid.known[k] != 0) bounds.extend(Vector3d::Map(&solid.mean[3L * k]));
  }
  solid.footprint = {bounds.center().x(), bounds.center().y(), bounds.min().z()};
  double beyond = 0;  // the boxes say how far the object reaches past its landmarks
  int views = 0;
  for (const SolidView& view : solid.views) {
    views += view.margins[0] != 0 ? 1 : 0;
    beyond += view.margins[0] + view.margins[1];
  }
  const Vector3d extent =
      bounds.sizes().cwiseMax(0.02) + Vector3d(1, 0.5, 0) * std::max(0.0, beyond / std::max(views, 1));
  const Vector3d size = stated ? to_eigen(*stated) : extent;
  solid.log_sizes[0][0] = std::log(size.norm() / extent.norm());
  for (int axis = 0; axis < 3; ++axis) solid.log_sizes[1 + axis][0] = std::log(size[axis]);
  solid.scale_spread = kUsualSpread;
}

}  // namespace

void learn_sizes(Solid& solid, const SolidScheme& scheme, const std::vector<SolidLabel>& labels) {
  set_from_landmarks(solid, scheme.size);
  if (scheme.size) return;
  // A unit passes for a metre so far, so each cuboid's distance over its fit's is the metres in a unit.
  const int modes = solid.mode_count();
  Eigen::MatrixXd design(labels.size(), 1 + modes), targets(labels.size(), 4);
  std::vector<double> offsets;  // from the footprint's middle to the cuboid's, across the ray
  double pull = 0, total = 1;   // their ratio is how far that is forwards
  Eigen::Index taken = 0;
  for (const SolidLabel& label : labels) {
    if (!label.camera || !label.cuboid) continue;
    const std::optional<SolidFit> fit = fit_solid(solid, evidence_of(label), &*label.camera);
    if (!fit || !fit->pose.placement) continue;
    const Vector3d found = to_eigen(fit->pose.placement->position), truth = to_eigen(label.cuboid->position);
    const Vector3d size = to_eigen(label.cuboid->size), ray = found.normalized(),
                   forward = to_eigen(fit->pose.rotation).col(0);
    if (!(size.minCoeff() > 0 && truth.z() > 0)) continue;
    design.row(taken) << 1, Eigen::RowVectorXd::Map(fit->build.coefficients.data(), modes);
    targets.row(taken++) << std::log(truth.norm() / found.norm()), size.array().log().matrix().transpose();
    const Vector3d miss = found.norm() * truth.normalized() - found, across = forward - forward.dot(ray) * ray;
    offsets.push_back(miss.norm());
    pull += miss.norm() < 0.2 ? miss.dot(across) : 0;
    total += miss.norm() < 0.2 ? across.squaredNorm() : 0;
  }
  solid.scale_spread = 0;
  if (taken < kFewestCuboids) return;
  for (int row = 0; row < 4; ++row) {
    const double spread = regress(design.topRows(taken), targets.col(row).head(taken), solid.log_sizes[row]);
    if (row == 0) solid.scale_spread = std::max(spread, 0.03);
  }
  solid.footprint[0] += pull / total;
  solid.footprint_spread = median(offsets);
}

}  // namespace carshape
