// One object, followed from frame to frame as a box. If its kind has landmarks, its figure follows the box.
#pragma once

#include "track/appearance.hpp"
#include "track/figure.hpp"
#include "track/motion.hpp"

namespace carshape {

/// A detection in the present frame, or a caller's box.
struct Candidate : Detection {
  Candidate(Detection detection, const ImageView& frame) : Detection(std::move(detection)), appearance(frame, box) {}

  Appearance appearance;
};

class Track {
 public:
  explicit Track(const Candidate& first);

  void predict(const Moment& now);
  /// How well a candidate continues this track, or 0 if it cannot.
  double affinity(const Moment& now, const Candidate& candidate) const;
  /// Where the verifier is to look for it, if no candidate has turned up. `swept` says that the proposer saw nothing.
  /// Else its last logit stands, less `fading`.
  Proposal probe(const Moment& now, bool swept, double fading) const;
  /// Whether the proposer gave its last detection, or gave none only because it had not looked there.
  bool was_proposed(const Moment& now) const {
    return last_.features[kProposerLogit] > now.model.detector.weakest_proposal;
  }
  /// `covered` is the share of it that nearer objects hide.
  void hit(const Candidate& candidate, double covered = 0);
  void miss();
  /// Brings its landmarks and pose up to a hit.
  void follow(const Moment& now);
  void rescale(const Affine& new_from_old);
  /// After a cut, only an object that looks just the same continues it.
  void doubt() { doubted_ = true; }

  /// Whether its past is good enough to report it where it is predicted, it has not just left the frame, and it was
  /// seen within so many seconds.
  bool may_coast(const Box& frame, double seconds) const;
  Fit fit(const Moment& now) const;
  Box box() const { return motion_.box(); }
  /// Whether a box is a piece of this object: of its kind, inside it, and on the same ground.
  bool has_part(const Box& part, int part_kind) const;
  int kind() const { return index_of_largest(kinds_); }
  double score() const { return score_; }
  /// The sum of its detections' logits, each less that of `threshold`.
  double evidence(double threshold) const;
  int hits() const { return hits_; }
  int misses() const { return misses_; }

  std::int64_t id = -1;  // none until it is confirmed

 private:
  double change_to(const Candidate& candidate) const;
  bool looks_like(const Moment& now, const Candidate& candidate, double nearness) const;

  BoxMotion motion_;
  Candidate last_;
  Appearance uncovered_;  // as it was last seen in the clear
  std::optional<Figure> figure_;
  std::vector<double> kinds_;  // the sums of their chances over its life
  double score_, logits_, usual_change_, unseen_ = 0;
  int hits_ = 1, misses_ = 0;
  bool doubted_ = false;
};

}  // namespace carshape
