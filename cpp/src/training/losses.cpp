#include "training/losses.hpp"

namespace carshape {
namespace {

constexpr double kHeatBlur = 0.38;  // cells
constexpr double kOffsetWeight = 2, kSpreadWeight = 0.3, kVisibleWeight = 0.7;

void add(float& gradient, double value) { gradient += static_cast<float>(value); }

/// The slope of |residual|, rounded off near zero.
double slope(double residual, double rounding) { return std::clamp(residual / rounding, -1.0, 1.0); }

/// Calls visit(place, probability) for the cells that have a share in one channel's softmax.
template <class Visit>
void for_each_share(const Output<float>& output, int channel, const Visit& visit) {
  thread_local std::vector<std::pair<int, float>> shares;
  shares.clear();
  const MapLayout& map = output.layout;
  float peak = -1e30F, total = 0;
  for (int y = 0; y < map.rows; ++y) {
    for (int x = 0; x < map.columns; ++x) peak = std::max(peak, output.cell(x, y)[channel]);
  }
  for (int y = 0; y < map.rows; ++y) {
    for (int x = 0; x < map.columns; ++x) {
      const float drop = output.cell(x, y)[channel] - peak;
      if (drop > -9) total += shares.emplace_back(map.place(x, y), std::exp(drop)).second;
    }
  }
  for (const auto& [place, share] : shares) visit(place, share / total);
}

}  // namespace

double landmark_loss(const Output<float>& output, Size window, const Points& points,
                     const std::vector<std::uint8_t>& labels, float* gradient) {
  const LandmarkHead head(window, output.layout);
  const Affine cells_from_window = head.window_from_cells().inverse();
  const int columns = output.layout.columns, rows = output.layout.rows;
  double loss = 0;
  for (int k = 0; k < count(points); ++k) {
    if (labels[k] == kUnlabelled) continue;
    for_each_share(output, k, [&](int place, float share) { gradient[place + k] += share; });
    const Point target = cells_from_window(points[k]);
    const Point inside{std::clamp(target.x, 0.0, columns - 1.0), std::clamp(target.y, 0.0, rows - 1.0)};
    const int centre_x = static_cast<int>(std::lround(inside.x)), centre_y = static_cast<int>(std::lround(inside.y));
    const auto for_each_neighbour = [&](const auto& visit) {
      for (int y = std::max(0, centre_y - 1); y <= std::min(rows - 1, centre_y + 1); ++y) {
        for (int x = std::max(0, centre_x - 1); x <= std::min(columns - 1, centre_x + 1); ++x) {
          visit(x, y, std::exp(-(square(x - inside.x) + square(y - inside.y)) / (2 * square(kHeatBlur))));
        }
      }
    };
    double total = 0;
    for_each_neighbour([&](int, int, double weight) { total += weight; });
    for_each_neighbour([&](int x, int y, double weight) {
      weight /= total;
      const float* value = output.cell(x, y);
      float* change = gradient + output.layout.place(x, y);
      add(change[k], -weight);
      for (int axis = 0; axis < 2; ++axis) {
        const int offset = head.channel(axis == 0 ? LandmarkHead::kOffsetX : LandmarkHead::kOffsetY, k);
        const int log_spread = head.channel(axis == 0 ? LandmarkHead::kLogSpreadX : LandmarkHead::kLogSpreadY, k);
        const double residual = value[offset] - (axis == 0 ? target.x - x : target.y - y);
        const double spread = std::exp(std::clamp<double>(value[log_spread], -4, 3));
        // Halfway between the Laplace likelihood, which gives up on hard points, and plain L1, which obeys bad labels.
        add(change[offset], kOffsetWeight * weight * slope(residual, 0.03) * std::sqrt(0.2 / std::max(spread, 0.05)));
        add(change[log_spread], kSpreadWeight * weight * std::max(-6.0, 1 - std::abs(residual) / spread));
        loss += weight * std::abs(residual);
      }
      const int visible = head.channel(LandmarkHead::kVisible, k);
      add(change[visible], kVisibleWeight * weight * (sigmoid(value[visible]) - (labels[k] == kShown ? 1 : 0)));
    });
  }
  return loss / count(points);
}

double absence_loss(const Output<float>& output, Size window, int landmarks, float* gradient) {
  const LandmarkHead head(window, output.layout);
  for (int k = 0; k < landmarks; ++k) {
    const int visible = head.channel(LandmarkHead::kVisible, k);
    for_each_share(output, k, [&](int place, float share) {
      add(gradient[place + visible], kVisibleWeight * share * sigmoid(output.values[place + visible]));
    });
  }
  return 0;
}

double object_loss(const Output<float>& output, const ObjectHead& head, const ObjectTarget& target, int views,
                   float* gradient) {
  const float* value = output.cell(target.column, target.row);
  float* change = gradient + output.layout.place(target.column, target.row);
  const double miss = sigmoid(value[ObjectHead::kPresent]) - (target.present ? 1 : 0);
  add(change[ObjectHead::kPresent], miss);
  if (!target.present) return miss;
  const Point shift = target.box.centre() - head.anchor(target.column, target.row).centre();
  int channel = ObjectHead::kOffsetX;
  for (const double wanted :
       {shift.x / head.nominal.x, shift.y / head.nominal.y, std::log(target.box.width / head.nominal.x),
        std::log(target.box.height / head.nominal.y)}) {
    add(change[channel], 0.4 * slope(value[channel] - wanted / ObjectHead::kUnit, 0.1));
    ++channel;
  }
  if (target.view < 0) return -miss;
  const float* logits = value + ObjectHead::kFirstView;
  const float peak = *std::max_element(logits, logits + views);
  double total = 0;
  for (int v = 0; v < views; ++v) total += std::exp(logits[v] - peak);
  for (int v = 0; v < views; ++v) {
    constexpr double kDoubt = 0.03;  // views shade into each other, so no label is certain
    add(change[ObjectHead::kFirstView + v],
        std::exp(logits[v] - peak) / total - kDoubt / views - (v == target.view ? 1 - kDoubt : 0));
  }
  return 1 - miss - std::exp(logits[target.view] - peak) / total;
}

}  // namespace carshape
