#include "network/heads.hpp"

#include <array>

namespace carshape {
namespace {

using Fixed = Output<std::int16_t>;

constexpr int kFaintest = 5 << kValueBits;  // cells this far below the peak have under 1% of its vote
constexpr int kClusterReach = 2;

/// exp(-n / 256), by table: a call takes some hundreds of them.
float decay(int n) {
  static const auto table = [] {
    std::array<float, kFaintest + 1> values{};
    for (int i = 0; i <= kFaintest; ++i) values[i] = static_cast<float>(std::exp(-Fixed::real(static_cast<std::int16_t>(i))));
    return values;
  }();
  return table[n];
}

struct Peaks {
  std::vector<std::int16_t> heat, cell;
};

Peaks find_peaks(const Fixed& output, int landmarks) {
  const int padded = round_up(landmarks, kLanes);
  Peaks peaks{std::vector<std::int16_t>(padded, -32768), std::vector<std::int16_t>(padded)};
  for (int first = 0; first < padded; first += kLanes) {
    std::array<std::int16_t, kLanes> best{}, where{};
    best.fill(-32768);
    std::int16_t cell = 0;
    for (int y = 0; y < output.layout.rows; ++y) {
      for (int x = 0; x < output.layout.columns; ++x, ++cell) {
        const std::int16_t* heat = output.cell(x, y) + first;
#pragma GCC unroll 1
        for (int k = 0; k < kLanes; ++k) {
          const auto higher = static_cast<std::int16_t>(-static_cast<int>(heat[k] > best[k]));
          where[k] = static_cast<std::int16_t>((cell & higher) | (where[k] & ~higher));
          best[k] = std::max(best[k], heat[k]);
        }
      }
    }
    std::copy(best.begin(), best.end(), &peaks.heat[first]);
    std::copy(where.begin(), where.end(), &peaks.cell[first]);
  }
  return peaks;
}

Sighting read_cluster(const Fixed& output, const LandmarkHead& head, int landmark, int peak, int peak_cell) {
  const int columns = output.layout.columns, rows = output.layout.rows;
  const int peak_x = peak_cell % columns, peak_y = peak_cell / columns;
  double near = 0, visible = 0;
  Point sum, log_spread;
  Symmetric scatter;
  for (int y = std::max(0, peak_y - kClusterReach); y <= std::min(rows - 1, peak_y + kClusterReach); ++y) {
    for (int x = std::max(0, peak_x - kClusterReach); x <= std::min(columns - 1, peak_x + kClusterReach); ++x) {
      const std::int16_t* cell = output.cell(x, y);
      if (peak - cell[landmark] > kFaintest) continue;
      const double weight = decay(peak - cell[landmark]);
      const auto value = [&](LandmarkHead::Quantity quantity) { return Fixed::real(cell[head.channel(quantity, landmark)]); };
      const Point vote{x + value(LandmarkHead::kOffsetX), y + value(LandmarkHead::kOffsetY)};
      near += weight;
      sum += weight * vote;
      scatter = scatter + weight * outer(vote);
      log_spread += weight * Point{value(LandmarkHead::kLogSpreadX), value(LandmarkHead::kLogSpreadY)};
      visible += weight * value(LandmarkHead::kVisible);
    }
  }
  const Point mean = (1 / near) * sum;
  const auto variance = [&](double log) { return 2 * std::exp(2 * std::clamp(log / near, -4.0, 3.0)); };  // Laplace
  const Symmetric covariance =
      (1 / near) * scatter + -1 * outer(mean) + Symmetric{variance(log_spread.x), 0, variance(log_spread.y)};
  const Affine frame = head.window_from_cells();
  return {frame(mean), frame.spread(covariance), visible / near};
}

}  // namespace

std::vector<Sighting> read_landmarks(const Fixed& output, Size window, int landmarks) {
  const LandmarkHead head(window, output.layout);
  const Peaks peaks = find_peaks(output, landmarks);
  std::vector<Sighting> sightings(landmarks);
  for (int k = 0; k < landmarks; ++k) sightings[k] = read_cluster(output, head, k, peaks.heat[k], peaks.cell[k]);
  return sightings;
}

Box ObjectHead::box(const Fixed& output, int column, int row) const {
  const auto value = [&](Channel channel) { return std::clamp(kUnit * Fixed::real(output.cell(column, row)[channel]), -3.0, 1.0); };
  return box_around(anchor(column, row).centre() + Point{nominal.x * value(kOffsetX), nominal.y * value(kOffsetY)},
                    nominal.x * std::exp(value(kLogWidth)), nominal.y * std::exp(value(kLogHeight)));
}

}  // namespace carshape
