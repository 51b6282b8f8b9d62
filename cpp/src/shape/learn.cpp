// Generalised Procrustes analysis and probabilistic PCA, by EM over the unlabelled points.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "shape/similarity.hpp"

namespace carshape::shape {
namespace {

Affine pose_of(const Points& mean, const Points& shape) {
  PointPairs pairs;
  for (int k = 0; k < count(mean); ++k) {
    if (is_finite(mean[k]) && is_finite(shape[k])) pairs.add(mean[k], shape[k]);
  }
  return pairs.similarity();
}

int labelled(const Points& shape) { return static_cast<int>(std::count_if(shape.begin(), shape.end(), is_finite)); }

bool has_extent(Points shape) {
  std::erase_if(shape, [](Point p) { return !is_finite(p); });
  return count(shape) >= 2 && bounds(shape).diagonal() > 1e-9 && bounds(shape).diagonal() < 1e9;
}

/// The landmark-wise median of the aligned shapes, brought to their usual size and angle.
Points typical_shape(const std::vector<Points>& shapes) {
  Points mean = *std::max_element(shapes.begin(), shapes.end(),
                                  [](const Points& a, const Points& b) { return labelled(a) < labelled(b); });
  for (int round = 0; round < 5; ++round) {
    std::vector<std::vector<double>> xs(mean.size()), ys(mean.size());
    std::vector<double> scales;
    Point heading;
    for (const Points& shape : shapes) {
      const Affine pose = pose_of(mean, shape);
      const Points aligned = pose.inverse()(shape);
      scales.push_back(pose.scale());
      heading += (1 / pose.scale()) * pose.x_axis;
      for (int k = 0; k < count(mean); ++k) {
        if (!is_finite(aligned[k])) continue;
        xs[k].push_back(aligned[k].x);
        ys[k].push_back(aligned[k].y);
      }
    }
    Point centre;
    for (int k = 0; k < count(mean); ++k) {
      require(!xs[k].empty(), "shapes must label every landmark at least once");
      centre += mean[k] = {median(xs[k]), median(ys[k])};
    }
    const Affine usual =
        Affine::similarity(median(scales) * (norm(heading) > 1e-6 ? (1 / norm(heading)) * heading : Point{1, 0}));
    mean = usual.pinned((1.0 / count(mean)) * centre, {})(mean);
  }
  return mean;
}

/// The shape with its gaps filled, in the mean's tangent space. Adds the gaps' covariance to `gap_covariance`.
Points completed(const Model& model, Points shape, Eigen::MatrixXd& gap_covariance) {
  shape = pose_of(model.mean, shape).inverse()(shape);
  if (labelled(shape) == count(shape)) return shape;
  const Observations seen = observe(model, shape, {}, 1e-3 * radius(model));
  Similarity geometry(model, seen, {}, state_of(model, model.mean));
  Posterior posterior(geometry);
  const std::vector<double> believed(seen.size(), 1);
  posterior.solve(believed, 1e-3);
  const Points filled = geometry.result(posterior, believed).points;
  std::vector<int> gaps;
  for (int k = 0; k < count(shape); ++k) {
    if (is_finite(shape[k])) continue;
    shape[k] = filled[k];
    gaps.insert(gaps.end(), {2 * k, 2 * k + 1});
  }
  const Eigen::MatrixXd spread = posterior.spread(geometry.basis())(gaps, Eigen::indexing::all);
  Eigen::MatrixXd covariance = spread * spread.transpose();
  covariance.diagonal().array() += model.noise;
  gap_covariance(gaps, gaps) += covariance;
  return pose_of(model.mean, shape).inverse()(shape);
}

/// Variance along the four ways of moving the whole shape says nothing of its form.
Eigen::MatrixXd without_pose(const Model& model, Eigen::MatrixXd covariance) {
  Eigen::MatrixXd moves(covariance.rows(), 4);
  for (Eigen::Index k = 0; k < count(model.mean); ++k) {
    const Point p = model.mean[k];
    moves.middleRows<2>(2 * k) << p.x, -p.y, 1, 0, p.y, p.x, 0, 1;
  }
  moves.colwise().normalize();
  covariance -= moves * (moves.transpose() * covariance);
  return covariance - covariance * moves * moves.transpose();
}

/// The largest eigenvalues, rising, and their vectors. A large matrix is first reduced to the span that subspace
/// iteration finds, so that the time grows as the square of its size and not as the cube.
std::pair<Eigen::VectorXd, Eigen::MatrixXd> leading_eigenvectors(const Eigen::MatrixXd& covariance) {
  constexpr int kSpan = kMaxModes, kIterations = 4;
  using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;
  if (covariance.rows() <= 2L * kSpan) {
    const Solver whole(covariance);
    return {whole.eigenvalues(), whole.eigenvectors()};
  }
  Random random(0);
  Eigen::MatrixXd span(covariance.rows(), kSpan);
  for (double& value : span.reshaped()) value = random.normal();
  for (int i = 0; i < kIterations; ++i)
    span = Eigen::MatrixXd(covariance * span).householderQr().householderQ() *
           Eigen::MatrixXd::Identity(span.rows(), kSpan);
  const Solver reduced(Eigen::MatrixXd(span.transpose() * Eigen::MatrixXd(covariance * span)));
  return {reduced.eigenvalues(), span * reduced.eigenvectors()};
}

void keep_main_modes(const Eigen::MatrixXd& covariance, double explained, Model& model) {
  const auto [values, vectors] = leading_eigenvectors(covariance);
  const int size = static_cast<int>(values.size()), free = static_cast<int>(covariance.rows()) - 4;  // less the pose
  const double floor = square(2e-3 * radius(model));
  double left = covariance.trace();
  model.modes.clear();
  model.variances.clear();
  for (int m = size - 1; count(model.variances) < std::min(free, kMaxModes / 2); --m) {
    if (left <= (1 - explained) * covariance.trace() || values[m] <= floor) break;
    model.variances.push_back(values[m]);
    model.modes.insert(model.modes.end(), vectors.col(m).begin(), vectors.col(m).end());
    left -= values[m];
  }
  model.noise = std::max(floor, left / std::max(1, free - count(model.variances)));
}

}  // namespace

Model learn(const std::vector<Points>& all, double explained) {
  require(explained > 0 && explained <= 1, "explained must be above 0 and at most 1");
  std::vector<Points> shapes;
  for (const Points& shape : all) {
    require(shape.size() == all.front().size() && count(shape) <= kMaxLandmarks,
            "shapes must all have the same landmarks, 1000 at most");
    if (has_extent(shape)) shapes.push_back(shape);
  }
  require(!shapes.empty(), "shapes must hold one with at least two distinct points");
  Model model{typical_shape(shapes), {}, {}, 0};
  require(radius(model) > 1e-10, "shapes must not all collapse to a point");
  model.noise = square(0.1 * radius(model));
  const Eigen::Index size = 2L * count(model.mean);
  const bool whole = std::all_of(shapes.begin(), shapes.end(), [](const Points& s) { return labelled(s) == count(s); });
  for (int round = 0; round < (whole ? 2 : 10); ++round) {
    Eigen::MatrixXd offsets(size, count(shapes)), gap_covariance = Eigen::MatrixXd::Zero(size, size);
    std::vector<double> distances;
    for (int n = 0; n < count(shapes); ++n) {
      const Points aligned = completed(model, shapes[n], gap_covariance);
      for (Eigen::Index k = 0; k < count(aligned); ++k) {
        offsets.col(n).segment<2>(2 * k) << aligned[k].x - model.mean[k].x, aligned[k].y - model.mean[k].y;
      }
      distances.push_back(offsets.col(n).squaredNorm());
    }
    // A shape over three times as far from the mean as most is likely mislabelled, and counts for less the farther it
    // is.
    const double usual = 9 * median(distances) + square(0.01 * radius(model));
    Eigen::VectorXd weights = (usual / offsets.colwise().squaredNorm().array().max(usual)).square().transpose();
    weights /= weights.sum();
    const Eigen::VectorXd shift = offsets * weights;
    offsets.colwise() -= shift;
    for (Eigen::Index k = 0; k < count(model.mean); ++k) model.mean[k] += {shift[2 * k], shift[2 * k + 1]};
    keep_main_modes(
        offsets * weights.asDiagonal() * offsets.transpose() + without_pose(model, gap_covariance / count(shapes)),
        explained, model);
  }
  return model;
}

}  // namespace carshape::shape
