#include "track/track.hpp"

namespace carshape {
namespace {

// A candidate must overlap the prediction this much, or else be within its uncertainty and within reach.
constexpr double kOverlap = 0.3, kWeakOverlap = 0.45, kWeakScore = 0.35;
constexpr double kFall = 0.2, kFallenOverlap = 0.6;  // one that is far weaker than the track must fit it well
constexpr double kGate = 14, kReach = 1.1;           // a squared Mahalanobis distance; diagonals
// How much its look may change, in grey levels: a floor, a multiple of its usual change, and more for each second
// unseen and for a box that misses the prediction.
constexpr double kLeastChange = 7, kUsualChanges = 2.5, kChangeASecond = 25, kChangeOffBox = 40;
constexpr double kMostChangeUnseen = 45;
constexpr double kFirstChange = 8, kMemory = 0.35;
constexpr double kClear = 0.1, kShrunk = 0.97, kMostlyCovered = 0.6, kCoveredDoubt = 15;
constexpr int kHitsToCoast = 6;
constexpr double kScoreToCoast = 0.8;

}  // namespace

Track::Track(const Candidate& first)
    : motion_(first.box),
      last_(first),
      uncovered_(first.appearance),
      kinds_(first.kinds),
      score_(sigmoid(first.logit)),
      logits_(first.logit),
      usual_change_(kFirstChange) {}

void Track::predict(const Moment& now) {
  const Box before = box();
  motion_.predict(now.seconds);
  unseen_ += now.seconds;
  if (!figure_) return;
  // A box that the frame cuts short grows and shrinks as its object does not, so the side that changes less counts.
  const Box after = box();
  const double across = after.width / before.width, down = after.height / before.height;
  const double growth = std::abs(across - 1) < std::abs(down - 1) ? across : down;
  figure_->predict(now, Affine::scaling(growth, growth).pinned(before.centre(), after.centre()));
}

double Track::change_to(const Candidate& candidate) const {
  return std::min(last_.appearance.distance(candidate.appearance), uncovered_.distance(candidate.appearance));
}

bool Track::has_part(const Box& part, int part_kind) const {
  constexpr double kInside = 0.8, kPartial = 0.6, kSameGround = 0.15;  // of the part; of the whole; of its height
  const auto foot = [](const Box& own) { return own.y + own.height; };
  const auto holds = [&](const Box& whole) {
    return area(part) < kPartial * area(whole) && share_inside(part, whole) > kInside &&
           std::abs(foot(whole) - foot(part)) < kSameGround * whole.height;
  };
  return id >= 0 && misses_ == 0 && part_kind == kind() && (holds(box()) || (figure_ && holds(figure_->box())));
}

bool Track::looks_like(const Moment& now, const Candidate& candidate, double nearness) const {
  const double allowed =
      kLeastChange + kUsualChanges * usual_change_ +
      (doubted_ ? 0 : kChangeASecond * std::min(1.0, unseen_ - now.seconds) + kChangeOffBox * (1 - nearness));
  return change_to(candidate) < (misses_ > 0 ? std::min(allowed, kMostChangeUnseen) : allowed);
}

double Track::affinity(const Moment& now, const Candidate& candidate) const {
  const Box predicted = box();
  if (norm(predicted.centre() - candidate.box.centre()) > kReach * predicted.diagonal()) return 0;
  const double nearness = overlap(predicted, candidate.box), score = sigmoid(candidate.logit);
  const double surprise = motion_.surprise(candidate.box);
  const double growth = area(candidate.box) / area(predicted);
  const bool near = score < score_ - kFall ? nearness > kFallenOverlap
                    : score < kWeakScore || doubted_
                        ? nearness > kWeakOverlap
                        : nearness > kOverlap || (surprise < kGate && growth > 0.45 && growth < 2.2);
  if (!near || !looks_like(now, candidate, std::max(nearness, 0.5))) return 0;
  const double likeness = 1 / (1 + change_to(candidate) / 20);
  // Of two tracks that fit alike, one that is confirmed, strong and in sight comes first.
  return nearness + 0.6 * likeness + 0.6 * score + (id >= 0 ? 0.2 + 0.4 * score_ : 0) + (misses_ == 0 ? 0.1 : 0);
}

Proposal Track::probe(const Moment& now, bool swept, double fading) const {
  const Detector& detector = now.model.detector;
  const Verdict verdict = detector.inspect(now.frame, box());
  return {
      verdict.box,
      swept ? detector.weakest_proposal : std::max(detector.weakest_proposal, last_.features[kProposerLogit] - fading),
      verdict.kinds};
}

void Track::hit(const Candidate& candidate, double covered) {
  // A box that shrinks as its object is covered says little of how that moves.
  const bool shrinks = covered > kMostlyCovered || (covered > kClear && area(candidate.box) < kShrunk * area(box()));
  motion_.correct(candidate.box, shrinks ? 1 + kCoveredDoubt * covered : 1);
  if (misses_ == 0) usual_change_ += kMemory * (change_to(candidate) - usual_change_);
  logits_ += candidate.logit;
  const double score = sigmoid(candidate.logit);
  score_ += std::max(kMemory, 1.0 / ++hits_) * (score - score_);
  for (int k = 0; k < count(kinds_); ++k) kinds_[k] += score * candidate.kinds[k];
  last_ = candidate;
  if (covered < kClear) uncovered_ = candidate.appearance;
  misses_ = 0;
  unseen_ = 0;
  doubted_ = false;
}

double Track::evidence(double threshold) const {
  const double least = std::clamp(threshold, 1e-3, 1 - 1e-3);
  return logits_ - hits_ * std::log(least / (1 - least));
}

void Track::miss() {
  ++misses_;
  motion_.coast();
}

void Track::follow(const Moment& now) {
  if (figure_ && figure_->kind(now.model) != kind()) figure_.reset();
  if (!now.model.has_landmarks(kind())) return;
  const std::vector<double> views = views_of_kind(now.model.landmarks, last_.views, kind());
  if (figure_) return figure_->follow(now, last_.box, views);
  figure_.emplace(now, last_.box, views);
}

void Track::rescale(const Affine& new_from_old) {
  motion_.rescale(new_from_old);
  last_.box = mapped(new_from_old, last_.box);
  if (figure_) figure_->rescale(new_from_old);
}

bool Track::may_coast(const Box& frame, double seconds) const {
  constexpr double kEdge = 1.1;  // a box that would cross the frame's edge if it were this much larger is at it
  const bool at_edge = share_inside(scaled(last_.box, kEdge), frame) < 0.99 || share_inside(box(), frame) < 0.99;
  return hits_ >= kHitsToCoast && score_ > kScoreToCoast && !doubted_ && !at_edge && unseen_ <= seconds;
}

Fit Track::fit(const Moment& now) const {
  Fit fit = figure_ ? figure_->fit(now, misses_) : box_fit(now.model, kind(), {}, 0);
  fit.box = box();
  fit.score = misses_ > 0 ? 0 : score_;
  fit.track_id = id;
  return fit;
}

}  // namespace carshape
