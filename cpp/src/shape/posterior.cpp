#include "shape/posterior.hpp"

#include "kernels/kernels.hpp"

namespace carshape::shape {
namespace {

constexpr int kMostSteps = 12;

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

void Posterior::solve(const std::vector<double>& weights, double tolerance) {
  for (int round = 0;; ++round) {
    weighted_.resizeLike(design);
    for (int i = 0; i < count(weights); ++i) {
      for (int row = first_row[i]; row < first_row[i + 1]; ++row)
        weighted_.row(row) = weights[i] / variance[row] * design.row(row);
    }
    RowMatrix normal = product(weighted_.transpose(), design);
    normal.diagonal().array() += 1;
    kernels().invert_root(normal.data(), parameters, static_cast<int>(normal.cols()));
    root_ = normal.triangularView<Eigen::Lower>().transpose();
    mean_ = root_ * (root_.transpose() * (weighted_.transpose() * target));
    if (round == kMostSteps || !geometry_.step(mean_, tolerance)) return;
    geometry_.linearise(*this);
  }
}

std::vector<double> Posterior::agreement(const std::vector<double>& weights) const {
  const Eigen::VectorXd residual = this->residual(),
                        predicted_variance = product(design, root_).rowwise().squaredNorm();
  std::vector<double> ratios(weights.size());
  for (int i = 0; i < count(weights); ++i) {
    double volume = 1;
    for (int row = first_row[i]; row < first_row[i + 1]; ++row) {
      const double free =
          std::max(1 - weights[i] * predicted_variance[row] / variance[row], 1e-6);  // one less the leverage
      const double spread = predicted_variance[row] / free + variance[row];
      ratios[i] += log_range - square(residual[row] / free) / spread / 2;
      volume *= spread;
    }
    ratios[i] -= std::log(volume) / 2;
  }
  return ratios;
}

RowMatrix Posterior::spread(const RowMatrix& jacobian) const { return product(jacobian, root_); }

}  // namespace carshape::shape
