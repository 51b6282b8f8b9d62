// From a box or a rough shape to a fit. Each method is a list of looks and a regulariser for the one search loop.
#include "search/align.hpp"

#include "edges/scene.hpp"
#include "search/frame.hpp"
#include "search/observers.hpp"
#include "shape/loop.hpp"

namespace carshape {
double knob(const char* name, double fallback);
namespace {

using shape::Observations;

struct Recipe {
  std::optional<Observer> observer;  // none: the coarse network alone
  shape::Options regulariser;
};

Recipe recipe_for(const AlignOptions& options) {
  static constexpr std::array<Observer, kMethods> kObservers{Observer::kBoth, Observer::kBoth, Observer::kPosterior, Observer::kPosterior, Observer::kPosterior,
                                                             Observer::kPgh, Observer::kGreyProfile, Observer::kStrongestEdge, Observer::kNearestEdge};
  require(static_cast<int>(options.method) < kMethods, "method is not known");
  Recipe recipe{options.observer, {}};
  if (!recipe.observer && options.method != Method::kFast) recipe.observer = kObservers[static_cast<int>(options.method)];
  shape::Options& regulariser = recipe.regulariser;
  regulariser.method = options.regulariser.value_or(options.method == Method::kBpsi   ? shape::Method::kBpsi
                                                    : options.method == Method::kBtsm ? shape::Method::kBtsm
                                                    : options.method == Method::kAsm  ? shape::Method::kAsm
                                                                                      : shape::Method::kRansac);
  if (regulariser.method == shape::Method::kRansac) regulariser.subsets = recipe.observer ? knob("SUBSETS", 16) : 0;
  regulariser.outlier_range = knob("RANGE", 1);
  regulariser.tolerance = knob("TOL", 2.5);
  regulariser.btsm_noise = knob("BTSM", 0.1);
  regulariser.em_steps = knob("EM", 20);
  if (recipe.observer >= Observer::kPgh) {  // a wire frame can slide and shrink along its own edges
    regulariser.pose_spread = knob("POSE", 0.1);
    regulariser.outlier_range = knob("RANGE", 0.5);
  }
  return recipe;
}

/// What one search sees, round by round. All its shapes are in the canvas's frame.
class Looker {
 public:
  Looker(const ModelData& model, const ImageView& image, const AlignOptions& options, std::optional<Observer> observer)
      : canvas(image, model.views[options.view].mirrored), model_(model), variant_(model.views[options.view].pattern),
        pattern_(model.patterns[variant_]), options_(options), observer_(observer) {}

  /// `box` is given if the shape is no more than the mean in that box.
  std::optional<Observations> look(const Points& shape, int round, const std::optional<Box>& box) {
    const bool learnt = observer_ < Observer::kPosterior, from_box = box && (learnt || options_.method <= Method::kFast);
    if (round == 0 && (from_box || !observer_)) return coarse(box.value_or(bounds(canvas.flip(side_middles(box_of(model_, options_.view, canvas.flip(shape)))))));
    if (!observer_) return std::nullopt;
    if (from_box) --round;
    if (learnt) return fine(shape, round);
    static const std::vector<double> kPatchReaches{knob("R0", 32), knob("R1", 18), 12, 8}, kEdgeReaches{knob("R0", 40), knob("R1", 24), 16, 10, 6};
    const std::vector<double>& reaches = observer_ == Observer::kPosterior ? kPatchReaches : kEdgeReaches;
    if (from_box) round += 2;  // the coarse network has done the long reaches' work
    if (round >= count(reaches)) return std::nullopt;
    sightings.clear();
    if (observer_ == Observer::kPosterior) return observe_posteriors(canvas, pattern_, shape, reaches[round]);
    if (observer_ == Observer::kPgh || observer_ == Observer::kNearestEdge) return lines(shape, reaches[round], box);
    return observe_profiles(canvas, pattern_, shape, reaches[round], observer_ == Observer::kStrongestEdge);
  }

