#include "shape/similarity.hpp"

#include <numbers>

#include "kernels/kernels.hpp"

namespace carshape::shape {
namespace {

constexpr int kPose = 4;
static_assert(round_up(kPose + kMaxModes, 8) <= kWidestRoot);

}  // namespace

Similarity::Similarity(const Model& model, const Observations& observations, const Options& options, State state)
    : model_(model),
      observations_(observations),
      pose_spread_(options.pose_spread),
      radius_(radius(model)),
      outlier_range_(options.outlier_range),
      state_(std::move(state)) {}

void Similarity::linearise(LinearModel& linear) {
  auto& [design, target, variance, first_row, parameters, log_range] = linear;
  log_range = std::log(outlier_range_ * radius_ / std::sqrt(2 * std::numbers::pi));
  const int modes = count(model_.variances);
  parameters = kPose + modes;
  const Points current = reconstruct(model_, state_.coefficients);
  basis_.setZero(2L * count(current), round_up(kPose + modes, 8));
  for (Eigen::Index k = 0; k < count(current); ++k) {
    const Point p = pose_spread_ * current[k];
    basis_.block<2, kPose>(2 * k, 0) << p.x, -p.y, pose_spread_ * radius_, 0, p.y, p.x, 0, pose_spread_ * radius_;
  }
  for (int m = 0; m < modes; ++m) {
    basis_.col(kPose + m) =
        std::sqrt(model_.variances[m]) * Eigen::VectorXd::Map(&model_.modes[m * basis_.rows()], basis_.rows());
  }
  const Affine model_from_image = state_.image_from_model.inverse();
  const double scale = state_.image_from_model.scale();
  const auto most = 2L * count(observations_);
  design.resize(most, basis_.cols());
  target.resize(most);
  variance.resize(most);
  directions_.resize(most);
  first_row.assign(observations_.size() + 1, 0);
  int row = 0;
  for (int i = 0; i < count(observations_); ++i) {
    const Observation& seen = observations_[i];
    const Symmetric& p = seen.precision;
    const double half_gap = (p.xx - p.yy) / 2, spread = norm({half_gap, p.xy}), larger = trace(p) / 2 + spread;
    Point axis = half_gap >= 0 ? Point{half_gap + spread, p.xy} : Point{p.xy, spread - half_gap};
    axis = spread > 1e-12 * larger ? (scale / norm(axis)) * model_from_image.linear(axis) : Point{1, 0};
    const Point offset = model_from_image(seen.position) - site(model_.mean, seen);
    for (const double precision : {larger, larger - 2 * spread}) {
      if (precision > 1e-9 * larger && precision * scale * scale * radius_ * radius_ > 1e-12) {
        design.row(row) =
            (1 - seen.along) * (axis.x * basis_.row(2L * seen.landmark) + axis.y * basis_.row(2L * seen.landmark + 1));
        if (seen.along != 0)
          design.row(row) +=
              seen.along * (axis.x * basis_.row(2L * seen.toward) + axis.y * basis_.row(2L * seen.toward + 1));
        target[row] = dot(axis, offset);
        variance[row] = 1 / (precision * scale * scale) + model_.noise;
        directions_[row++] = axis;
      }
      axis = perpendicular(axis);
    }
    first_row[i + 1] = row;
  }
  design.conservativeResize(row, Eigen::NoChange);
  target.conservativeResize(row);
  variance.conservativeResize(row);
}

bool Similarity::step(const Eigen::VectorXd& parameters, double tolerance) {
  const Point turn = pose_spread_ * Point{parameters[0], parameters[1]};
  const double growth = norm(Point{1, 0} + turn);
  if (norm(turn) <= tolerance || growth < 0.05) return false;
  const Point shift = pose_spread_ * radius_ * Point{parameters[2], parameters[3]};
  state_.image_from_model = state_.image_from_model * Affine::similarity(Point{1, 0} + turn, shift);
  for (int m = 0; m < count(model_.variances); ++m)
    state_.coefficients[m] = parameters[kPose + m] * std::sqrt(model_.variances[m]) / growth;
  return true;
}

Result Similarity::result(const Posterior& posterior, std::vector<double> weights) const {
  Result out;
  out.points = model_.mean;
  const Eigen::VectorXd change = basis_ * posterior.mean(), residual = posterior.residual();
  for (Eigen::Index k = 0; k < count(out.points); ++k)
    out.points[k] = state_.image_from_model(out.points[k] + Point{change[2 * k], change[2 * k + 1]});
  const RowMatrix spread = posterior.spread(basis_);
  // A landmark that was seen also keeps its share of the residual, which no mode explains: the blend of Eq. 6.
  std::vector<Symmetric> kept(out.points.size());
  for (int i = 0; i < count(weights); ++i) {
    const Observation& seen = observations_[i];
    for (int row = posterior.first_row[i]; seen.along == 0 && row < posterior.first_row[i + 1]; ++row) {
      const double share = weights[i] * model_.noise / posterior.variance[row];
      out.points[seen.landmark] += state_.image_from_model.linear(share * residual[row] * directions_[row]);
      kept[seen.landmark] = kept[seen.landmark] + share * outer(directions_[row]);
    }
  }
  out.covariances.resize(out.points.size());
  for (Eigen::Index k = 0; k < count(kept); ++k) {
    const auto x = spread.row(2 * k), y = spread.row(2 * k + 1);
    const Symmetric rest = isotropic(1) + -1 / std::max(1.0, trace(kept[k]) / 1.999) * kept[k];
    const Affine remaining{{rest.xx, rest.xy}, {rest.xy, rest.yy}, {}};
    out.covariances[k] =
        state_.image_from_model.spread(remaining.spread({x.dot(x), x.dot(y), y.dot(y)}) + model_.noise * rest);
  }
  out.coefficients.resize(model_.variances.size());
  for (int m = 0; m < count(model_.variances); ++m)
    out.coefficients[m] = posterior.mean()[kPose + m] * std::sqrt(model_.variances[m]);
  out.support = std::move(weights);
  return out;
}

Result fit_gaussian(const Model& model, const Observations& observations, const std::vector<double>& weights,
                    const Options& options, const State& start) {
  Similarity geometry(model, observations, options, start);
  Posterior posterior(geometry);
  posterior.solve(weights, 1e-3);
  return geometry.result(posterior, weights);
}

}  // namespace carshape::shape
