#include "track/figure.hpp"

#include <utility>

namespace carshape {
namespace {

constexpr double kClear = 0.5;      // the share of landmarks that show in a fit that needs no second try
constexpr double kOnItsBox = 0.55;  // the overlap of the landmarks' box with the track's, below which they have strayed
constexpr double kLeastError = 0.03;                      // of a prediction, in diagonals
constexpr double kViewMemory = 0.4;                       // the share of a frame in the chances of the views
constexpr double kViewLead = 0.15;                        // by which another view's chance must lead for it to be tried
constexpr double kNeighbour = 50 * kDegree;               // two views whose fits' azimuths are nearer tell one story
constexpr double kNeighbourBonus = 4, kStrangerCost = 1;  // on the scale of a merit

bool is_on(const Alignment& alignment, const Box& box, const ImageView& frame) {
  const Box own = intersection(alignment.box, extent(frame));
  return overlap(own, intersection(box, extent(frame))) > kOnItsBox;
}

/// Whether two fits in different views agree on the azimuth, or else on where most of the shared landmarks are.
bool agree(const LandmarkModel& model, const Located& first, const Located& second) {
  if (first.solid && second.solid)
    return std::abs(wrapped((first.solid->pose.azimuth - second.solid->pose.azimuth) * kDegree)) < kNeighbour;
  const Alignment &a = first.alignment, &b = second.alignment;
  std::vector<double> gaps;
  for (int i = 0; i < count(a.points); ++i) {
    for (int j = 0; j < count(b.points); ++j) {
      if (model.name_of(a.view, i) == model.name_of(b.view, j)) gaps.push_back(norm(a.points[i] - b.points[j]));
    }
  }
  return count(gaps) >= 3 && median(gaps) < 0.06 * a.box.diagonal();
}

}  // namespace

Figure::Figure(const Moment& now, const Box& box, const std::vector<double>& view_chances)
    : located_(locate(now.model, now.frame, box, view_chances, {}, now.camera)), view_chances_(view_chances) {
  for (int v = 0; v < count(view_chances_); ++v)
    view_chances_[v] = (view_chances_[v] + (v == located_.alignment.view ? 1 : 0)) / 2;
  filter_.reset(located_.alignment.points, located_.alignment.covariances);
  update_body(now, view_chances);
}

void Figure::predict(const Moment& now, const Affine& motion) {
  motion_ = motion * motion_;
  body_.predict(now);
}

Alignment Figure::measure(const Moment& now, const Box& box, bool& from_box) const {
  const AlignOptions options{.view = located_.alignment.view};
  Alignment seen =
      refine(now.model.landmarks, now.frame, filter_.points(), options, error_ + kLeastError * box.diagonal());
  const bool on_box = is_on(seen, box, now.frame);
  if (on_box && seen.shown_share() > std::min(kClear, located_.alignment.shown_share() - 0.1)) return seen;
  Alignment again = align(now.model.landmarks, now.frame, box, options);
  from_box = !on_box || again.evidence() > seen.evidence() + 1;
  return from_box ? again : seen;
}

Located Figure::solve(const Moment& now, Alignment alignment, const Box& box, bool with_past) const {
  Evidence evidence = evidence_of(now.model.landmarks, alignment, box, now.frame);
  body_.inform(now, evidence);
  const Solid* solid = now.model.solid_of(kind(now.model));
  if (solid != nullptr && evidence.azimuth) {
    const SolidView& view = solid->views[alignment.view];
    if (!with_past || std::abs(wrapped(*evidence.azimuth - view.azimuth)) > 3 * view.spread) evidence.azimuth.reset();
  }
  return with_solid(now.model, std::move(alignment), std::move(evidence), now.camera);
}

std::vector<double> Figure::view_beliefs(const Moment& now) const {
  const std::optional<double> travel = body_.travel_azimuth(now);
  const Solid* solid = now.model.solid_of(kind(now.model));
  if (!travel || solid == nullptr) return view_chances_;
  std::vector<double> beliefs = view_chances_;
  for (int v = 0; v < count(beliefs); ++v)
    beliefs[v] = (beliefs[v] + 0.02) *
                 std::exp(-0.5 * square(wrapped(*travel - solid->views[v].azimuth) / (1.5 * solid->views[v].spread)));
  return views_of_kind(now.model.landmarks, std::move(beliefs), solid->kind);
}

void Figure::reconsider_view(const Moment& now, const Box& box, const std::vector<double>& beliefs, Located& seen) {
  const int view = seen.alignment.view, best = index_of_largest(beliefs);
  if (beliefs[best] < beliefs[view] + kViewLead) return;
  Located turned = solve(now, align(now.model.landmarks, now.frame, box, {.view = best}), box, false);
  const bool neighbours = agree(now.model.landmarks, seen, turned);
  const double odds = (beliefs[best] + 0.002) / (beliefs[view] + 0.002);
  if (merit_of(turned) + std::log(odds) + (neighbours ? kNeighbourBonus : -kStrangerCost) < merit_of(seen)) return;
  if (!neighbours && !body_.travel_azimuth(now)) body_.forget();
  seen = std::move(turned);
}

void Figure::update_body(const Moment& now, const std::vector<double>& beliefs) {
  const Solid* solid = now.model.solid_of(kind(now.model));
  rate_pose(now.model, beliefs, located_);
  if (solid != nullptr && located_.solid)
    body_.correct(*located_.solid, sigmoid(logit_of(solid->confidence, located_.features)));
}

void Figure::follow(const Moment& now, const Box& box, const std::vector<double>& view_chances) {
  const Affine motion = std::exchange(motion_, {});
  if (stillness_ && stillness_->holds(now.frame)) {
    frames_moving_ = 0;
    error_ = HUGE_VAL;
    if (located_.solid) body_.rest(*located_.solid);
    return;
  }
  stillness_.reset();
  const Point before = bounds(filter_.points()).centre();
  filter_.move(motion);
  for (int v = 0; v < count(view_chances_); ++v) view_chances_[v] += kViewMemory * (view_chances[v] - view_chances_[v]);
  const std::vector<double> beliefs = view_beliefs(now);
  bool from_box = false;
  Located seen = solve(now, measure(now, box, from_box), box, true);
  reconsider_view(now, box, beliefs, seen);

  Alignment& alignment = seen.alignment;
  if (from_box || alignment.view != located_.alignment.view) {
    filter_.reset(alignment.points, alignment.covariances);
    error_ = HUGE_VAL;
  } else {
    const Box predicted = bounds(filter_.points()), measured = bounds(alignment.points);
    error_ = norm(measured.centre() - predicted.centre()) + std::abs(measured.diagonal() - predicted.diagonal()) / 2;
    filter_.correct(alignment.points, alignment.covariances, norm(predicted.centre() - before));
  }
  alignment.points = filter_.points();
  located_ = std::move(seen);
  update_body(now, beliefs);
  // Watching for stillness has its cost, so an object that keeps moving is watched less often.
  ++frames_moving_;
  if (frames_moving_ % (frames_moving_ <= 8 ? 4 : 16) == 0 && share_inside(box, extent(now.frame)) > 0)
    stillness_.emplace(now.frame, box);
}

void Figure::rescale(const Affine& new_from_old) {
  motion_ = new_from_old * motion_;
  stillness_.reset();
}

Fit Figure::fit(const Moment& now, int misses) const {
  constexpr double kDrift = 0.01, kUnseen = 1e-3;  // of a point, in diagonals a frame; its confidence
  Fit fit = to_fit(now.model, located_, now.frame);
  fit.points = motion_(std::move(fit.points));
  for (int k = 0; misses > 0 && k < count(fit.points); ++k) {
    fit.covariance[k] = fit.covariance[k] + isotropic(square(kDrift * fit.box.diagonal()) * misses);
    fit.confidence[k] = std::min(fit.confidence[k], kUnseen);
    fit.inliers[k] = 0;
  }
  if (!fit.pose) return fit;
  fit.pose->projected = motion_(std::move(fit.pose->projected));
  fit.pose->projected_corners = motion_(std::move(fit.pose->projected_corners));
  body_.smooth(now, *fit.pose);
  return fit;
}

}  // namespace carshape
