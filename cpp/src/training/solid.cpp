// Probabilistic PCA in 3D, by EM. The E step is the 3D fit itself, and its covariance joins the M step.
#include "training/solid.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "base/threads.hpp"
#include "pose/space.hpp"
#include "shape/posterior.hpp"

namespace carshape {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Fits = std::vector<std::optional<SolidFit>>;

constexpr int kRounds = 14, kLearntModes = 40, kKeptModes = 8;
constexpr int kRoundsWithoutAzimuths = 2;    // they show how the labels count their azimuths
constexpr double kLeastSpan = 25 * kDegree;  // between two views that are not each other's mirror image
constexpr double kWorstMisfit = 2.5;

double robust_spread(std::vector<double> values, double middle) {
  for (double& value : values) value = std::abs(value - middle);
  return 1.48 * median(values);
}

/// Takes a shape, or each column of a matrix, to the mean of itself and its mirror image.
MatrixXd symmetrised(const MatrixXd& shapes, const std::vector<int>& mirror) {
  MatrixXd out = shapes;
  for (Eigen::Index k = 0; k < count(mirror); ++k)
    out.middleRows<3>(3 * k) =
        (shapes.middleRows<3>(3 * k) + Vector3d(1, -1, 1).asDiagonal() * shapes.middleRows<3>(3L * mirror[k])) / 2;
  return out;
}

/// Pictures leave the pitch of the whole shape free. If it nearly rests on two points that are far apart, it is made
/// to.
void level(Eigen::Map<Eigen::Matrix3Xd> points, const std::vector<std::uint8_t>& known) {
  constexpr double kMostTilt = 4 * kDegree, kLeastBase = 0.4;  // of its length
  const double length = points.row(0).maxCoeff() - points.row(0).minCoeff();
  std::array<int, 2> feet{-1, -1};  // the lowest behind the middle and ahead of it
  for (int k = 0; k < count(known); ++k) {
    int& foot = feet[points(0, k) > 0 ? 1 : 0];
    if (known[k] != 0 && (foot < 0 || points(2, k) < points(2, foot))) foot = k;
  }
  if (feet[0] < 0 || feet[1] < 0) return;
  const Vector3d base = points.col(feet[1]) - points.col(feet[0]);
  const double tilt = std::atan2(base.z(), base.x());
  if (base.x() > kLeastBase * length && std::abs(tilt) < kMostTilt)
    points = (rotation_by({0, tilt, 0}) * points).eval();
}

/// Sets the mean, centred and of unit diagonal, and the modes of a covariance from which moves of the whole are taken.
void set_shape(Solid& solid, const std::vector<int>& mirror, VectorXd mean, MatrixXd covariance, int modes) {
  const Eigen::Index size = mean.size();
  mean = symmetrised(mean, mirror);
  level({mean.data(), 3, size / 3}, solid.known);
  Eigen::AlignedBox3d bounds;
  for (Eigen::Index k = 0; k < size / 3; ++k) {
    if (solid.known[k] != 0) bounds.extend(mean.segment<3>(3 * k));
  }
  MatrixXd moves = MatrixXd::Zero(size, 7);
  for (Eigen::Index k = 0; k < size / 3; ++k) {
    const Vector3d p = mean.segment<3>(3 * k) =
        solid.known[k] * (mean.segment<3>(3 * k) - bounds.center()) / bounds.diagonal().norm();
    if (solid.known[k] != 0)
      moves.middleRows<3>(3 * k) << Matrix3d::Identity(), p, Vector3d::UnitX().cross(p), Vector3d::UnitY().cross(p),
          Vector3d::UnitZ().cross(p);
  }
  const MatrixXd basis = moves.householderQr().householderQ() * MatrixXd::Identity(size, 7);
  for (int side = 0; side < 2; ++side)
    covariance = symmetrised(covariance - basis * (basis.transpose() * covariance), mirror).transpose();
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(covariance / bounds.diagonal().squaredNorm());
  modes = std::min(modes, static_cast<int>(size));
  const VectorXd deviations = solver.eigenvalues().reverse().cwiseMax(0).cwiseSqrt();
  const shape::RowMatrix kept =
      solver.eigenvectors().rowwise().reverse().leftCols(modes) * deviations.head(modes).asDiagonal();
  solid.mean.assign(mean.begin(), mean.end());
  solid.modes.assign(kept.data(), kept.data() + kept.size());
  solid.noise = std::sqrt(square(0.002) + deviations.tail(size - modes).squaredNorm() / static_cast<double>(size));
  for (std::vector<double>& row : solid.log_sizes) row.assign(1 + modes, 0);
}

/// Landmarks that are near each other move together.
MatrixXd smooth_covariance(const Solid& solid) {
  constexpr double kDeviation = 0.03, kReach = 0.15;
  const auto mean = Eigen::Matrix3Xd::Map(solid.mean.data(), 3, count(solid.known));
  MatrixXd covariance(mean.size(), mean.size());
  for (Eigen::Index a = 0; a < mean.cols(); ++a) {
    for (Eigen::Index b = 0; b < mean.cols(); ++b) {
      const double likeness = solid.known[a] * solid.known[b] * std::exp(-(mean.col(a) - mean.col(b)).norm() / kReach);
      covariance.block<3, 3>(3 * a, 3 * b) = square(kDeviation) * likeness * Matrix3d::Identity();
    }
  }
  return covariance;
}

void update_shape(Solid& solid, const std::vector<int>& mirror, const Fits& fits, int modes) {
  const Eigen::Index size = count(solid.mean), old_modes = solid.mode_count();
  MatrixXd shapes(size, fits.size()), uncertainty = MatrixXd::Zero(old_modes, old_modes);
  Eigen::Index taken = 0;
  for (const std::optional<SolidFit>& fit : fits) {
    if (!fit) continue;
    shapes.col(taken++) = VectorXd::Map(fit->shape.data(), size);
    uncertainty += MatrixXd::Map(fit->coefficient_covariance.data(), old_modes, old_modes);
  }
  shapes.conservativeResize(Eigen::NoChange, taken);
  const VectorXd mean = shapes.rowwise().mean();
  shapes.colwise() -= mean;
  const MatrixXd basis = shape::RowMatrix::Map(solid.modes.data(), size, old_modes);
  const MatrixXd scatter =
      shapes * MatrixXd(shapes.transpose()) + MatrixXd(basis * uncertainty) * MatrixXd(basis.transpose());
  set_shape(solid, mirror, mean, scatter / static_cast<double>(taken), modes);
}

void update_views(Solid& solid, const std::vector<SolidLabel>& labels, const Fits& fits) {
  std::vector<std::vector<double>> turns(solid.views.size());
  std::vector<std::array<std::vector<double>, 4>> gaps(solid.views.size());
  std::vector<double> elevations, rolls;
  for (int n = 0; n < count(fits); ++n) {
    const std::optional<SolidFit>& fit = fits[n];
    if (!fit) continue;
    const int view = labels[n].view;
    turns[view].push_back(wrapped(fit->pose.azimuth * kDegree - solid.views[view].azimuth));
    elevations.push_back(fit->pose.elevation * kDegree);
    rolls.push_back(fit->pose.roll * kDegree);
    for (int s = 0; s < 4; ++s) {
      if (std::isfinite(fit->side_gaps[s])) gaps[view][s].push_back(fit->side_gaps[s]);
    }
  }
  solid.elevation = median(elevations);
  solid.roll_spread = std::max(4 * kDegree, 1.5 * robust_spread(rolls, 0));
  for (int v = 0; v < count(solid.views); ++v) {
    if (turns[v].empty()) continue;
    SolidView& view = solid.views[v];
    const double turn = median(turns[v]);
    view.azimuth = wrapped(view.azimuth + turn);
    view.spread = std::max(12 * kDegree, 1.3 * robust_spread(turns[v], turn));
    for (int s = 0; s < 4; ++s) {
      if (gaps[v][s].empty()) continue;
      view.margins[s] = median(gaps[v][s]);
      view.margin_spreads[s] = std::max(0.01, robust_spread(gaps[v][s], view.margins[s]));
    }
  }
}

/// Takes the labels' azimuths as evidence if, counted one way round from some quarter, they agree with the fits.
void adopt_azimuths(const std::vector<SolidLabel>& labels, const Fits& fits, std::vector<Evidence>& evidence) {
  double least = 20 * kDegree;
  for (int way = 0; way < 8; ++way) {
    const auto ours = [way](double degrees) { return ((way < 4 ? degrees : -degrees) + 90 * way) * kDegree; };
    std::vector<double> misses;
    for (int n = 0; n < count(labels); ++n) {
      const auto& [stated, fit] = std::tie(labels[n].azimuth, fits[n]);
      if (stated && fit) misses.push_back(std::abs(wrapped(ours(*stated) - fit->pose.azimuth * kDegree)));
    }
    if (misses.empty() || median(misses) >= least) continue;
    least = median(misses);
    for (int n = 0; n < count(labels); ++n) {
      if (const std::optional<double> stated = labels[n].azimuth) evidence[n].azimuth = ours(*stated);
    }
  }
}

void adopt_cuboid(const Cuboid& cuboid, Evidence& evidence) {
  const Vector3d forward(std::cos(cuboid.rotation_y), 0, -std::sin(cuboid.rotation_y)), up = -Vector3d::UnitY();
  const Vector3d viewer = -to_eigen(cuboid.position);
  evidence.azimuth = std::atan2(viewer.dot(up.cross(forward)), viewer.dot(forward));
  evidence.azimuth_spread = 2 * kDegree;
  evidence.up = to_vector(up);
}

bool has_depth(const Solid& solid, const std::vector<SolidLabel>& labels, bool symmetric) {
  const auto folded = [&](const SolidLabel& label) {
    const double azimuth = solid.views[label.view].azimuth;
    return symmetric ? std::asin(std::abs(std::sin(azimuth))) : azimuth;
  };
  return std::ranges::any_of(labels, [&](const SolidLabel& label) {
    return std::abs(std::sin(folded(label) - folded(labels[0]))) > std::sin(kLeastSpan);
  });
}

}  // namespace

