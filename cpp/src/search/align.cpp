// From a box or a rough shape to a fit. Each method is a list of looks and a regulariser for the one search loop.
#include "search/align.hpp"

#include "edges/scene.hpp"
#include "search/looks.hpp"
#include "shape/loop.hpp"

namespace carshape {
namespace {

using shape::Observations;

constexpr int kMostFineLooks = 2;

struct Recipe {
  std::optional<Observer> observer;  // none: the coarse network alone
  shape::Options regulariser;
};

Recipe recipe_for(const ModelData& model, const AlignOptions& options) {
  static constexpr std::array<Observer, kMethods> kObservers{
      Observer::kNetwork, Observer::kNetwork,     Observer::kPosterior,     Observer::kPosterior,  Observer::kPosterior,
      Observer::kPgh,     Observer::kGreyProfile, Observer::kStrongestEdge, Observer::kNearestEdge};
  require(static_cast<int>(options.method) < kMethods, "method is not known");
  Recipe recipe{options.observer, {}};
  if (!recipe.observer && options.method != Method::kFast)
    recipe.observer = kObservers[static_cast<int>(options.method)];
  if (!options.observer && options.method == Method::kRobust && model.asks_forests) recipe.observer = Observer::kBoth;
  shape::Options& regulariser = recipe.regulariser;
  regulariser.method = options.regulariser.value_or(options.method == Method::kBpsi   ? shape::Method::kBpsi
                                                    : options.method == Method::kBtsm ? shape::Method::kBtsm
                                                    : options.method == Method::kAsm  ? shape::Method::kAsm
                                                                                      : shape::Method::kRansac);
  if (regulariser.method == shape::Method::kRansac) regulariser.subsets = recipe.observer ? 12 : 0;
  // The published methods' settings are the best of a search on held-out cars.
  regulariser.tolerance = regulariser.method == shape::Method::kAsm ? 1.2 : 3;
  regulariser.btsm_noise = 1;
  regulariser.em_steps = regulariser.method == shape::Method::kBpsi ? 50 : 20;
  if (recipe.observer >= Observer::kPgh) {  // a wire frame can slide and shrink along its own edges
    regulariser.pose_spread = 0.15;
    regulariser.outlier_range = 0.18;
    if (regulariser.method == shape::Method::kRansac) regulariser.subsets = 0;  // re-weighing alone does as well here
  }
  return recipe;
}

/// What one search sees, round by round. All its shapes are in the canvas's frame.
class Looker {
 public:
  /// `box` is in the image, and given if the `first` shape is no more than the mean in that box.
  Looker(const ModelData& model, const Canvas& canvas, const AlignOptions& options, std::optional<Observer> observer,
         const Points& first, std::optional<Box> box, double slip)
      : looks(model, canvas, options.view, first, slip),
        canvas_(canvas),
        model_(model),
        pattern_(model.pattern_of(options.view)),
        options_(options),
        observer_(observer),
        box_(box) {}

  std::optional<Observations> look(const Points& shape, int round) {
    std::optional<Observations> seen = look_at_image(shape, round);
    if (!seen) return seen;
    latest = *seen;
    looks.add_middles(*seen);
    if (box_ && observer_ != Observer::kPosterior) add_sides(in_canvas(*box_), *seen);  // the paper's has no box
    return seen;
  }

  Looks looks;
  Observations latest;  // what the image gave in the last round

 private:
  Box box_around(const Points& shape) const {
    return box_ ? *box_ : box_of(model_, options_.view, canvas_.flip(shape));
  }

  Box in_canvas(const Box& box) const { return bounds(canvas_.flip(side_middles(box))); }

  std::optional<Observations> look_at_image(const Points& shape, int round) {
    const bool learnt = observer_ < Observer::kPosterior;
    const bool from_coarse = !observer_ || (box_ && (learnt || options_.method <= Method::kFast));
    if (from_coarse && round == 0) {
      looks.coarse(in_canvas(box_around(shape)));
      return looks.observations();
    }
    if (!observer_ || finished_) return std::nullopt;
    if (!learnt) return published(shape, from_coarse ? round + 1 : round);  // the coarse network does two rounds' work
    // The fine look is repeated only while it moves the object, so most objects get one.
    finished_ = round > kMostFineLooks || looks.settled(shape);
    finished_ ? looks.close(shape, *observer_) : looks.fine(shape);
    return looks.observations();
  }

  /// Even a rough box says how far a hidden end reaches, and keeps a wire frame from sliding along its own edges.
  void add_sides(const Box& box, Observations& observations) const {
    constexpr double kRoughness = 0.04;  // how far off a side is, as a share of the box
    const Points middles = side_middles(box), edges = side_middles(in_canvas(extent(canvas_.image)));
    for (int s = 0; s < count(pattern_.sides); ++s) {
      const BoxSide& side = pattern_.sides[s];
      const Point across = s < 2 ? Point{1 / box.width, 0} : Point{0, 1 / box.height};
      if (std::abs(dot(across, middles[s] - edges[s])) < kRoughness / 2) continue;  // the frame may have cut it short
      observations.push_back({side.ends.from, middles[s], 1 / (side.variance + square(kRoughness)) * outer(across),
                              0.99, side.ends.to, side.along});
    }
  }

