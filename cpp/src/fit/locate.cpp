// The choice of view, in which the verifier, the landmarks and the 3D fit all have a say.
#include <numeric>

#include "fit/fit.hpp"

namespace carshape {
namespace {

// Hidden measurements err together, so they count for less than their own covariances say.
constexpr double kHiddenSlack = 3;
constexpr double kAgreeing = 30 * kDegree;

}  // namespace

Evidence evidence_of(const LandmarkModel& model, const Alignment& alignment, const Box& box, const ImageView& image) {
  Evidence evidence{alignment.view};
  use_box(evidence, box, extent(image));
  evidence.points.reserve(alignment.points.size());
  for (int k = 0; k < count(alignment.points); ++k) {
    PointEvidence& point = evidence.points.emplace_back(model.name_of(alignment.view, k), alignment.points[k],
                                                        alignment.calibration.covariance * alignment.covariances[k]);
    if (alignment.measurements.empty()) continue;
    const Measurement& seen = alignment.measurements[k];
    point.position = seen.position;
    point.covariance = (1 + kHiddenSlack * sigmoid(-seen.visible)) * seen.covariance;
  }
  return evidence;
}

Located with_solid(const ModelData& model, Alignment alignment, Evidence evidence, const Camera* camera) {
  const Solid* solid = model.solid_of(model.landmarks.views[alignment.view].kind);
  std::optional<SolidFit> fit = solid != nullptr ? fit_solid(*solid, evidence, camera) : std::nullopt;
  return {std::move(alignment), std::move(evidence), std::move(fit)};
}

double merit_of(const Located& located) {
  constexpr double kNoFit = 4;
  return located.alignment.evidence() - (located.solid ? located.solid->misfit : kNoFit);
}

void rate_pose(const ModelData& model, const std::vector<double>& view_chances, Located& located) {
  const Alignment& alignment = located.alignment;
  const Solid* solid = model.solid_of(model.landmarks.views[alignment.view].kind);
  if (solid == nullptr || !located.solid) return;
  double agreeing = 0;
  for (int v = 0; v < count(view_chances); ++v) {
    if (view_chances[v] == 0) continue;
    const SolidView& view = solid->views[v];
    const double gap = std::abs(wrapped(view.azimuth - located.solid->pose.azimuth * kDegree));
    agreeing += view_chances[v] * (v == alignment.view ? 1 : sigmoid(2 * (kAgreeing - gap) / view.spread));
  }
  agreeing = std::clamp(agreeing, 0.005, 0.995);
  PoseFeatures& features = located.features;
  features[kPoseConstant] = 1;
  features[kViewLogit] = std::log(agreeing / (1 - agreeing));
  features[kMeanVisible] = alignment.object[kVisible];
  features[kMeanLogSpread] = alignment.object[kLogSpread];
  features[kLogMisfit] = std::log(0.3 + located.solid->misfit);
  features[kLogAzimuthSpread] = std::log(0.02 + located.solid->azimuth_spread);
}

Located locate(const ModelData& model, const ImageView& image, const Box& box, std::vector<double> view_chances,
               AlignOptions options, const Camera* camera) {
  constexpr double kLeastOdds = 0.04;  // against the favourite
  std::vector<int> order = multiples(count(view_chances), 1);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return view_chances[a] > view_chances[b]; });
  order.resize(std::min(count(order), options.method == Method::kRobust ? 3 : 1));
  std::erase_if(order,
                [&, least = kLeastOdds * view_chances[order[0]]](int view) { return view_chances[view] < least; });
  std::vector<Located> tried;
  std::vector<double> merits;
  double tried_chance = 0;
  for (const int view : order) {
    options.view = view;
    Alignment alignment = align(model.landmarks, image, box, options);
    Evidence evidence = evidence_of(model.landmarks, alignment, box, image);
    tried.push_back(with_solid(model, std::move(alignment), std::move(evidence), camera));
    merits.push_back(std::log(view_chances[view]) + merit_of(tried.back()));
    tried_chance += view_chances[view];
  }
  Located& best = tried[index_of_largest(merits)];
  const std::vector<double> shares = softmax(std::move(merits));
  for (int n = 0; n < count(order); ++n) view_chances[order[n]] = tried_chance * shares[n];
  rate_pose(model, view_chances, best);
  return std::move(best);
}

std::vector<double> views_of_kind(const LandmarkModel& model, std::vector<double> view_chances, int kind) {
  for (int v = 0; v < count(view_chances); ++v)
    view_chances[v] = model.views[v].kind == kind ? view_chances[v] + 1e-300 : 0;
  const double total = std::accumulate(view_chances.begin(), view_chances.end(), 0.0);
  for (double& chance : view_chances) chance /= total;
  return view_chances;
}

}  // namespace carshape