  Canvas canvas;
  std::vector<Sighting> sightings;  // the last network's, in the canvas's frame
  std::vector<double> vote_masses;

 private:
  static void move(Sighting& sighting, const Affine& frame) {
    sighting.position = frame(sighting.position);
    sighting.covariance = frame.spread(sighting.covariance);
  }

  Observations as_observations() const {
    Observations observations;
    observations.reserve(sightings.size());
    for (const Sighting& s : sightings) observations.push_back({s.landmark, s.position, inverse(knob("COV", 1) * s.covariance), knob("CONF", 0.97) * s.share, 0, 0});
    return observations;
  }

  Observations coarse(const Box& box) {
    const Size size = model_.coarse.network.window;
    const Affine frame = frame_around(box, size);
    sightings = read_landmarks(model_.coarse.run(cell_features(canvas.window(frame, size)), variant_), size, count(pattern_.landmarks));
    for (Sighting& sighting : sightings) move(sighting, frame);
    first_sightings_ = sightings;
    return as_observations();
  }

  /// Adds another opinion of the same landmark, for less the more it disagrees.
  static void fuse(Sighting& into, const Sighting& other, double weight) {
    const Point gap = other.position - into.position;
    weight /= 1 + dot(gap, inverse(into.covariance + other.covariance) * gap) / knob("FUSE", 4);
    const Symmetric precision = weight * inverse(other.covariance);
    into.covariance = inverse(inverse(into.covariance) + precision);
    into.position += into.covariance * (precision * gap);
  }

  /// Looks again only while the last look moved the window.
  std::optional<Observations> fine(const Points& shape, int round) {
    const Size size = model_.fine.network.window;
    const Affine frame = frame_along(shape, pattern_.anchors);
    if (round > 0) {
      double moved = 0;
      const Affine change = frame.inverse() * last_frame_;
      for (const Point anchor : pattern_.anchors) moved += norm(change(anchor) - anchor) / count(shape);
      if (round >= knob("ROUNDS", 3) || moved < knob("MOVED", 0.02) * size.box().diagonal()) return std::nullopt;
    }
    last_frame_ = frame;
    const FeatureMap features = cell_features(canvas.window(frame, size));
    const std::vector<Sighting> earlier = sightings;
    if (observer_ != Observer::kVotes) sightings = read_landmarks(model_.fine.run(features, variant_), size, count(shape));
    if (observer_ != Observer::kNetwork) add_votes(features, frame.inverse()(shape));
    for (Sighting& sighting : sightings) move(sighting, frame);
    for (int k = 0; k < count(earlier); ++k) fuse(sightings[k], earlier[k], round == 0 ? knob("WCOARSE", 0.5) : knob("WPREV", 0.5));
    return as_observations();
  }

  void add_votes(const FeatureMap& features, const Points& in_window) {
    const std::vector<int> offsets = features.patch_offsets(kVoterSide, kVoterSpacing);
    const bool alone = observer_ == Observer::kVotes;
    sightings.resize(in_window.size());
    vote_masses.resize(in_window.size());
    for (int k = 0; k < count(in_window); ++k) {
      const Sighting vote = cast_votes(pattern_.voters[k], features, offsets, alone ? in_window[k] : sightings[k].position);
      vote_masses[k] = vote.share;
      if (alone) {
        sightings[k] = {k, vote.position, vote.covariance, 0.9, sightings[k].visible};
      } else {
        fuse(sightings[k], vote, knob("WVOTE", 0.5));
      }
    }
  }

  /// Segments are labelled once, at the size at which the histograms were learnt.
  Observations lines(const Points& shape, double reach, const std::optional<Box>& box) {
    if (!scene_) {
      unit_ = box.value_or(box_of(model_, options_.view, canvas.flip(shape))).diagonal() / kStandardDiagonal;
      scene_.emplace(pattern_.wire, (Affine::scaling(1 / unit_, 1 / unit_) * canvas.flip)(options_.segments),
                     observer_ == Observer::kPgh ? pgh::Choice::kRivals : pgh::Choice::kNearest);
    }
    Observations observations = scene_->observe(Affine::scaling(1 / unit_, 1 / unit_)(shape), reach);
    for (shape::Observation& seen : observations) {
      seen.position = unit_ * seen.position;
      seen.precision = (1 / square(unit_)) * seen.precision;
    }
    return observations;
  }

