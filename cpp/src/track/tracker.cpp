#include "carshape/tracker.hpp"

#include <set>

#include "track/assignment.hpp"
#include "track/sweep.hpp"
#include "track/thumbnail.hpp"
#include "track/track.hpp"

namespace carshape {
namespace {

constexpr double kUsualInterval = 1.0 / 25, kLongestInterval = 2;  // seconds; after a longer one, a new scene starts
// As shares of the threshold, the scores that continue a track, that start one, and below which one is given up.
constexpr double kToContinue = 0.2, kToStart = 0.6, kToKeep = 0.4;
constexpr double kToReport = 0.9;
// The evidence that confirms a track. More is asked of one that may be a part of another, or that spans another.
constexpr double kEvidence = 2, kNestedEvidence = 8, kNested = 0.3;
constexpr double kFading = 0.7;  // of the proposer's logit, in a frame in which it does not look at the track
constexpr int kHitsToConfirm = 2, kHitsToGiveUp = 12;
constexpr double kCrowded = 0.15, kCovered = 0.4;  // the share of a box that lies in another

/// A grid of the frame's pixels that is as cheap to read whatever the frame's size.
ImageView sparse_view(ImageView frame) {
  const int across = std::max(1, frame.width / 64), down = std::max(1, frame.height / 32);
  frame.width /= across;
  frame.height /= down;
  frame.pixel_stride *= across;
  frame.row_stride *= down;
  return frame;
}

/// A caller who gives a box wants its landmarks, so it is of a kind that has none only if that is plain.
Candidate given(const Moment& now, const Box& box) {
  constexpr double kBoxOnlyOdds = 0.05;
  Verdict verdict = now.model.detector.inspect(now.frame, box);
  for (int k = 0; k < count(verdict.kinds); ++k) verdict.kinds[k] *= now.model.has_landmarks(k) ? 1 : kBoxOnlyOdds;
  const double logit = std::max(verdict.present, 0.0);
  return {{box, logit, {1, 1, logit}, std::move(verdict.views), std::move(verdict.kinds)}, now.frame};
}

}  // namespace

class Tracker::State {
 public:
  State(Model model, TrackerOptions options) : model_(std::move(model)), options_(std::move(options)) {
    if (!options_.camera) options_.camera = options_.detection.camera;
    options_.detection.camera = options_.camera;
    check(options_.detection, model_.data());
    require(options_.patience >= 0, "patience must not be negative");
  }

  std::vector<Fit> update(const ImageView& frame, std::optional<double> time) {
    const auto [now, new_scene] = advance(frame, time);
    const std::vector<Candidate> candidates = options_.detect ? search(now, new_scene) : std::vector<Candidate>();
    std::vector<Box> taken;
    std::array<std::vector<Track*>, 3> turns;  // in sight, lost and unconfirmed: none may take the object of one before
    for (Track& track : tracks_) turns[track.id < 0 ? 2 : std::min(track.misses(), 1)].push_back(&track);
    for (const std::vector<Track*>& turn : turns) continue_tracks(now, new_scene, turn, candidates, taken);
    drop_lost(frame);
    for (const Candidate& candidate : candidates) {
      if (sigmoid(candidate.logit) >= kToStart * threshold() && !is_among(taken, candidate.box) &&
          !is_part(candidate.box, candidate.kind()) && make_room())
        tracks_.emplace_back(candidate);
    }
    return report(now, new_scene);
  }

