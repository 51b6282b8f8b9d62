#include "carshape/tracker.hpp"

#include "search/detect.hpp"
#include "track/track.hpp"

namespace carshape {
namespace {

// Each frame's share of the search for new objects, which keeps the slowest frame close to the usual one.
constexpr Size kLargestTile{320, 256};
constexpr int kPixelBudget = 100000, kVerdictBudget = 4, kAlignBudget = 1;
constexpr double kWeakestProposal = -2.5;                  // a logit
constexpr double kLeastShown = 0.5, kClearlyShown = 0.75;  // shares of an object's landmarks
constexpr double kCrowded = 0.15;                          // the share of a box that lies in another
constexpr int kMostTracks = 256;

/// A grid of the frame's pixels that is as cheap to read whatever the frame's size.
ImageView sparse_view(ImageView frame) {
  const int across = std::max(1, frame.width / 64), down = std::max(1, frame.height / 32);
  frame.width /= across;
  frame.height /= down;
  frame.pixel_stride *= across;
  frame.row_stride *= down;
  return frame;
}

}  // namespace

class Tracker::State {
 public:
  State(Model model, const TrackerOptions& options) : model_(std::move(model)), options_(options) {
    check(options.detection);
    require(options.patience >= 0, "patience must not be negative");
  }

  std::vector<Fit> update(const ImageView& frame) {
    const bool new_scene = enter(frame);
    for (Track& track : tracks_) track.follow(frame);
    settle_disputes();
    std::erase_if(tracks_, [&](const Track& track) {
      const double inside = share_inside(track.box(), extent(frame));
      const bool false_start = options_.detect && track.misses > 0 && track.age <= track.misses + 1;
      const int patience = is_crowded(track.box()) ? 2 : 1;  // it is known what hides this one
      return track.misses / patience > options_.patience || inside < (track.misses > 0 ? 0.6 : 0.3) || false_start;
    });
    if (options_.detect && new_scene) {
      for (const Detection& detection : detect(model_.data(), frame, options_.detection))
        adopt(frame, detection.alignment);
    } else if (options_.detect) {
      search_a_share(frame);
    }
    std::vector<Fit> fits;
    for (const Track& track : tracks_) {
      if (!track.unconfirmed) fits.push_back(track.fit(frame));
    }
    return fits;
  }

  Fit add(const ImageView& frame, const Box& box) {
    check_box(box, frame);
    resize(frame);
    const Alignment alignment = align_judged(model_.data(), frame, box, judge(model_.data(), frame, box), {});
    for (const Track& track : tracks_) {
      if (track.misses == 0 && overlap(track.box(), alignment.box) > 0.6) return track.fit(frame);
    }
    return start(frame, alignment).fit(frame);
  }

 private:
  void resize(const ImageView& frame) {
    if (frame.width == size_.width && frame.height == size_.height) return;
    for (Track& track : tracks_) track.rescale(map_between(size_.box(), extent(frame)));
    size_ = {frame.width, frame.height};
    tiles_ = pyramid(frame, options_.detection.min_size, kLargestTile);
    next_tile_ = 0;
    waiting_.clear();
  }

  /// Whether the frame shows a new scene.
  bool enter(const ImageView& frame) {
    check_image(frame);
    resize(frame);
    const ImageView sparse = sparse_view(frame);
    const Thumbnail now(sparse, extent(sparse));
    const bool first = !scene_.has_value(), cut = !first && now.likeness(*scene_) < 0.5 && now.likeness(now) > 0.5;
    scene_ = now;
    if (cut) {
      waiting_.clear();
      for (Track& track : tracks_) track.unconfirmed = true;
    }
    return first || cut;
  }

  /// Where two tracks meet, one that strays from its course has caught on the other's object.
  /// If both are on one object, the one that foresaw it worse yields.
  void settle_disputes() {
    const auto caught = [](const Track& track, const Track& other) {
      const double behind = share_inside(track.box(), other.box());
      if (behind < kCrowded || other.just_regained()) return false;
      // Parts of two objects can pass for one, so a track is not won back while it is still much behind another.
      if (track.just_regained() || track.surprise > other.surprise + 0.012) return true;
      return track.shown() < std::min(kClearlyShown, other.shown() - 0.15) && behind > 0.8;
    };
    for (Track& a : tracks_) {
      for (Track& b : tracks_) {
        if (a.id >= b.id || a.misses > 0 || b.misses > 0 || overlap(a.box(), b.box()) == 0) continue;
        if (caught(a, b) || caught(b, a)) {
          (caught(a, b) ? a : b).yield();
        } else if (overlap(a.box(), b.box()) > 0.65) {
          (a.surprise > b.surprise + 0.005 ? a : b).yield();
        }
      }
    }
  }