  std::optional<Observations> published(const Points& shape, int round) {
    // In standard px. Unlabelled edges mislead more over a long reach, so theirs shrinks sooner.
    static const std::vector<double> kPatchReaches{32, 18, 12, 8}, kLabelReaches{80, 62, 46, 34, 26, 22},
        kEdgeReaches{45, 28, 16, 10, 6};
    const std::vector<double>& reaches = observer_ == Observer::kPosterior ? kPatchReaches
                                         : observer_ == Observer::kPgh     ? kLabelReaches
                                                                           : kEdgeReaches;
    if (round >= count(reaches)) return std::nullopt;
    looks.sightings.clear();
    if (observer_ == Observer::kPosterior) return observe_posteriors(canvas_, pattern_, shape, reaches[round]);
    if (observer_ == Observer::kPgh || observer_ == Observer::kNearestEdge) return lines(shape, reaches[round]);
    return observe_profiles(canvas_, pattern_, shape, reaches[round], observer_ == Observer::kStrongestEdge);
  }

  /// Segments are labelled once, at the size at which the histograms were learnt.
  Observations lines(const Points& shape, double reach) {
    if (!scene_) {
      unit_ = box_around(shape).diagonal() / kStandardDiagonal;
      scene_.emplace(pattern_.wire, (Affine::scaling(1 / unit_, 1 / unit_) * canvas_.flip)(options_.segments),
                     observer_ == Observer::kPgh ? pgh::Choice::kRivals : pgh::Choice::kNearest);
    }
    Observations observations = scene_->observe(Affine::scaling(1 / unit_, 1 / unit_)(shape), reach);
    for (shape::Observation& seen : observations) {
      seen.position = unit_ * seen.position;
      seen.precision = (1 / square(unit_)) * seen.precision;
    }
    return observations;
  }

  const Canvas& canvas_;
  const ModelData& model_;
  const Pattern& pattern_;
  const AlignOptions& options_;
  std::optional<Observer> observer_;
  std::optional<Box> box_;
  bool finished_ = false;
  std::optional<pgh::Scene> scene_;
  double unit_ = 1;
};

void gather_clues(const Looker& looker, const shape::Result& fitted, Alignment& out) {
  const Looks& looks = looker.looks;
  const int landmarks = count(out.points);
  const double unit = square(out.box.diagonal() / kStandardDiagonal) + 1e-30;
  const auto log_spread = [&](Symmetric covariance) { return std::log(1 + trace(covariance) / unit) / 2; };
  std::vector<double> heard(landmarks), believed(landmarks);
  out.clues.assign(landmarks, {1});
  for (int i = 0; i < count(looker.latest); ++i) {
    const shape::Observation& seen = looker.latest[i];
    const int k = seen.along > 0.5 ? seen.toward : seen.landmark;
    out.clues[k][kSupport] = std::max(out.clues[k][kSupport], fitted.support[i]);
    believed[k] += seen.confidence * fitted.support[i];
    ++heard[k];
  }
  for (int k = 0; k < landmarks; ++k) {
    Clues& clues = out.clues[k];
    clues[kVisible] = looks.sightings.empty() ? believed[k] / std::max(heard[k], 1.0)
                                              : std::clamp(looks.sightings[k].visible, -6.0, 6.0);
    clues[kVisibleClose] = looks.visible_close.empty() ? 0 : std::clamp(looks.visible_close[k], -6.0, 6.0);
    clues[kLogSpread] = log_spread(out.covariances[k]);
    clues[kLogSeenSpread] = looks.sightings.empty() ? 0 : log_spread(looks.sightings[k].covariance);
    clues[kVoteMass] = looks.vote_masses.empty() ? 0 : std::sqrt(looks.vote_masses[k]);
    for (int c = 0; c < kClues; ++c) out.object[c] += clues[c] / landmarks;
  }
  for (Clues& clues : out.clues) {
    clues[kAllVisible] = out.object[kVisible];
    clues[kAllLogSpread] = out.object[kLogSeenSpread];
  }
}

}  // namespace

Box box_of(const ModelData& model, int view, const Points& points) {
  const Box inner = bounds(points);
  auto [left, top, right, bottom] = model.pattern_of(view).margins;
  if (model.views[view].mirrored) std::swap(left, right);
  const double unit = inner.diagonal();
  return {inner.x - left * unit, inner.y - top * unit,
          std::max(inner.width + (left + right) * unit, 0.05 * unit + 1e-3),
          std::max(inner.height + (top + bottom) * unit, 0.05 * unit + 1e-3)};
}

Alignment align(const ModelData& model, const ImageView& image, const Box& box, const Points& start,
                const AlignOptions& options, double start_slip) {
  const Recipe recipe = recipe_for(model, options);
  const Pattern& pattern = model.pattern_of(options.view);
  const Canvas canvas(image, model.views[options.view].mirrored);
  const Affine& flip = canvas.flip;
  const Points first =
      start.empty() ? map_between({0, 0, 1, 1}, bounds(flip(side_middles(box))))(pattern.in_box) : flip(start);
  Looker looker(model, canvas, options, recipe.observer, first, start.empty() ? std::optional(box) : std::nullopt,
                start_slip);
  const shape::Result fitted = shape::search(pattern.shape, first, recipe.regulariser,
                                             [&](const Points& shape, int round) { return looker.look(shape, round); });
  Alignment out{options.view, options.method, flip(fitted.points), fitted.covariances, {}, {}, {}};
  for (Symmetric& covariance : out.covariances) covariance = flip.spread(covariance);
  out.box = box_of(model, out.view, out.points);
  gather_clues(looker, fitted, out);
  // Calibrations belong to observers: a borrowed observer brings its own method's.
  static constexpr std::array<Method, 8> kOwners{Method::kRobust,        Method::kRobust,     Method::kRobust,
                                                 Method::kBpsi,          Method::kPgh,        Method::kGreyProfile,
                                                 Method::kStrongestEdge, Method::kNearestEdge};
  if (options.observer) out.method = kOwners.at(static_cast<int>(*options.observer));
  return out;
}

}  // namespace carshape
