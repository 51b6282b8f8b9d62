#include "align/observers/network.hpp"

#include "align/frames.hpp"
#include "align/observers/measurements.hpp"
#include "align/observers/votes.hpp"

namespace carshape {
namespace {

// What an earlier or weaker opinion counts for beside the newest. Opinions share their errors, so all are below 1.
constexpr double kCoarseWeight = 0.1, kEarlierFineWeight = 0.25, kFineWeight = 0.25, kVoteWeight = 0.3;
constexpr double kHiddenWeight = 0.2;                       // added where the newest is a guess too
constexpr double kSettled = 0.022, kSettledBehind = 0.012;  // of the window's diagonal
constexpr double kBehind = 0.2;  // an object with this share of its landmarks hidden is worth more care
constexpr int kLastFineRound = 2;

class NetworkObserver final : public LandmarkObserver {
 public:
  NetworkObserver(Search& search, bool close_network, bool votes)
      : search_(search),
        stage_(search.small ? search.model.small : search.model.fine),
        anchors_(anchors_in(stage_.network.window, search.model.fine.network.window, search.view_model())),
        close_network_(close_network),
        votes_(votes) {}

  /// The whole object is measured again only while that moves it, so most objects are measured once.
  std::optional<shape::Observations> observe(const Points& shape, int round) override {
    if (finished_) return std::nullopt;
    finished_ = round > kLastFineRound || settled(shape);
    if (finished_ && search_.small) return std::nullopt;
    finished_ ? measure_panels(shape) : measure_whole(shape);
    return landmark_observations(search_);
  }

 private:
  std::vector<Measurement> guesses(const Points& shape) const {
    const Symmetric covariance = isotropic(square(search_.start_error) / 2);
    std::vector<Measurement> guessed;
    guessed.reserve(search_.view_model().targets());
    for (const Point point : shape) guessed.push_back({point, covariance});
    for (const Edge pair : search_.view_model().midpoints)
      guessed.push_back({0.5 * (shape[pair.from] + shape[pair.to]), covariance});
    return guessed;
  }

  void measure_whole(const Points& shape) {
    const double weight = frame_ ? kEarlierFineWeight : kCoarseWeight;
    frame_ = frame_along(shape, anchors_);
    std::vector<Measurement>& seen = search_.measurements;
    const std::vector<Measurement> earlier = std::move(seen);
    seen = measure(search_, stage_, *frame_, earlier.empty() ? guesses(shape) : earlier);
    for (int k = 0; k < count(earlier); ++k)
      fuse(seen[k], earlier[k], weight + kHiddenWeight * sigmoid(-seen[k].visible));
  }

  /// Whether the last window was taken from about where this shape stands.
  bool settled(const Points& shape) const {
    if (!frame_) return false;
    const Affine change = frame_along(shape, anchors_).inverse() * *frame_;
    double shift = 0, hidden = 0;
    for (const Point anchor : anchors_) shift += norm(change(anchor) - anchor) / count(shape);
    for (int k = 0; k < count(shape); ++k) hidden += sigmoid(-search_.measurements[k].visible) / count(shape);
    return shift < (hidden > kBehind ? kSettledBehind : kSettled) * stage_.network.window.box().diagonal();
  }

  /// The landmarks that are worth a panel.
  std::vector<int> unsharp(int landmarks, const Affine& frame) const {
    const Affine window_from_canvas = frame.inverse();
    std::vector<int> chosen;
    for (int k = 0; k < landmarks; ++k) {
      const Measurement& seen = search_.measurements[k];
      const bool sharp = trace(window_from_canvas.spread(seen.covariance)) < search_.model.settings.sharp_variance;
      if (votes_ || !sharp || seen.visible <= 0) chosen.push_back(k);
    }
    return chosen;
  }

  /// Landmark k in the panel that starts at a column of the strip, in the panel's frame.
  Measurement measure_panel(const FeatureMap& strip, int column, int k) {
    const LandmarkModel& model = search_.model;
    Measurement seen{voter_centre(1, 1), isotropic(square(kPanel)), 0};
    if (close_network_) {
      const Output output = model.close.run(strip, model.first_close_variant(search_.variant()) + k, column);
      seen = read_landmark(output, {kPanel, kPanel}, 0, Peaks(output, 1)[0]);
    }
    if (votes_) {
      const Votes votes = cast_votes(model.voters[search_.variant()][k], &strip.values[strip.place(column, 0)], strip,
                                     voter_offsets_, seen.position);
      fuse(seen, votes.mode, close_network_ ? kVoteWeight * sigmoid(seen.visible) : 1);
      search_.vote_masses[k] = votes.mass;
    }
    return seen;
  }

  void measure_panels(const Points& shape) {
    const Affine frame = frame_along(shape, anchors_), &flip = search_.canvas.flip;
    const double zoom = search_.model.settings.panel_zoom;
    search_.vote_masses.assign(shape.size(), 0);
    search_.visible_close.resize(shape.size());
    for (int k = 0; k < count(shape); ++k) search_.visible_close[k] = search_.measurements[k].visible;
    const std::vector<int> chosen = unsharp(count(shape), frame);
    if (chosen.empty()) return;
    Points centres(chosen.size());
    for (int i = 0; i < count(chosen); ++i) centres[i] = flip(shape[chosen[i]]);
    const FeatureMap strip = panel_features(search_.reader, flip * panel_frame(frame, zoom, {}), centres, kPanel,
                                            search_.model.close.network.with_chroma);
    if (votes_) voter_offsets_ = strip.patch_offsets(kVoterSide, 1);
    for (int i = 0; i < count(chosen); ++i) {
      const int k = chosen[i];
      const Measurement seen =
          moved(measure_panel(strip, i * kPanel / kCellStep, k), panel_frame(frame, zoom, shape[k]));
      search_.visible_close[k] = seen.visible;
      // A panel that shows nothing points to its own centre, which is no news: it counts by its chance of showing.
      Measurement& fused = search_.measurements[k];
      fused.covariance = (1 / kFineWeight) * fused.covariance;
      fuse(fused, seen, sigmoid(seen.visible));
    }
  }

  Search& search_;
  const Stage& stage_;
  Points anchors_;
  bool close_network_, votes_, finished_ = false;
  std::optional<Affine> frame_;  // of the last window on the whole object
  std::vector<int> voter_offsets_;
};

}  // namespace

ObserverPointer observe_by_networks(Search& search) { return std::make_unique<NetworkObserver>(search, true, false); }
ObserverPointer observe_by_votes(Search& search) { return std::make_unique<NetworkObserver>(search, false, true); }
ObserverPointer observe_by_networks_and_votes(Search& search) {
  return std::make_unique<NetworkObserver>(search, true, true);
}

}  // namespace carshape
