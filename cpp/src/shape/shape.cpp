#include <numeric>

#include "shape/common.hpp"

namespace carshape::shape {
namespace {

constexpr double kFarthest = 1e12;  // squares and their products must stay finite

bool in_range(double value) { return std::abs(value) < kFarthest; }
bool in_range(Point p) { return in_range(p.x) && in_range(p.y); }

void check(const Model& model, const Observation& seen) {
  const auto known = [&](int landmark) { return landmark >= 0 && landmark < count(model.mean); };
  require(known(seen.landmark) && known(seen.toward) && in_range(seen.along),
          "an observation names a landmark that the model lacks");
  require(in_range(seen.position), "points must be finite, or NaN where they are missing");
  require(seen.precision.xx >= 0 && seen.precision.yy >= 0 && std::isfinite(determinant(seen.precision)),
          "an observation's precision must be finite and not negative");
  require(seen.confidence >= 0 && seen.confidence <= 1, "confidence must be from 0 to 1");
}

}  // namespace

double radius(const Model& model) {
  double sum = 0;
  for (const Point p : model.mean) sum += dot(p, p);
  return std::sqrt(sum / count(model.mean));
}

Points reconstruct(const Model& model, const std::vector<double>& coefficients) {
  Points shape = model.mean;
  for (int m = 0; m < count(coefficients); ++m) {
    for (int k = 0; k < count(shape); ++k) shape[k] += coefficients[m] * mode_at(model, m, k);
  }
  return shape;
}

std::vector<double> project(const Model& model, const Points& canonical) {
  std::vector<double> coefficients(model.variances.size());
  for (int m = 0; m < count(coefficients); ++m) {
    double sum = 0;
    for (int k = 0; k < count(canonical); ++k) sum += dot(mode_at(model, m, k), canonical[k] - model.mean[k]);
    coefficients[m] = sum * model.variances[m] / (model.variances[m] + model.noise);
  }
  return coefficients;
}

State state_of(const Model& model, const Points& shape) {
  const Affine pose = PointPairs(model.mean, shape).similarity();
  return {pose, project(model, pose.inverse()(shape))};
}

Affine robust_pose(const Model& model, const Observations& observations) {
  constexpr int kPairs = 12;
  const int total = count(observations);
  Affine best;
  double least = INFINITY;
  std::vector<double> residuals(total);
  Points sites(total);
  for (int i = 0; i < total; ++i) sites[i] = site(model.mean, observations[i]);
  for (int pair = 0, tried = 0; pair < total * total && tried < kPairs; ++pair) {
    const Observation &a = observations[pair % total], &b = observations[(pair + total / 2 + pair / total) % total];
    const Point source = site(model.mean, b) - site(model.mean, a), target = b.position - a.position;
    if (dot(source, source) < 1e-20 || dot(target, target) < 1e-20) continue;
    ++tried;
    const Affine pose =
        Affine::similarity((1 / dot(source, source)) * Point{dot(source, target), cross(source, target)})
            .pinned(site(model.mean, a), a.position);
    for (int i = 0; i < total; ++i) {
      const Point miss = pose(sites[i]) - observations[i].position;
      residuals[i] = dot(miss, miss);
    }
    if (std::count_if(residuals.begin(), residuals.end(), [&](double residual) { return residual < least; }) >
        total / 2)
      std::tie(least, best) = std::pair(median(residuals), pose);
  }
  require(std::isfinite(least), "points must hold at least two distinct landmarks at distinct places");
  return best;
}

std::vector<int> draw_subset(int size, int limit, Random& random) {
  std::vector<int> subset;
  while (count(subset) < size) {
    const int drawn = random.below(limit);
    if (std::find(subset.begin(), subset.end(), drawn) == subset.end()) subset.push_back(drawn);
  }
  return subset;
}

Result fit(const Model& model, const Observations& observations, const Options& options, const Points& start) {
  require(count(observations) <= kMaxObservations, "there are more observations than the limit of 4000");
  for (const Observation& seen : observations) check(model, seen);
  require(start.empty() || (start.size() == model.mean.size() &&
                            std::all_of(start.begin(), start.end(), [](Point p) { return in_range(p); })),
          "start must hold a finite point for every landmark");
  require(options.subsets >= 0 && options.subsets <= 100000 && options.subset_size >= 0 && options.em_steps >= 0,
          "subsets (up to 100000), subset_size and em_steps must not be negative");
  const State state = start.empty()
                          ? State{robust_pose(model, observations), std::vector<double>(model.variances.size())}
                          : state_of(model, start);
  if (options.method == Method::kRansac) return fit_ransac(model, observations, options, state, !start.empty());
  if (options.method == Method::kGaussian)
    return fit_gaussian(model, observations, std::vector<double>(observations.size(), 1), options, state);
  return fit_published(model, observations, options, state);
}

Observations observe(const Model& model, const Points& candidates, const std::vector<double>& confidences,
                     double noise) {
  require(!candidates.empty() && candidates.size() % model.mean.size() == 0,
          "points must have an entry for every landmark");
  require(confidences.empty() || confidences.size() == candidates.size(),
          "confidence must have one entry for each point");
  require(noise >= 0 && in_range(noise), "noise must be positive");
  const int rivals = count(candidates) / count(model.mean);
  Observations observations;
  observations.reserve(candidates.size());
  for (int i = 0; i < count(candidates); ++i) {
    const double confidence = confidences.empty() ? 0.9 / rivals : confidences[i];
    if (std::isnan(candidates[i].x) || std::isnan(candidates[i].y) || confidence == 0) continue;
    observations.push_back({i / rivals, candidates[i], {}, confidence, 0, 0});
    check(model, observations.back());
  }
  if (noise == 0 && !observations.empty()) noise = 0.015 * radius(model) * robust_pose(model, observations).scale();
  for (Observation& seen : observations) seen.precision = isotropic(1 / square(noise));
  return observations;
}

int subsets_needed(int subset_size, double outlier_share, double certainty) {
  require(subset_size > 0 && outlier_share >= 0 && outlier_share < 1 && certainty > 0 && certainty < 1,
          "subset_size must be positive, and outlier_share and certainty below 1");
  return static_cast<int>(
      std::clamp(std::ceil(std::log1p(-certainty) / std::log1p(-std::pow(1 - outlier_share, subset_size))), 1.0, 1e9));
}

void check(const Model& model) {
  require(count(model.mean) >= 2 && count(model.mean) <= kMaxLandmarks && count(model.variances) <= kMaxModes &&
              model.modes.size() == 2 * model.mean.size() * model.variances.size(),
          "a shape model has a bad size");
  const double size = square(radius(model));
  const auto sound = [&](double variance) { return variance > 1e-12 * size && variance < 1e4 * size; };
  require(size > 1e-20 && size < 1e20 && sound(model.noise) &&
              std::all_of(model.variances.begin(), model.variances.end(), sound) &&
              std::all_of(
                  model.modes.begin(), model.modes.end(), [](double value) { return std::abs(value) < 1.001; }),
          "a shape model holds impossible values");
}

}  // namespace carshape::shape