  bool is_followed(const Box& box) const {
    return std::any_of(tracks_.begin(), tracks_.end(),
                       [&](const Track& t) { return t.misses == 0 && same_object(t.box(), box); });
  }

  bool is_crowded(const Box& box) const {
    return std::any_of(tracks_.begin(), tracks_.end(),
                       [&](const Track& t) { return t.misses == 0 && share_inside(box, t.box()) > kCrowded; });
  }

  /// A lost track nearby that looks the same gets its object back; otherwise a new one starts.
  Track& start(const ImageView& frame, const Alignment& alignment) {
    const Box box = box_of(model_.data(), alignment.view, alignment.points);
    for (Track& track : tracks_) {
      if (track.misses == 0 || overlap(track.box(), box) < 0.2) continue;
      const bool expected = !track.unconfirmed && track.view() == alignment.view;
      if (!expected && track.likeness({frame, box}) < (track.unconfirmed ? 0.8 : 0.4)) continue;
      track.restart(frame, alignment);
      return track;
    }
    return tracks_.emplace_back(model_.data(), frame, alignment, next_id_++);
  }

  void adopt(const ImageView& frame, const Alignment& alignment) {
    const Box box = box_of(model_.data(), alignment.view, alignment.points);
    if (count(tracks_) >= kMostTracks || is_followed(alignment.box) || is_followed(box)) return;
    const auto awaited = [&](const Track& t) { return t.misses > 0 && !t.unconfirmed && overlap(t.box(), box) > 0.2; };
    if (is_crowded(box) && std::any_of(tracks_.begin(), tracks_.end(), awaited)) return;
    if (shown_share(model_.data(), alignment) > (is_crowded(box) ? kClearlyShown : kLeastShown))
      start(frame, alignment);
  }

  void search_a_share(const ImageView& frame) {
    for (int pixels = 0, done = 0; done < count(tiles_); ++done, next_tile_ = (next_tile_ + 1) % count(tiles_)) {
      pixels += static_cast<int>(area(tiles_[next_tile_].size.box()));
      if (pixels > kPixelBudget) break;
      scout(model_.data(), frame, tiles_[next_tile_], kWeakestProposal, waiting_);
    }
    std::erase_if(waiting_, [&](const Proposal& proposal) {
      return proposal.logit < kWeakestProposal || is_followed(proposal.box);
    });
    suppress(waiting_);
    int judged = 0;
    for (int aligned = 0; judged < std::min(kVerdictBudget, count(waiting_)) && aligned < kAlignBudget; ++judged) {
      const std::optional<Detection> detection = verify(model_.data(), frame, waiting_[judged]);
      aligned += detection ? 1 : 0;
      if (detection && detection->score >= options_.detection.threshold) adopt(frame, detection->alignment);
    }
    waiting_.erase(waiting_.begin(), waiting_.begin() + judged);
    for (Proposal& proposal : waiting_) proposal.logit -= 0.5;  // they go stale
  }

  Model model_;
  TrackerOptions options_;
  std::vector<Track> tracks_;
  std::vector<Tile> tiles_;
  std::vector<Proposal> waiting_;
  std::optional<Thumbnail> scene_;
  Size size_;
  int next_tile_ = 0, next_id_ = 1;
};

Tracker::Tracker(Model model, const TrackerOptions& options)
    : state_(std::make_unique<State>(std::move(model), options)) {}
Tracker::Tracker(Tracker&& other) noexcept = default;
Tracker& Tracker::operator=(Tracker&& other) noexcept = default;
Tracker::~Tracker() = default;

std::vector<Fit> Tracker::update(const ImageView& frame) { return state_->update(frame); }
Fit Tracker::add(const ImageView& frame, const Box& box) { return state_->add(frame, box); }

}  // namespace carshape
