#include "search/looks.hpp"

namespace carshape {
namespace {

// What an earlier or weaker opinion counts for beside the newest. Opinions share their errors, so all are below 1.
constexpr double kCoarseWeight = 0.1, kEarlierFineWeight = 0.25, kFineWeight = 0.25, kVoteWeight = 0.3;
constexpr double kHiddenWeight = 0.5;                       // added where the newest is a guess too
constexpr double kSettled = 0.022, kSettledBehind = 0.012;  // of the fine window's diagonal
constexpr double kBehind = 0.2;  // an object with this share of its landmarks hidden is worth more care

Sighting moved(const Sighting& sighting, const Affine& frame) {
  return {frame(sighting.position), frame.spread(sighting.covariance), sighting.visible};
}

std::vector<Sighting> look_through(const Stage& stage, int variant, const Canvas& canvas, const Affine& frame,
                                   int landmarks) {
  const Size size = stage.network.window;
  const auto output =
      stage.run(window_features(canvas.image, canvas.flip * frame, size, stage.network.tinted), variant);
  const Peaks peaks(output, landmarks);
  std::vector<Sighting> sightings(landmarks);
  for (int k = 0; k < landmarks; ++k) sightings[k] = moved(read_landmark(output, size, k, peaks[k]), frame);
  return sightings;
}

/// Adds another opinion of the same landmark.
void fuse(Sighting& into, const Sighting& other, double weight) {
  const Symmetric precision = weight * inverse(other.covariance);
  into.covariance = inverse(inverse(into.covariance) + precision);
  into.position += into.covariance * (precision * (other.position - into.position));
}

}  // namespace

void Looks::coarse(const Box& box) {
  sightings = look_through(model_.coarse, variant_, canvas_, frame_around(box, model_.coarse.network.window),
                           pattern_.targets());
}

void Looks::fine(const Points& shape) {
  const double weight = fine_frame_ ? kEarlierFineWeight : kCoarseWeight;
  fine_frame_ = frame_along(shape, pattern_.anchors);
  const std::vector<Sighting> earlier =
      std::exchange(sightings, look_through(model_.fine, variant_, canvas_, *fine_frame_, pattern_.targets()));
  for (int k = 0; k < count(earlier); ++k)
    fuse(sightings[k], earlier[k], weight + kHiddenWeight * sigmoid(-sightings[k].visible));
}

bool Looks::settled(const Points& shape) const {
  if (!fine_frame_) return false;
  const Affine change = frame_along(shape, pattern_.anchors).inverse() * *fine_frame_;
  double moved = 0, hidden = 0;
  for (const Point anchor : pattern_.anchors) moved += norm(change(anchor) - anchor) / count(shape);
  for (int k = 0; k < count(shape); ++k) hidden += sigmoid(-sightings[k].visible) / count(shape);
  return moved < (hidden > kBehind ? kSettledBehind : kSettled) * model_.fine.network.window.box().diagonal();
}

void Looks::close(const Points& shape, Observer observer) {
  const Affine fine_frame = frame_along(shape, pattern_.anchors);
  const FeatureMap strip = panel_features(canvas_.image, canvas_.flip * panel_frame(fine_frame, {}),
                                          canvas_.flip(shape), kPanel, model_.close.network.tinted);
  const std::vector<int> offsets = strip.patch_offsets(observer == Observer::kNetwork ? 0 : kVoterSide, 1);
  const int first_variant = model_.first_close_variant(variant_);
  visible_close.assign(shape.size(), 0);
  vote_masses.assign(shape.size(), 0);
  for (int k = 0, column = 0; k < count(shape); ++k, column += kPanel / kCellStep) {
    Sighting seen{voter_centre(1, 1), isotropic(square(kPanel)), 0};
    if (observer != Observer::kVotes) {
      const Output output = model_.close.run(strip, first_variant + k, column);
      seen = read_landmark(output, {kPanel, kPanel}, 0, Peaks(output, 1)[0]);
    }
    if (observer != Observer::kNetwork) {
      const Votes votes =
          cast_votes(pattern_.voters[k], &strip.values[strip.place(column, 0)], strip, offsets, seen.position);
      fuse(seen, votes.mode, observer == Observer::kVotes ? 1 : kVoteWeight * sigmoid(seen.visible));
      vote_masses[k] = votes.mass;
    }
    visible_close[k] = seen.visible;
    // A panel that shows nothing points to its own centre, which is no news: it counts by its chance of showing.
    seen = moved(seen, panel_frame(fine_frame, shape[k]));
    sightings[k].covariance = (1 / kFineWeight) * sightings[k].covariance;
    fuse(sightings[k], seen, sigmoid(seen.visible));
  }
}

shape::Observation Looks::observation(int target) const {
  // The errors of points that show are partly the labels' own, which the shape cannot mend, so those are held firmly.
  // Guesses at hidden points err together, so they are held loosely.
  const Sighting& seen = sightings[target];
  const double visible = seen.visible + 0.3 * (target < count(visible_close) ? visible_close[target] : seen.visible);
  const double slack = 0.12 + model_.hidden_slack * sigmoid(-visible);
  return {target, seen.position, inverse(slack * seen.covariance), 0.99, 0, 0};
}

std::vector<shape::Observation> Looks::observations() const {
  std::vector<shape::Observation> observations(pattern_.landmarks.size());
  for (int k = 0; k < count(observations); ++k) observations[k] = observation(k);
  return observations;
}

void Looks::add_middles(std::vector<shape::Observation>& observations) const {
  for (int target = count(pattern_.landmarks); target < count(sightings); ++target) {
    const Edge pair = pattern_.middles[target - count(pattern_.landmarks)];
    shape::Observation& seen = observations.emplace_back(observation(target));
    std::tie(seen.landmark, seen.toward, seen.along) = std::tuple(pair.from, pair.to, 0.5);
  }
}

}  // namespace carshape