  std::vector<Fit> update(const ImageView& frame, const std::vector<Box>& boxes, const std::vector<std::int64_t>& ids,
                          std::optional<double> time) {
    check_given(frame, boxes, ids);
    const Moment now = advance(frame, time).first;
    std::vector<Candidate> candidates;
    candidates.reserve(boxes.size());
    for (const Box& box : boxes) candidates.push_back(given(now, box));
    std::vector<Track*> all(tracks_.size());
    std::ranges::transform(tracks_, all.begin(), [](Track& track) { return &track; });
    const std::vector<int> matches = ids.empty() ? assign(now, all, candidates, {}) : by_id(ids);
    std::vector<Fit> fits(boxes.size());
    std::vector<bool> matched(boxes.size());
    for (int t = 0; t < count(tracks_); ++t) {
      if (matches[t] < 0) {
        tracks_[t].miss();
        continue;
      }
      tracks_[t].hit(candidates[matches[t]]);
      fits[matches[t]] = confirmed_fit(now, tracks_[t]);
      matched[matches[t]] = true;
    }
    drop_lost(frame);
    for (int c = 0; c < count(candidates); ++c) {
      if (matched[c]) continue;
      Track track(candidates[c]);
      track.id = ids.empty() ? next_id_ : std::max<std::int64_t>(ids[c], -1);
      next_id_ = std::max(next_id_, track.id + 1);
      track.follow(now);
      fits[c] = track.fit(now);
      if (track.id >= 0 && make_room()) tracks_.push_back(std::move(track));
    }
    return fits;
  }

  Fit add(const ImageView& frame, const Box& box) {
    check_box(box, frame);
    resize(frame);
    const Moment now{model_.data(), frame, camera_ ? &*camera_ : nullptr, 0, time_.has_value()};
    const Candidate candidate = given(now, now.model.detector.inspect(frame, box).box);
    const auto affinity = [&](const Track& track) {
      return overlap(track.box(), candidate.box) > 0.4 ? track.affinity(now, candidate) : 0;
    };
    const auto best = std::ranges::max_element(tracks_, {}, affinity);
    if (best == tracks_.end() || affinity(*best) == 0) {
      require(make_room(), "the tracker is at its limit of 256 tracks");
      return confirmed_fit(now, tracks_.emplace_back(candidate));
    }
    if (best->misses() == 0 && best->id >= 0) return best->fit(now);
    best->hit(candidate);
    return confirmed_fit(now, *best);
  }

 private:
  double threshold() const { return options_.detection.threshold; }

  static void check_given(const ImageView& frame, const std::vector<Box>& boxes, const std::vector<std::int64_t>& ids) {
    require(count(boxes) <= kMaxTracks, "there are more boxes than the limit of 256 tracks");
    require(ids.empty() || ids.size() == boxes.size(), "ids must have one entry for each box");
    for (const Box& box : boxes) check_box(box, frame);
    std::set<std::int64_t> seen;
    for (const std::int64_t id : ids)
      require(id < 0 || (id < INT64_MAX / 2 && seen.insert(id).second), "ids must not repeat, and must be under 2^62");
  }

  void resize(const ImageView& frame) {
    if (frame.width == size_.width && frame.height == size_.height) return;
    // A camera of no stated size is the first frame's, and is scaled from there.
    if (options_.camera) camera_ = options_.camera->for_image(frame.width, frame.height);
    if (options_.camera && options_.camera->image_width == 0) options_.camera = camera_;
    for (Track& track : tracks_) track.rescale(map_between(size_.box(), extent(frame)));
    size_ = {frame.width, frame.height};
    sweep_ = Sweep(model_.data().detector, size_, options_.detection.min_size);
  }

  /// Moves every track on to the frame, and says whether that shows a new scene.
  std::pair<Moment, bool> advance(const ImageView& frame, std::optional<double> time) {
    check_image(frame);
    require(!time || (std::isfinite(*time) && *time >= time_.value_or(*time)),
            "time must be finite, and must not go back");
    resize(frame);
    const double seconds = time && time_ ? *time - *time_ : kUsualInterval;
    const Moment now{model_.data(), frame, camera_ ? &*camera_ : nullptr, std::min(seconds, kLongestInterval),
                     time.has_value()};
    time_ = time;
    const ImageView sparse = sparse_view(frame);
    const Thumbnail scene(sparse, extent(sparse));
    const bool first = !scene_.has_value();
    const bool cut =
        !first && (seconds > kLongestInterval || (scene.likeness(*scene_) < 0.5 && scene.likeness(scene) > 0.5));
    scene_ = scene;
    for (Track& track : tracks_) {
      track.predict(now);
      if (cut) track.doubt();
    }
    return {now, first || cut};
  }

