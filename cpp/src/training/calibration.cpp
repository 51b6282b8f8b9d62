#include "training/calibration.hpp"

#include <Eigen/Cholesky>

#include "training/solid.hpp"

namespace carshape {
namespace {

// Where the held-out objects are few, the weights stay near these.
constexpr ConfidenceFeatures kPointPrior = [] {
  ConfidenceFeatures weights{3};
  weights[kVisible] = weights[kSupport] = 0.5;
  weights[kVisibleClose] = 0.4;
  weights[kLogSpread] = -1;
  weights[kLogSeenSpread] = -0.7;
  return weights;
}();
constexpr ConfidenceFeatures kObjectPrior = [] {
  ConfidenceFeatures weights{4};
  weights[kVisible] = 1.5;
  weights[kLogSeenSpread] = -2;
  return weights;
}();

template <std::size_t N>
std::array<double, N> fitted(std::span<const double> features, std::span<const double> truths,
                             std::array<double, N> prior, double stiffness) {
  std::ranges::copy(fit_logistic(features, truths, prior, stiffness), prior.begin());
  return prior;
}

}  // namespace

std::vector<double> fit_logistic(std::span<const double> features, std::span<const double> truths,
                                 std::span<const double> prior, double stiffness) {
  const Eigen::Index size = count(prior);
  const auto start = Eigen::VectorXd::Map(prior.data(), size);
  Eigen::VectorXd weights = Eigen::VectorXd::Zero(size), ridge = Eigen::VectorXd::Constant(size, stiffness);
  ridge[0] = 0.05;
  for (int iteration = 0; iteration < 50; ++iteration) {
    Eigen::MatrixXd curvature = ridge.asDiagonal();
    Eigen::VectorXd slope = ridge.cwiseProduct(start - weights);
    for (int n = 0; n < count(truths); ++n) {
      const auto row = Eigen::VectorXd::Map(&features[n * size], size);
      const double chance = sigmoid(row.dot(weights));
      curvature.noalias() += chance * (1 - chance) * row * row.transpose();
      slope += (truths[n] - chance) * row;
    }
    const Eigen::VectorXd step = curvature.llt().solve(slope);
    weights += step / std::max(1.0, step.cwiseAbs().maxCoeff());
    if (step.norm() < 1e-9) break;
  }
  return {weights.begin(), weights.end()};
}

void Calibrator::add_object(const Alignment& found, const Box& box, const Points& truth,
                            const std::vector<std::uint8_t>& labels) {
  for (int k = 0; k < count(truth); ++k) {
    if (labels[k] == kUnlabelled) continue;
    const Point miss = found.points[k] - truth[k];
    point_features_.insert(point_features_.end(), found.features[k].begin(), found.features[k].end());
    right_.push_back(labels[k] == kShown && norm(miss) * kStandardDiagonal <= kFailure * box.diagonal() ? 1 : 0);
    squared_misses_.push_back(dot(miss, inverse(found.covariances[k]) * miss));
  }
  add_background(found);
  present_.back() = 1;
}

void Calibrator::add_background(const Alignment& found) {
  object_features_.insert(object_features_.end(), found.object.begin(), found.object.end());
  present_.push_back(0);
}

Calibration Calibrator::result(double repeats) const {
  constexpr double kNinetyPercent = 4.605;  // of the chi-squared distribution with two degrees of freedom
  require(!squared_misses_.empty(), "there is no held-out object to calibrate on");
  std::vector<double> misses = squared_misses_;
  std::ranges::sort(misses);
  return {fitted(point_features_, right_, kPointPrior, std::max(1.0, repeats)),
          fitted(object_features_, present_, kObjectPrior, 1),
          std::clamp(misses[misses.size() * 9 / 10] / kNinetyPercent, 1e-2, 1e4)};
}

PoseFeatures calibrate_pose(const Model& model, const Solid& solid, const Trainer& trainer,
                            const std::vector<int>& held_out, int trials) {
  const ModelData& data = model.data();
  const std::size_t names = data.landmarks.names.size();
  std::vector<double> features, right;
  for (int n = 0; n < trials && !held_out.empty(); ++n) {
    const int example = held_out[n % count(held_out)], copy = n / count(held_out);
    const Trial clear = trainer.trial(example, copy, false), trial = trainer.trial(example, copy, copy > 0);
    const Size size = clear.image.grey.size;
    SolidLabel label{
        clear.view, Points(names, {kNaN, kNaN}), std::vector<std::uint8_t>(names), clear.box, size.box(), {}, {}, {}};
    for (int k = 0; k < count(clear.points); ++k) {
      if (clear.labels[k] != kUnlabelled) label.points[data.landmarks.name_of(clear.view, k)] = clear.points[k];
    }
    const std::optional<SolidFit> truth = fit_solid(solid, evidence_of(label), nullptr);
    const std::vector<std::uint8_t> pixels = trial.image.in_colour();
    const ImageView image(pixels.data(), size.width, size.height, 3L * size.width, 3);
    const std::vector<double> views =
        views_of_kind(data.landmarks, data.detector.inspect(image, trial.rough_box).views, solid.kind);
    const Located found = locate(data, image, trial.rough_box, views, {}, nullptr);
    if (!truth || !found.solid) continue;
    features.insert(features.end(), found.features.begin(), found.features.end());
    right.push_back(std::abs(std::remainder(found.solid->pose.azimuth - truth->pose.azimuth, 360)) <= 30 ? 1 : 0);
  }
  return fitted(features, right, solid.confidence, std::max(2.0, 1.0 * trials / std::max(1, count(held_out))));
}

DetectionFeatures calibrate_detection(const std::vector<DetectionFeatures>& features,
                                      const std::vector<double>& right) {
  std::vector<double> rows;
  for (const DetectionFeatures& row : features) rows.insert(rows.end(), row.begin(), row.end());
  return fitted(rows, right, Detector().weights, 10);
}

}  // namespace carshape
