#include "track/track.hpp"

namespace carshape {
double knob(const char* name, double fallback);
namespace {

constexpr double kSeenScore = 0.3, kSureScore = 0.8;
constexpr double kSameLook = 0.4;  // thumbnails' likeness
constexpr int kJudgeEvery = 3;     // frames

}  // namespace

Track::Track(const ModelData& model, const ImageView& frame, const Alignment& first, int track_id) : id(track_id), model_(&model) {
  restart(frame, first);
}

void Track::restart(const ImageView& frame, const Alignment& alignment) {
  last_ = alignment;
  last_.box = box_of(*model_, last_.view, last_.points);
  filter_.reset(last_.points, last_.covariances);
  std::tie(predicted_, predicted_filter_) = std::tie(last_, filter_);
  view_chances_.assign(model_->views.size(), 0);
  view_chances_[last_.view] = 1;
  missed_before_ = 0;
  remember(frame);
}

void Track::remember(const ImageView& frame) {
  score_ = score_of(*model_, last_);
  misses = 0;
  unconfirmed = false;
  recent_ = Thumbnail(frame, last_.box);
  // An occluder creeps into the recent look, so the last clear one is kept too.
  clarity_ -= 0.02;
  if (last_.object[kVisible] > clarity_ - 0.3) clearest_ = recent_;
  clarity_ = std::max(clarity_, last_.object[kVisible]);
}

double Track::likeness(const ImageView& frame, const Box& box) const {
  const Thumbnail now(frame, box);
  return std::max(now.likeness(recent_), now.likeness(clearest_));
}

std::optional<Alignment> Track::look(const ImageView& frame) {
  const AlignOptions options{.view = last_.view};
  Alignment seen = align(*model_, frame, {}, last_.points, options);
  if (score_of(*model_, seen) < kSureScore) {  // it may have jumped or turned: start again from its box
    const Verdict verdict = judge(*model_, frame, last_.box);
    Alignment again = verdict.present > 0 ? align_judged(*model_, frame, verdict.box, verdict, {}) : align(*model_, frame, last_.box, {}, options);
    if (score_of(*model_, again) > score_of(*model_, seen) + 0.1) seen = std::move(again);
  }
  const double swell = seen.box.diagonal() / last_.box.diagonal();
  if (score_of(*model_, seen) < (misses > 0 ? kSureScore : kSeenScore) || swell < 0.7 || swell > 1.4) return std::nullopt;
  if (likeness(frame, seen.box) < (unconfirmed ? 2 * kSameLook : kSameLook)) return std::nullopt;
  if (seen.view == last_.view && count(model_->views) > 1 && (age + id) % kJudgeEvery == 0) reconsider_view(frame, seen);
  return seen;
}

void Track::reconsider_view(const ImageView& frame, Alignment& seen) {
  const Verdict verdict = judge(*model_, frame, seen.box);
  for (int v = 0; v < count(view_chances_); ++v) view_chances_[v] += 0.6 * (verdict.views[v] - view_chances_[v]);
  const auto best = static_cast<int>(std::max_element(view_chances_.begin(), view_chances_.end()) - view_chances_.begin());
  if (view_chances_[best] < view_chances_[seen.view] + 0.15) return;
  Alignment turned = align(*model_, frame, verdict.box, {}, {.view = best});
  const double odds = view_chances_[best] / (view_chances_[seen.view] + 0.01);
  if (evidence(turned) + knob("TURN", 1) * std::log(odds) > evidence(seen)) seen = std::move(turned);
}

void Track::follow(const ImageView& frame) {
  ++age;
  last_.box = bounds(filter_.predict()(side_middles(last_.box)));
  last_.points = filter_.points();
  std::tie(predicted_, predicted_filter_) = std::tie(last_, filter_);
  const int missed = misses;
  std::optional<Alignment> seen = look(frame);
  if (!seen) return yield();
  surprise = norm(seen->box.centre() - last_.box.centre()) / last_.box.diagonal() + missed;
  if (seen->view == last_.view) {
    filter_.correct(seen->points, seen->covariances);
  } else {
    filter_.reset(seen->points, seen->covariances);
  }
  last_ = std::move(*seen);
  last_.points = filter_.points();
  last_.box = box_of(*model_, last_.view, last_.points);
  remember(frame);
  missed_before_ = missed;
}

void Track::yield() {
  std::tie(last_, filter_) = std::tie(predicted_, predicted_filter_);
  filter_.coast();
  missed_before_ = misses = std::max(misses, missed_before_) + 1;
  for (Symmetric& covariance : last_.covariances) covariance = covariance + isotropic(square(0.01 * last_.box.diagonal()) * misses);
  score_ = 0;
}

void Track::rescale(const Affine& new_from_old) {
  filter_.rescale(new_from_old);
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