  /// Whether a track is its own proposal, because the proposer saw it lately and has not looked there in this frame.
  bool stands_in(const Moment& now, const Track& track) const {
    return options_.detect && track.misses() == 0 && track.was_proposed(now) && !sweep_.covered(track.box()) &&
           share_inside(track.box(), extent(now.frame)) > 0;
  }

  std::vector<Candidate> search(const Moment& now, bool whole) {
    const Detector& detector = now.model.detector;
    std::vector<Proposal> proposals =
        whole ? detector.propose(now.frame, options_.detection.min_size, detector.weakest_proposal)
              : sweep_.next(detector, now.frame);
    for (const Track& track : tracks_) {
      if (!whole && stands_in(now, track)) proposals.push_back(track.probe(now, false, kFading));
    }
    std::vector<Candidate> candidates;
    for (Found& found : confirm(now.model, now.frame, proposals, {.threshold = kToContinue * threshold()}))
      candidates.emplace_back(std::move(found), now.frame);
    return candidates;
  }

  /// Each track's candidate, or -1. None is given one that is `taken`.
  std::vector<int> assign(const Moment& now, const std::vector<Track*>& tracks,
                          const std::vector<Candidate>& candidates, const std::vector<Box>& taken) const {
    std::vector<double> affinities;
    for (const Track* track : tracks) {
      for (const Candidate& candidate : candidates) {
        const double affinity = track->affinity(now, candidate);
        affinities.push_back(affinity > 0 && is_among(taken, candidate.box) ? 0 : affinity);
      }
    }
    return best_assignment(affinities, count(tracks), count(candidates));
  }

  void continue_tracks(const Moment& now, bool whole, const std::vector<Track*>& tracks,
                       const std::vector<Candidate>& candidates, std::vector<Box>& taken) const {
    const std::vector<int> matches = assign(now, tracks, candidates, taken);
    for (int t = 0; t < count(tracks); ++t) {
      if (matches[t] < 0) continue;
      tracks[t]->hit(candidates[matches[t]], covered_share(*tracks[t]));
      taken.push_back(candidates[matches[t]].box);
    }
    for (int t = 0; t < count(tracks); ++t) {
      if (matches[t] < 0) probe(now, whole, *tracks[t], taken);
    }
  }

  std::vector<int> by_id(const std::vector<std::int64_t>& ids) const {
    std::vector<int> matches;
    for (const Track& track : tracks_) {
      const auto found = std::ranges::find(ids, track.id);
      matches.push_back(track.id < 0 || found == ids.end() ? -1 : static_cast<int>(found - ids.begin()));
    }
    return matches;
  }

  bool is_among(const std::vector<Box>& boxes, const Box& box) const {
    return std::ranges::any_of(boxes, [&](const Box& other) { return model_.data().detector.same_object(box, other); });
  }

  /// Asks the verifier about a track that has no candidate. An object is harder to win back than to keep.
  void probe(const Moment& now, bool whole, Track& track, std::vector<Box>& taken) const {
    if (share_inside(track.box(), extent(now.frame)) == 0 || (!whole && stands_in(now, track))) return track.miss();
    const bool swept = options_.detect && (whole || sweep_.covered(track.box()));
    // The verifier alone, fed its own boxes, drifts onto anything, so it must be sure where the proposer saw nothing.
    const double least = (track.misses() > 0 || options_.detect ? 1 : kToContinue) * threshold();
    for (Found& found : confirm(now.model, now.frame, {track.probe(now, swept, options_.detect ? kFading : 0)},
                                {.threshold = least})) {
      const Candidate candidate(std::move(found), now.frame);
      if (is_among(taken, candidate.box) || track.affinity(now, candidate) == 0) continue;
      taken.push_back(candidate.box);
      return track.hit(candidate, covered_share(track));
    }
    track.miss();
  }

  /// By another in sight that stands lower in the image, and so nearer.
  double covered_share(const Track& track) const {
    const Box own = track.box();
    double share = 0;
    for (const Track& other : tracks_) {
      const Box box = other.box();
      if (other.id >= 0 && other.misses() == 0 && box.y + box.height > own.y + own.height)
        share = std::max(share, share_inside(own, box));
    }
    return share;
  }

  bool is_part(const Box& box, int kind) const {
    return std::ranges::any_of(tracks_, [&](const Track& track) { return track.has_part(box, kind); });
  }

