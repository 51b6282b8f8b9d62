#include "training/landmark_loss.hpp"

namespace carshape {
namespace {

constexpr double kHeatBlur = 0.38;  // cells
constexpr double kMeanWeight = 4, kHeatWeight = 0.5, kOffsetWeight = 0.8, kSpreadWeight = 0.3, kVisibleWeight = 1.6;
constexpr double kHiddenTrust = 0.6;  // the shape model places hidden points about as well, so they matter less here

void add(float& gradient, double value) { gradient += static_cast<float>(value); }

/// The slope of |residual|, rounded off near zero.
double slope(double residual, double rounding) { return std::clamp(residual / rounding, -1.0, 1.0); }

struct Share {
  Point cell;
  int place;
  double chance;
};

/// The cells that have a share in one channel's softmax.
std::vector<Share> shares_of(const Output& output, int channel, int peak) {
  std::vector<Share> shares;
  shares.reserve(32);
  double total = 0;
  for (int y = 0; y < output.layout.rows; ++y) {
    for (int x = 0, place = output.layout.place(0, y); x < output.layout.columns;
         ++x, place += output.layout.channels) {
      const int drop = output.values[place + channel] - peak;
      if (drop <= -(7 << kValueBits)) continue;
      shares.push_back({{1.0 * x, 1.0 * y}, place, std::exp(static_cast<float>(Output::real(drop)))});
      total += shares.back().chance;
    }
  }
  for (Share& share : shares) share.chance *= 1 / total;
  return shares;
}

/// The distance from the target to the mean of all cells' votes, which is near enough the error that a user sees.
void mean_vote_loss(const Output& output, const LandmarkHead& head, int landmark, const std::vector<Share>& shares,
                    Point target, double weight, float* gradient) {
  const int across = head.channel(LandmarkHead::kOffsetX, landmark),
            down = head.channel(LandmarkHead::kOffsetY, landmark);
  const auto vote = [&](const Share& share) {
    return share.cell +
           Point{Output::real(output.values[share.place + across]), Output::real(output.values[share.place + down])};
  };
  Point mean;
  for (const Share& share : shares) mean += share.chance * vote(share);
  const double miss = norm(mean - target);
  // Far misses are often the label's, and pull a little less.
  const Point pull = weight / (miss + 0.03) / std::sqrt(std::sqrt(1 + 2 * miss)) * (mean - target);
  for (const Share& share : shares) {
    add(gradient[share.place + across], share.chance * pull.x);
    add(gradient[share.place + down], share.chance * pull.y);
    add(gradient[share.place + landmark], share.chance * dot(pull, vote(share) - mean));
  }
}

}  // namespace

double landmark_loss(const Output& output, Size window, const Points& points, const std::vector<std::uint8_t>& labels,
                     float* gradient) {
  const LandmarkHead head(window, output.layout);
  const Affine cells_from_window = head.window_from_cells().inverse();
  const int columns = output.layout.columns, rows = output.layout.rows;
  const Peaks peaks(output, count(points));
  double loss = 0;
  for (int k = 0; k < count(points); ++k) {
    if (labels[k] == kUnlabelled) continue;
    const Point target = cells_from_window(points[k]);
    const double trust = labels[k] == kHidden ? kHiddenTrust : 1;
    const std::vector<Share> shares = shares_of(output, k, peaks[k].heat);
    for (const Share& share : shares) add(gradient[share.place + k], kHeatWeight * share.chance);
    mean_vote_loss(output, head, k, shares, target, trust * kMeanWeight, gradient);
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
      const auto value = [&](int channel) { return Output::real(output.cell(x, y)[channel]); };
      float* change = gradient + output.layout.place(x, y);
      add(change[k], -kHeatWeight * weight);
      for (int axis = 0; axis < 2; ++axis) {
        const int offset = head.channel(axis == 0 ? LandmarkHead::kOffsetX : LandmarkHead::kOffsetY, k);
        const int log_spread = head.channel(axis == 0 ? LandmarkHead::kLogSpreadX : LandmarkHead::kLogSpreadY, k);
        const double residual = value(offset) - (axis == 0 ? target.x - x : target.y - y);
        const double spread = std::exp(std::clamp(value(log_spread), -4.0, 3.0));
        // Halfway between the Laplace likelihood, which gives up on hard points, and plain L1, which obeys bad labels.
        add(change[offset],
            trust * kOffsetWeight * weight * slope(residual, 0.03) * std::sqrt(0.2 / std::max(spread, 0.05)));
        add(change[log_spread], kSpreadWeight * weight * std::max(-6.0, 1 - std::abs(residual) / spread));
        loss += weight * std::abs(residual);
      }
      const int visible = head.channel(LandmarkHead::kVisible, k);
      add(change[visible], kVisibleWeight * weight * (sigmoid(value(visible)) - (labels[k] == kShown ? 1 : 0)));
    });
  }
  return loss / count(points);
}

double absence_loss(const Output& output, Size window, int landmarks, float* gradient) {
  const LandmarkHead head(window, output.layout);
  const Peaks peaks(output, landmarks);
  for (int k = 0; k < landmarks; ++k) {
    const int visible = head.channel(LandmarkHead::kVisible, k);
    for (const Share& share : shares_of(output, k, peaks[k].heat))
      add(gradient[share.place + visible],
          kVisibleWeight * share.chance * sigmoid(Output::real(output.values[share.place + visible])));
  }
  return 0;
}

}  // namespace carshape