  const ModelData& model_;
  int variant_;
  const Pattern& pattern_;
  const AlignOptions& options_;
  std::optional<Observer> observer_;
  std::vector<Sighting> first_sightings_;
  Affine last_frame_;
  std::optional<pgh::Scene> scene_;
  double unit_ = 1;
};

void gather_clues(const Looker& looker, const shape::Searched& searched, Alignment& out) {
  const int landmarks = count(out.points);
  const double unit = square(out.box.diagonal() / kStandardDiagonal) + 1e-30;
  const auto log_spread = [&](Symmetric covariance) { return std::log(1 + trace(covariance) / unit) / 2; };
  std::vector<double> heard(landmarks), believed(landmarks);
  out.clues.assign(landmarks, {1});
  for (int i = 0; i < count(searched.observations); ++i) {
    const shape::Observation& seen = searched.observations[i];
    const int k = seen.along > 0.5 ? seen.toward : seen.landmark;
    out.clues[k][kSupport] = std::max(out.clues[k][kSupport], searched.shape.support[i]);
    believed[k] += seen.confidence * searched.shape.support[i];
    ++heard[k];
  }
  for (int k = 0; k < landmarks; ++k) {
    Clues& clues = out.clues[k];
    clues[kVisible] = looker.sightings.empty() ? believed[k] / std::max(heard[k], 1.0) : std::clamp(looker.sightings[k].visible, -6.0, 6.0);
    clues[kLogSpread] = log_spread(out.covariances[k]);
    clues[kLogSeenSpread] = looker.sightings.empty() ? 0 : log_spread(looker.sightings[k].covariance);
    clues[kVoteMass] = looker.vote_masses.empty() ? 0 : std::sqrt(looker.vote_masses[k]);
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
  return {inner.x - left * unit, inner.y - top * unit, std::max(inner.width + (left + right) * unit, 0.05 * unit + 1e-3),
          std::max(inner.height + (top + bottom) * unit, 0.05 * unit + 1e-3)};
}

Alignment align(const ModelData& model, const ImageView& image, const Box& box, const Points& start, const AlignOptions& options) {
  const Recipe recipe = recipe_for(options);
  const Pattern& pattern = model.pattern_of(options.view);
  Looker looker(model, image, options, recipe.observer);
  const Affine& flip = looker.canvas.flip;
  const std::optional<Box> canvas_box = start.empty() ? std::optional(bounds(flip(side_middles(box)))) : std::nullopt;
  const Points first = canvas_box ? map_between({0, 0, 1, 1}, *canvas_box)(pattern.in_box) : flip(start);
  const shape::Searched searched = shape::search(pattern.shape, first, recipe.regulariser,
                                                 [&](const Points& shape, int round) { return looker.look(shape, round, canvas_box); });
  Alignment out{options.view, options.method, flip(searched.shape.points), searched.shape.covariances, {}, {}, {}};
  for (Symmetric& covariance : out.covariances) covariance = flip.spread(covariance);
  out.box = box_of(model, out.view, out.points);
  gather_clues(looker, searched, out);
  // Calibrations belong to observers: a borrowed observer brings its own method's.
  static constexpr std::array<Method, 8> kOwners{Method::kRobust, Method::kRobust, Method::kRobust, Method::kBpsi,
                                                 Method::kPgh, Method::kGreyProfile, Method::kStrongestEdge, Method::kNearestEdge};
  if (options.observer) out.method = kOwners.at(static_cast<int>(*options.observer));
  return out;
}

}  // namespace carshape
