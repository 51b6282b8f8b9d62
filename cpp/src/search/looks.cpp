#include "search/looks.hpp"

namespace carshape {
namespace {

// What an earlier or weaker opinion counts for beside the newest. Opinions share their errors, so all are below 1.
constexpr double kCoarseWeight = 0.1, kEarlierFineWeight = 0.25, kFineWeight = 0.25, kVoteWeight = 0.3;
constexpr double kHiddenWeight = 0.2;                       // added where the newest is a guess too
constexpr double kSettled = 0.022, kSettledBehind = 0.012;  // of the fine window's diagonal
constexpr double kBehind = 0.2;  // an object with this share of its landmarks hidden is worth more care

Sighting moved(const Sighting& sighting, const Affine& frame) {
  return {frame(sighting.position), frame.spread(sighting.covariance), sighting.visible};
}

/// Flags the cells of a network's output that could hold one of the expected sightings. With none expected, all could.
std::vector<std::uint8_t> cells_near(const Stage& stage, const Affine& frame, const std::vector<Sighting>& expected) {
  constexpr double kLeastReach = 1.15;  // cells: a peak and its nearest neighbours
  const MapLayout& map = stage.plan.maps.back();
  const Affine to_cells = (frame * LandmarkHead(stage.network.window, map).window_from_cells()).inverse();
  std::vector<std::uint8_t> wanted(expected.empty() ? 0 : map.cells());
  for (const Sighting& sighting : expected) {
    const Sighting seen = moved(sighting, to_cells);
    const double reach = kLeastReach + std::sqrt(trace(seen.covariance));
    if (!is_finite(seen.position) || !(reach < map.columns + map.rows)) return {};
    const Point centre{std::clamp(seen.position.x, 0.0, map.columns - 1.0),
                       std::clamp(seen.position.y, 0.0, map.rows - 1.0)};
    for (int y = std::max(0, static_cast<int>(centre.y - reach)); y < map.rows && y <= centre.y + reach; ++y) {
      for (int x = std::max(0, static_cast<int>(centre.x - reach)); x < map.columns && x <= centre.x + reach; ++x)
        wanted[y * map.columns + x] |= square(x - centre.x) + square(y - centre.y) <= square(reach) ? 1 : 0;
    }
  }
  return wanted;
}

/// All that the looks will read, as a rule.
Box surroundings(const Points& shape) {
  const Box box = bounds(shape);
  return box_around(box.centre(), 1.7 * box.diagonal(), 1.7 * box.diagonal());
}

/// Adds another opinion of the same landmark.
void fuse(Sighting& into, const Sighting& other, double weight) {
  const Symmetric precision = weight * inverse(other.covariance);
  into.covariance = inverse(inverse(into.covariance) + precision);
  into.position += into.covariance * (precision * (other.position - into.position));
}

}  // namespace

Looks::Looks(const ModelData& model, const Canvas& canvas, int view, const Points& start, double slip)
    : model_(model),
      canvas_(canvas),
      variant_(model.views[view].pattern),
      pattern_(model.patterns[variant_]),
      reader_(canvas.image, surroundings(canvas.flip(start))),
      start_slip_(slip) {}

std::vector<Sighting> Looks::look_through(const Stage& stage, const Affine& frame,
                                          const std::vector<Sighting>& expected) const {
  const Size size = stage.network.window;
  const Output output = stage.run(window_features(reader_, canvas_.flip * frame, size, stage.network.tinted), variant_,
                                  0, cells_near(stage, frame, expected));
  const Peaks peaks(output, pattern_.targets());
  std::vector<Sighting> seen(pattern_.targets());
  for (int k = 0; k < count(seen); ++k) seen[k] = moved(read_landmark(output, size, k, peaks[k]), frame);
  return seen;
}

void Looks::coarse(const Box& box) {
  sightings = look_through(model_.coarse, frame_around(box, model_.coarse.network.window), {});
}

std::vector<Sighting> Looks::guesses(const Points& shape) const {
  std::vector<Sighting> guessed;
  guessed.reserve(pattern_.targets());
  for (const Point point : shape) guessed.push_back({point, isotropic(square(start_slip_) / 2)});
  for (const Edge pair : pattern_.middles)
    guessed.push_back({0.5 * (shape[pair.from] + shape[pair.to]), guessed[0].covariance});
  return guessed;
}

void Looks::fine(const Points& shape) {
  const double weight = fine_frame_ ? kEarlierFineWeight : kCoarseWeight;
  fine_frame_ = frame_along(shape, pattern_.anchors);
  const std::vector<Sighting> earlier = std::move(sightings);
  sightings = look_through(model_.fine, *fine_frame_, earlier.empty() ? guesses(shape) : earlier);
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
  std::vector<int> chosen;
  Points centres;
  visible_close.assign(shape.size(), 0);
  vote_masses.assign(shape.size(), 0);
  const Affine window_from_canvas = fine_frame.inverse();
  for (int k = 0; k < count(shape); ++k) {
    visible_close[k] = sightings[k].visible;
    const double variance = trace(window_from_canvas.spread(sightings[k].covariance));
    if (observer == Observer::kNetwork && variance < model_.sharp_variance && sightings[k].visible > 0) continue;
    chosen.push_back(k);
    centres.push_back(shape[k]);
  }
  if (chosen.empty()) return;
  const FeatureMap strip = panel_features(reader_, canvas_.flip * panel_frame(fine_frame, {}), canvas_.flip(centres),
                                          kPanel, model_.close.network.tinted);
  const std::vector<int> offsets = strip.patch_offsets(observer == Observer::kNetwork ? 0 : kVoterSide, 1);
  const int first_variant = model_.first_close_variant(variant_);
  for (int i = 0, column = 0; i < count(chosen); ++i, column += kPanel / kCellStep) {
    const int k = chosen[i];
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
