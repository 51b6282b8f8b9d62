#include "track/track.hpp"

namespace carshape {
namespace {

// Shares of the landmarks that show. An object is harder to win back than to keep.
constexpr double kKept = 0.3, kRegained = 0.55, kClear = 0.6;
constexpr double kSameLook = 0.4;    // thumbnails' likeness
constexpr double kLeastSlip = 0.02;  // diagonals
constexpr int kJudgeEvery = 3;       // frames
constexpr double kSureOfView = 0.9;  // a view with a greater chance is judged half as often

/// Whether two fits in different views share some landmarks, and put most of those in the same places.
bool agree(const ModelData& model, const Alignment& a, const Alignment& b) {
  std::vector<double> gaps;
  for (int i = 0; i < count(a.points); ++i) {
    for (int j = 0; j < count(b.points); ++j) {
      if (model.name_of(a.view, i) == model.name_of(b.view, j)) gaps.push_back(norm(a.points[i] - b.points[j]));
    }
  }
  return count(gaps) >= 3 && median(gaps) < 0.06 * a.box.diagonal();
}

}  // namespace

double shown_share(const ModelData& model, const Alignment& alignment) {
  double total = 0;
  for (const Clues& clues : alignment.clues)
    total += chance(model.calibrations[static_cast<int>(alignment.method)].point, clues);
  return total / count(alignment.clues);
}

Track::Track(const ModelData& model, const ImageView& frame, const Alignment& first, int track_id)
    : id(track_id), model_(&model) {
  restart(frame, first);
}

void Track::restart(const ImageView& frame, const Alignment& alignment) {
  stillness_.reset();
  last_ = alignment;
  last_.box = box_of(*model_, last_.view, last_.points);
  filter_.reset(last_.points, last_.covariances);
  std::tie(predicted_, predicted_filter_) = std::tie(last_, filter_);
  view_chances_.assign(model_->views.size(), 0);
  view_chances_[last_.view] = 1;
  missed_before_ = 0;
  glimpse_ = Thumbnail(frame, last_.box);
  remember();
}

void Track::remember() {
  score_ = score_of(*model_, last_);
  misses = 0;
  unconfirmed = false;
  recent_ = glimpse_;
  // An occluder creeps into the recent look, so the last clear one is kept too.
  clarity_ -= 0.02;
  if (last_.object[kVisible] > clarity_ - 0.3) clearest_ = recent_;
  clarity_ = std::max(clarity_, last_.object[kVisible]);
}

double Track::likeness(const Thumbnail& now) const { return std::max(now.likeness(recent_), now.likeness(clearest_)); }

std::optional<Alignment> Track::look(const ImageView& frame) {
  // A prediction is as good as the last one was, once the object's speed is known.
  const double slip = frames_moving_ > 1 && misses == 0 ? (kLeastSlip + surprise) * last_.box.diagonal() : HUGE_VAL;
  Alignment seen = align(*model_, frame, {}, last_.points, {.view = last_.view}, slip);
  const bool doubtful = shown_share(*model_, seen) < kClear;
  if (doubtful) {  // it may have jumped: start again from its box
    Alignment again = align(*model_, frame, last_.box, {}, {.view = last_.view});
    if (evidence(again) > evidence(seen) + 1) seen = std::move(again);
  }
  const int period = view_chances_[seen.view] > kSureOfView ? 2 * kJudgeEvery : kJudgeEvery;
  if (count(model_->views) > 1 && (doubtful || (age + id) % period == 0)) reconsider_view(frame, seen, doubtful);
  const double swell = seen.box.diagonal() / last_.box.diagonal();
  if (shown_share(*model_, seen) < (misses > 0 ? kRegained : kKept) || swell < 0.7 || swell > 1.4) return std::nullopt;
  // The window that was predicted is compared too, since a change of view changes the box.
  glimpse_ = Thumbnail(frame, seen.box);
  const double wanted = unconfirmed ? 2 * kSameLook : kSameLook;
  if (likeness(glimpse_) < wanted && (seen.view == last_.view || likeness({frame, last_.box}) < wanted))
    return std::nullopt;
  return seen;
}

void Track::reconsider_view(const ImageView& frame, Alignment& seen, bool doubtful) {
  // The landmarks' box fits the present view, and would sway the judge, so it first finds the box for itself.
  const Box wide = box_around(last_.box.centre(), 1.1 * last_.box.width, 1.1 * last_.box.height);
  const Verdict verdict = judge(*model_, frame, judge(*model_, frame, wide).box);
  if (verdict.present < 0) return;
  for (int v = 0; v < count(view_chances_); ++v) view_chances_[v] += 0.6 * (verdict.views[v] - view_chances_[v]);
  const auto best =
      static_cast<int>(std::max_element(view_chances_.begin(), view_chances_.end()) - view_chances_.begin());
  if (!doubtful && view_chances_[best] < view_chances_[seen.view] + 0.15) return;
  Alignment turned = doubtful ? align_judged(*model_, frame, verdict.box, verdict, {})
                              : align(*model_, frame, verdict.box, {}, {.view = best});
  // A view that puts the shared landmarks where they are is a neighbour, and the judge's word is nearly enough.
  const double odds = (view_chances_[turned.view] + 0.01) / (view_chances_[seen.view] + 0.01);
  const double benefit = odds > 1 && agree(*model_, seen, turned) ? 5 : -1;
  if (evidence(turned) + benefit + std::log(odds) > evidence(seen)) seen = std::move(turned);
}

void Track::rest() {
  filter_.stop();
  frames_moving_ = 0;
  std::tie(predicted_, predicted_filter_) = std::tie(last_, filter_);
  unconfirmed = false;
  surprise = 0;
  missed_before_ = 0;
}

void Track::follow(const ImageView& frame) {
  ++age;
  if (stillness_ && stillness_->holds(frame)) return rest();
  stillness_.reset();
  last_.box = bounds(filter_.predict()(side_middles(last_.box)));
  last_.points = filter_.points();
  std::tie(predicted_, predicted_filter_) = std::tie(last_, filter_);
  const int missed = misses;
  std::optional<Alignment> seen = look(frame);
  if (!seen) return yield();
  const double growth = std::abs(seen->box.diagonal() - last_.box.diagonal());
  surprise = seen->view == last_.view
                 ? (norm(seen->box.centre() - last_.box.centre()) + growth / 2) / last_.box.diagonal()
                 : 0.02;
  if (seen->view == last_.view) {
    filter_.correct(seen->points, seen->covariances, std::min(1.0, square(square(shown_share(*model_, *seen) / 0.9))));
  } else {
    filter_.reset(seen->points, seen->covariances);
  }
  last_ = std::move(*seen);
  last_.points = filter_.points();
  last_.box = box_of(*model_, last_.view, last_.points);
  remember();
  missed_before_ = missed;
  // Watching for stillness has its cost, so an object that keeps moving is watched less often.
  ++frames_moving_;
  if (frames_moving_ % (frames_moving_ <= 8 ? 4 : 16) == 0) stillness_.emplace(frame, last_.box);
}

void Track::yield() {
  std::tie(last_, filter_) = std::tie(predicted_, predicted_filter_);
  filter_.coast();
  stillness_.reset();
  missed_before_ = misses = std::max(misses, missed_before_) + 1;
  for (Symmetric& covariance : last_.covariances)
    covariance = covariance + isotropic(square(0.01 * last_.box.diagonal()) * misses);
  score_ = 0;
}

void Track::rescale(const Affine& new_from_old) {
  filter_.rescale(new_from_old);
  stillness_.reset();
  last_.box = bounds(new_from_old(side_middles(last_.box)));
}

Fit Track::fit(const ImageView& frame) const {
  Alignment shown = last_;
  if (misses > 0) shown.clues.assign(shown.clues.size(), {1, -6, -6, 3, 3, 0, 0, -6, 3});
  Fit fit = to_fit(*model_, shown, frame);
  fit.score = score_;
  fit.track_id = id;
  return fit;
}

}  // namespace carshape
