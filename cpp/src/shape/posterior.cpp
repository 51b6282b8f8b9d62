#include "shape/posterior.hpp"

#include <numbers>

#include "kernels/kernels.hpp"

namespace carshape::shape {
namespace {

constexpr int kPose = 4;
static_assert(round_up(kPose + kMaxModes, 8) <= kWidestRoot);

/// `a` may be transposed. Every matrix here has a multiple of 8 columns, the spare ones being zero.
template <class Left>
RowMatrix product(const Left& a, const RowMatrix& b) {
  RowMatrix out(a.rows(), b.cols());
  const auto number = [](Eigen::Index value) { return static_cast<int>(value); };
  kernels().multiply_doubles(a.data(), number(a.rows()), number(a.rowStride()), number(a.cols()), number(a.colStride()),
                             b.data(), number(b.cols()), out.data());
  return out;
}

}  // namespace

Posterior::Posterior(const Model& model, const Observations& observations, const Options& options, State state)
    : model_(model),
      observations_(observations),
      pose_spread_(options.pose_spread),
      radius_(radius(model)),
      state_(std::move(state)) {
  log_range = std::log(options.outlier_range * radius_ / std::sqrt(2 * std::numbers::pi));
  linearise();
}

void Posterior::linearise() {
  const int modes = count(model_.variances);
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

void Posterior::solve(const std::vector<double>& weights, double tolerance) {
  for (int round = 0;; ++round) {
    weighted_.resizeLike(design);
    for (int i = 0; i < count(weights); ++i) {
      for (int row = first_row[i]; row < first_row[i + 1]; ++row)
        weighted_.row(row) = weights[i] / variance[row] * design.row(row);
    }
    RowMatrix normal = product(weighted_.transpose(), design);
    normal.diagonal().array() += 1;
    kernels().invert_root(normal.data(), kPose + count(model_.variances), static_cast<int>(normal.cols()));
    root_ = normal.triangularView<Eigen::Lower>().transpose();
    parameters_ = root_ * (root_.transpose() * (weighted_.transpose() * target));
    const Point turn = pose_spread_ * Point{parameters_[0], parameters_[1]};
    if (norm(turn) <= tolerance || round == 12 || norm(Point{1, 0} + turn) < 0.05) return;
    const Point shift = pose_spread_ * radius_ * Point{parameters_[2], parameters_[3]};
    state_.image_from_model = state_.image_from_model * Affine::similarity(Point{1, 0} + turn, shift);
    for (int m = 0; m < count(model_.variances); ++m) {
      state_.coefficients[m] = parameters_[kPose + m] * std::sqrt(model_.variances[m]) / norm(Point{1, 0} + turn);
    }
    linearise();
  }
}

std::vector<double> Posterior::agreement(const std::vector<double>& weights) const {
  const Eigen::VectorXd residual = target - design * parameters_,
                        doubt = product(design, root_).rowwise().squaredNorm();
  std::vector<double> ratios(weights.size());
  for (int i = 0; i < count(weights); ++i) {
    double volume = 1;
    for (int row = first_row[i]; row < first_row[i + 1]; ++row) {
      const double free = std::max(1 - weights[i] * doubt[row] / variance[row], 1e-6);  // one less the leverage
      const double spread = doubt[row] / free + variance[row];
      ratios[i] += log_range - square(residual[row] / free) / spread / 2;
      volume *= spread;
    }
    ratios[i] -= std::log(volume) / 2;
  }
  return ratios;
}

Points Posterior::shape_at(const Eigen::VectorXd& parameters) const {
  const Eigen::VectorXd change = basis_ * parameters;
  Points shape = model_.mean;
  for (Eigen::Index k = 0; k < count(shape); ++k)
    shape[k] = state_.image_from_model(shape[k] + Point{change[2 * k], change[2 * k + 1]});
  return shape;
}

RowMatrix Posterior::spread() const { return product(basis_, root_); }

Result Posterior::result(std::vector<double> weights) const {
  Result out;
  out.points = shape_at(parameters_);
  const RowMatrix spread = this->spread();
  const Eigen::VectorXd residual = target - design * parameters_;
  // A landmark that was seen also keeps its share of the residual, which no mode explains: the blend of Eq. 6.
  std::vector<Symmetric> kept(out.points.size());
  for (int i = 0; i < count(weights); ++i) {
    const Observation& seen = observations_[i];
    for (int row = first_row[i]; seen.along == 0 && row < first_row[i + 1]; ++row) {
      const double share = weights[i] * model_.noise / variance[row];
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
    out.coefficients[m] = parameters_[kPose + m] * std::sqrt(model_.variances[m]);
  out.support = std::move(weights);
  return out;
}

Result fit_gaussian(const Model& model, const Observations& observations, const std::vector<double>& weights,
                    const Options& options, const State& start) {
  Posterior posterior(model, observations, options, start);
  posterior.solve(weights, 1e-3);
  return posterior.result(weights);
}

}  // namespace carshape::shape