  bool is_behind_another(const Track& track, double share = kCrowded) const {
    return std::ranges::any_of(tracks_, [&](const Track& other) {
      return other.misses() == 0 && share_inside(track.box(), other.box()) > share;
    });
  }

  void drop_lost(const ImageView& frame) {
    std::vector<Track> kept;
    std::vector<bool> lost;
    for (const Track& track : tracks_) {
      const bool faded = options_.detect && track.score() < kToKeep * threshold();
      const bool false_start =
          track.id < 0 && (track.misses() > 0 || track.hits() > kHitsToGiveUp || is_part(track.box(), track.kind()));
      const bool gone = track.misses() > 0 && (share_inside(track.box(), extent(frame)) < 0.5 ||
                                               track.misses() / (is_behind_another(track) ? 2 : 1) > options_.patience);
      lost.push_back(faded || false_start || gone);
    }
    for (int t = 0; t < count(tracks_); ++t) {
      if (!lost[t]) kept.push_back(std::move(tracks_[t]));
    }
    tracks_ = std::move(kept);
  }

  /// At the limit, the track that has been out of sight for longest gives way.
  bool make_room() {
    if (count(tracks_) < kMaxTracks) return true;
    const auto stalest = std::ranges::max_element(tracks_, {}, &Track::misses);
    if (stalest->misses() == 0) return false;
    tracks_.erase(stalest);
    return true;
  }

  Fit confirmed_fit(const Moment& now, Track& track) {
    if (track.id < 0) track.id = next_id_++;
    track.follow(now);
    return track.fit(now);
  }

  bool is_proven(const Track& track) const {
    const bool nested = std::ranges::any_of(tracks_, [&](const Track& other) {
      return other.id >= 0 &&
             std::max(share_inside(track.box(), other.box()), share_inside(other.box(), track.box())) > kNested;
    });
    return track.hits() >= kHitsToConfirm && track.evidence(threshold()) >= (nested ? kNestedEvidence : kEvidence);
  }

  /// A new scene has no past to confirm its objects, so they are reported at once.
  std::vector<Fit> report(const Moment& now, bool new_scene) {
    const std::vector<int>& kinds = options_.detection.kinds;
    std::vector<Fit> fits;
    for (Track& track : tracks_) {
      const bool confirmed = track.id >= 0 ? !options_.detect || track.score() >= kToReport * threshold()
                             : new_scene   ? track.score() >= threshold()
                                           : is_proven(track);
      if (!confirmed || (!kinds.empty() && std::ranges::count(kinds, track.kind()) == 0)) continue;
      if (track.misses() == 0) {
        fits.push_back(confirmed_fit(now, track));
      } else if (!is_behind_another(track, kCovered) &&
                 track.may_coast(extent(now.frame), (options_.patience + 0.5) * kUsualInterval)) {
        fits.push_back(track.fit(now));
      }
    }
    std::ranges::sort(fits, {}, &Fit::track_id);
    return fits;
  }

  Model model_;
  TrackerOptions options_;
  std::optional<Camera> camera_;  // for frames of the present size
  std::vector<Track> tracks_;
  Sweep sweep_;
  std::optional<Thumbnail> scene_;
  std::optional<double> time_;
  Size size_;
  std::int64_t next_id_ = 1;
};

Tracker::Tracker(Model model, const TrackerOptions& options)
    : state_(std::make_unique<State>(std::move(model), options)) {}
Tracker::Tracker(Tracker&& other) noexcept = default;
Tracker& Tracker::operator=(Tracker&& other) noexcept = default;
Tracker::~Tracker() = default;

std::vector<Fit> Tracker::update(const ImageView& frame, std::optional<double> time) {
  return state_->update(frame, time);
}
std::vector<Fit> Tracker::update(const ImageView& frame, const std::vector<Box>& boxes,
                                 const std::vector<std::int64_t>& ids, std::optional<double> time) {
  return state_->update(frame, boxes, ids, time);
}
Fit Tracker::add(const ImageView& frame, const Box& box) { return state_->add(frame, box); }

}  // namespace carshape