Evidence evidence_of(const SolidLabel& label) {
  constexpr double kPixel = 0.8, kShare = 0.005, kHidden = 3;  // a label's deviation: in px, of the box, and times that
  Evidence evidence{label.view};
  use_box(evidence, label.box, label.frame);
  const double deviation = norm({kPixel, kShare * label.box.diagonal()});
  for (int k = 0; k < count(label.points); ++k) {
    if (is_finite(label.points[k]))
      evidence.points.push_back(
          {k, label.points[k], isotropic(square(label.hidden[k] != 0 ? kHidden * deviation : deviation))});
  }
  return evidence;
}

std::variant<Solid, std::string> learn_solid(const SolidScheme& scheme, const std::vector<SolidLabel>& labels,
                                             int threads) {
  const auto views_of = [&](int view) { return std::ranges::count(labels, view, &SolidLabel::view) > 0; };
  if (std::ranges::count_if(multiples(scheme.views, 1), views_of) < 3) return "it has fewer than three views";
  Solid solid = first_solid(scheme, labels);
  if (std::ranges::count(solid.known, 1) < 6) return "it has fewer than six landmarks";
  set_shape(solid, scheme.mirror, VectorXd::Map(solid.mean.data(), count(solid.mean)), smooth_covariance(solid),
            kLearntModes);
  std::vector<Evidence> evidence;
  for (const SolidLabel& label : labels) {
    evidence.push_back(evidence_of(label));
    if (label.camera && label.cuboid) adopt_cuboid(*label.cuboid, evidence.back());
  }
  Fits fits(labels.size());
  for (int round = 0; round <= kRounds; ++round) {
    parallel_for(count(labels), threads, [&](int n) {
      const std::optional<Camera>& camera = labels[n].camera;
      std::optional<SolidFit> fit = fit_solid(solid, evidence[n], camera ? &*camera : nullptr, true);
      fits[n] = fit && (round < 3 || fit->misfit < kWorstMisfit) ? std::move(fit) : std::nullopt;
    });
    if (2 * std::ranges::count(fits, true, &std::optional<SolidFit>::has_value) < count(fits))
      return "no one shape explains its labels";
    update_views(solid, labels, fits);
    if (round < kRounds) update_shape(solid, scheme.mirror, fits, round + 1 < kRounds ? kLearntModes : kKeptModes);
    if (round + 1 == kRoundsWithoutAzimuths) adopt_azimuths(labels, fits, evidence);
  }
  if (!has_depth(solid, labels, !scheme.mirror.empty())) return "its views are all from nearly one direction";
  learn_sizes(solid, scheme, labels);
  return solid;
}

}  // namespace carshape
