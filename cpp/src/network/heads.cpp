#include "network/heads.hpp"

#include <array>

namespace carshape {
namespace {

constexpr int kFaintest = 5 << kValueBits;  // cells this far below the peak have under 1% of its vote, and get none

/// exp(-n / 256), by table: a call takes some hundreds of them.
const std::array<float, kFaintest + 1>& decays() {
  static const auto table = [] {
    std::array<float, kFaintest + 1> values{};
    for (int i = 0; i < kFaintest; ++i) values[i] = static_cast<float>(std::exp(-Output::real(i)));
    return values;
  }();
  return table;
}

}  // namespace

Peaks::Peaks(const Output& output, int landmarks) : packed_(round_up(landmarks, kLanes)) {
  const MapLayout& map = output.layout;
  kernels().find_peaks(output.cell(0, 0), map.columns, map.rows, map.channels, map.place(0, 1) - map.place(0, 0),
                       landmarks, packed_.data());
}

Measurement read_landmark(const Output& output, Size window, int landmark, Peak peak) {
  const LandmarkHead head(window, output.layout);
  const auto& decay = decays();
  const auto column = [&](int step) { return std::clamp(peak.column + step, 0, output.layout.columns - 1); };
  const auto row = [&](int step) { return std::clamp(peak.row + step, 0, output.layout.rows - 1); };
  const auto drop = [&](int x, int y) { return std::min(peak.heat - output.cell(x, y)[landmark], kFaintest); };
  const auto reaches = [&](int x, int y) {
    return std::abs(x - peak.column) + std::abs(y - peak.row) == 2 && drop(x, y) < kFaintest;
  };
  const int reach = reaches(column(-2), row(0)) || reaches(column(2), row(0)) || reaches(column(0), row(-2)) ||
                            reaches(column(0), row(2))
                        ? 2
                        : 1;
  constexpr float kUnit = 1 << kValueBits;
  float total = 0, sum_x = 0, sum_y = 0, xx = 0, xy = 0, yy = 0, log_x = 0, log_y = 0, visible = 0;
  for (int y = row(-reach); y <= row(reach); ++y) {
    for (int x = column(-reach); x <= column(reach); ++x) {
      const auto value = [&](LandmarkHead::Quantity quantity) {
        return static_cast<float>(output.cell(x, y)[head.channel(quantity, landmark)]);
      };
      const float weight = decay[drop(x, y)];
      const float vote_x = static_cast<float>(x - peak.column) + value(LandmarkHead::kOffsetX) / kUnit;
      const float vote_y = static_cast<float>(y - peak.row) + value(LandmarkHead::kOffsetY) / kUnit;
      total += weight;
      sum_x += weight * vote_x;
      sum_y += weight * vote_y;
      xx += weight * vote_x * vote_x;
      xy += weight * vote_x * vote_y;
      yy += weight * vote_y * vote_y;
      log_x += weight * value(LandmarkHead::kLogSpreadX);
      log_y += weight * value(LandmarkHead::kLogSpreadY);
      visible += weight * value(LandmarkHead::kVisible);
    }
  }
  const double share = 1 / double{total};
  const Point mean = share * Point{sum_x, sum_y};
  const auto variance = [&](double log) {
    return 2 * std::exp(2 * std::clamp(log * share / kUnit, -4.0, 3.0));
  };  // Laplace
  const Symmetric covariance =
      share * Symmetric{xx, xy, yy} + -1 * outer(mean) + Symmetric{variance(log_x), 0, variance(log_y)};
  const Affine frame = head.window_from_cells();
  return {frame(mean + Point{1.0 * peak.column, 1.0 * peak.row}), frame.spread(covariance), visible * share / kUnit};
}

std::vector<double> chances(const std::int16_t* logits, int number) {
  std::vector<double> values(number);
  std::transform(logits, logits + number, values.begin(), Output::real);
  return softmax(std::move(values));
}

Box ObjectHead::box(const Output& output, int column, int row) const {
  const auto value = [&](Channel channel) {
    return std::clamp(kUnit * Output::real(output.cell(column, row)[channel]), -3.0, 3.0);
  };
  return box_around(anchor(column, row).centre() + Point{nominal.x * value(kOffsetX), nominal.y * value(kOffsetY)},
                    nominal.x * std::exp(value(kLogWidth)), nominal.y * std::exp(value(kLogHeight)));
}

}  // namespace carshape
