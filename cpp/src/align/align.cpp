#include "align/align.hpp"

#include "align/observers/coarse.hpp"
#include "align/observers/measurements.hpp"
#include "align/recipes.hpp"
#include "shape/loop.hpp"

namespace carshape {
namespace {

using shape::Observations;

/// All that the observers will read, as a rule.
Box surroundings(const Points& shape) {
  const Box box = bounds(shape);
  return box_around(box.centre(), 1.7 * box.diagonal(), 1.7 * box.diagonal());
}

/// Even a rough box says how far a hidden end reaches, and keeps a wire frame from sliding along its own edges.
void add_sides(const Search& search, const Box& box, Observations& observations) {
  constexpr double kRoughness = 0.04;  // how far off a side is, as a share of the box
  const Points midpoints = side_midpoints(box);
  const Points edges = side_midpoints(mapped(search.canvas.flip, extent(search.canvas.image)));
  for (int s = 0; s < count(search.view_model().sides); ++s) {
    const BoxSide& side = search.view_model().sides[s];
    const Point across = s < 2 ? Point{1 / box.width, 0} : Point{0, 1 / box.height};
    if (std::abs(dot(across, midpoints[s] - edges[s])) < kRoughness / 2) continue;  // the frame may have cut it short
    observations.push_back({side.ends.from, midpoints[s], 1 / (side.variance + square(kRoughness)) * outer(across),
                            0.99, side.ends.to, side.along});
  }
}

/// `latest` is what the image gave in the last round.
void gather_features(const Search& search, const Observations& latest, const shape::Result& fitted, Alignment& out) {
  const int landmarks = count(out.points);
  const double unit = square(out.box.diagonal() / kStandardDiagonal) + 1e-30;
  const auto log_spread = [&](Symmetric covariance) { return std::log(1 + trace(covariance) / unit) / 2; };
  std::vector<double> heard(landmarks), believed(landmarks);
  out.features.assign(landmarks, {1});
  for (int i = 0; i < count(latest); ++i) {
    const shape::Observation& seen = latest[i];
    const int k = seen.along > 0.5 ? seen.toward : seen.landmark;
    out.features[k][kSupport] = std::max(out.features[k][kSupport], fitted.support[i]);
    believed[k] += seen.confidence * fitted.support[i];
    ++heard[k];
  }
  for (int k = 0; k < landmarks; ++k) {
    ConfidenceFeatures& features = out.features[k];
    features[kVisible] = search.measurements.empty() ? believed[k] / std::max(heard[k], 1.0)
                                                     : std::clamp(search.measurements[k].visible, -6.0, 6.0);
    features[kVisibleClose] = search.visible_close.empty() ? 0 : std::clamp(search.visible_close[k], -6.0, 6.0);
    features[kLogSpread] = log_spread(out.covariances[k]);
    features[kLogSeenSpread] = search.measurements.empty() ? 0 : log_spread(search.measurements[k].covariance);
    features[kVoteMass] = search.vote_masses.empty() ? 0 : std::sqrt(search.vote_masses[k]);
    for (int c = 0; c < kConfidenceFeatures; ++c) out.object[c] += features[c] / landmarks;
  }
  for (ConfidenceFeatures& features : out.features) {
    features[kAllVisible] = out.object[kVisible];
    features[kAllLogSpread] = out.object[kLogSeenSpread];
  }
}

/// `first` and `box` are in the canvas's frame.
Alignment run_search(const LandmarkModel& model, const Canvas& canvas, const Points& first, std::optional<Box> box,
                     double start_error, const AlignOptions& options) {
  const Recipe recipe(model, options);
  const bool default_observer = recipe.observer == &observer_recipes()[static_cast<int>(Observer::kNetwork)];
  Search search{model, options, canvas, {canvas.image, surroundings(canvas.flip(first))}, box, start_error, false};
  search.small = default_observer && search.box_for(first).diagonal() < model.settings.small_diagonal;
  std::vector<ObserverPointer> observers;
  if (recipe.observer == nullptr || (box && recipe.coarse_start)) observers.push_back(observe_coarsely(search));
  if (recipe.observer != nullptr) observers.push_back(recipe.observer->make(search));
  const bool with_sides = recipe.observer == nullptr || recipe.observer->family != ObserverRecipe::kPatches;

  Observations latest;
  auto turn = observers.begin();
  const auto observe = [&](const Points& shape, int round) {
    std::optional<Observations> seen;
    while (turn != observers.end() && !(seen = (*turn)->observe(shape, round))) ++turn;
    if (!seen) return seen;
    latest = *seen;
    add_midpoints(search, *seen);
    if (box && with_sides) add_sides(search, *box, *seen);
    return seen;
  };
  const shape::Result fitted = shape::search(search.view_model().shape, first, recipe.regulariser, observe);

  Alignment out;
  out.view = options.view;
  out.points = canvas.flip(fitted.points);
  out.covariances = fitted.covariances;
  for (Symmetric& covariance : out.covariances) covariance = canvas.flip.spread(covariance);
  out.box = box_of(model, out.view, out.points);
  gather_features(search, latest, fitted, out);
  out.measurements = std::move(search.measurements);
  for (Measurement& seen : out.measurements) seen = moved(seen, canvas.flip);
  out.calibration_name = search.small ? "small" : recipe.calibration;
  const auto calibration = model.calibrations.find(std::string_view(out.calibration_name));
  if (calibration != model.calibrations.end()) out.calibration = calibration->second;
  return out;
}

}  // namespace

Box box_of(const LandmarkModel& model, int view, const Points& points) {
  const Box inner = bounds(points);
  auto [left, top, right, bottom] = model.view_model_of(view).margins;
  if (model.views[view].mirrored) std::swap(left, right);
  const double unit = inner.diagonal();
  return {inner.x - left * unit, inner.y - top * unit,
          std::max(inner.width + (left + right) * unit, 0.05 * unit + 1e-3),
          std::max(inner.height + (top + bottom) * unit, 0.05 * unit + 1e-3)};
}

Alignment align(const LandmarkModel& model, const ImageView& image, const Box& box, const AlignOptions& options) {
  const Canvas canvas(image, model.views[options.view].mirrored);
  const Box in_canvas = mapped(canvas.flip, box);
  const Points first = map_between({0, 0, 1, 1}, in_canvas)(model.view_model_of(options.view).in_box);
  return run_search(model, canvas, first, in_canvas, HUGE_VAL, options);
}

Alignment refine(const LandmarkModel& model, const ImageView& image, const Points& start, const AlignOptions& options,
                 double start_error) {
  const Canvas canvas(image, model.views[options.view].mirrored);
  return run_search(model, canvas, canvas.flip(start), std::nullopt, start_error, options);
}

Points own_shape(const LandmarkModel& model, const Points& start, int view) {
  require(start.size() == model.names.size(), "start must have one point for each of the model's names");
  require(view >= 0 && view < count(model.views), "view is not one of the model's");
  Points own(model.view_model_of(view).landmarks.size());
  for (int k = 0; k < count(own); ++k) own[k] = start[model.name_of(view, k)];
  Points given = own;
  std::erase_if(given, [](Point p) { return std::isnan(p.x) || std::isnan(p.y); });
  require(count(given) >= 2, "start must hold at least two of the view's landmarks");
  const Box region = bounds(given);
  require(region.diagonal() >= 1 && norm(region.centre()) + region.diagonal() < 1e7,
          "start must be finite and in px, and its points must not coincide");
  if (given.size() == own.size()) return own;
  const shape::Model& shape = model.view_model_of(view).shape;
  const Affine flip = Affine::scaling(model.views[view].mirrored ? -1 : 1, 1);
  return flip(shape::fit(shape, shape::observe(shape, flip(own)), {.method = shape::Method::kGaussian}).points);
}

}  // namespace carshape
