#include "align/observers/measurements.hpp"

namespace carshape {
namespace {

/// Flags the cells of a network's output that could hold one of the expected measurements. With none expected, all
/// could.
std::vector<std::uint8_t> cells_near(const Stage& stage, const Affine& frame,
                                     const std::vector<Measurement>& expected) {
  constexpr double kLeastReach = 1.15;  // cells: a peak and its nearest neighbours
  const MapLayout& map = stage.schedule.maps.back();
  const Affine to_cells = (frame * LandmarkHead(stage.network.window, map).window_from_cells()).inverse();
  std::vector<std::uint8_t> wanted(expected.empty() ? 0 : map.cells());
  for (const Measurement& measurement : expected) {
    const Measurement seen = moved(measurement, to_cells);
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

shape::Observation observation(const Search& search, int target) {
  // The errors of points that show are partly the labels' own, which the shape cannot mend, so those are held firmly.
  // Guesses at hidden points err together, so they are held loosely.
  const Measurement& seen = search.measurements[target];
  const double close = target < count(search.visible_close) ? search.visible_close[target] : seen.visible;
  const double slack = 0.12 + search.model.settings.hidden_slack * sigmoid(-(seen.visible + 0.3 * close));
  return {target, seen.position, inverse(slack * seen.covariance), 0.99, 0, 0};
}

}  // namespace

void fuse(Measurement& into, const Measurement& other, double weight) {
  const Symmetric precision = weight * inverse(other.covariance);
  into.covariance = inverse(inverse(into.covariance) + precision);
  into.position += into.covariance * (precision * (other.position - into.position));
}

std::vector<Measurement> measure(const Search& search, const Stage& stage, const Affine& frame,
                                 const std::vector<Measurement>& expected) {
  const Size size = stage.network.window;
  const FeatureMap features =
      window_features(search.reader, search.canvas.flip * frame, size, stage.network.with_chroma);
  const Output output = stage.run(features, search.variant(), 0, cells_near(stage, frame, expected));
  std::vector<Measurement> seen(search.view_model().targets());
  const Peaks peaks(output, count(seen));
  for (int k = 0; k < count(seen); ++k) seen[k] = moved(read_landmark(output, size, k, peaks[k]), frame);
  return seen;
}

shape::Observations landmark_observations(const Search& search) {
  shape::Observations observations(search.view_model().landmarks.size());
  for (int k = 0; k < count(observations); ++k) observations[k] = observation(search, k);
  return observations;
}

void add_midpoints(const Search& search, shape::Observations& observations) {
  const ViewModel& own = search.view_model();
  for (int target = count(own.landmarks); target < count(search.measurements); ++target) {
    const Edge pair = own.midpoints[target - count(own.landmarks)];
    shape::Observation& seen = observations.emplace_back(observation(search, target));
    std::tie(seen.landmark, seen.toward, seen.along) = std::tuple(pair.from, pair.to, 0.5);
  }
}

}  // namespace carshape
