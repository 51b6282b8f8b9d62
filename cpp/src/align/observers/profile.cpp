#include "align/observers/profile.hpp"

#include "align/observers/narrowing.hpp"
#include "edges/scene.hpp"

namespace carshape {
namespace {

shape::Observations best_shifts(const Search& search, const Points& shape, double reach, bool steepest) {
  const pgh::Wire& wire = search.model.wires[search.variant()];
  const double scale = PointPairs(search.view_model().shape.mean, shape).similarity().scale();
  const int steps = static_cast<int>(reach / kProfileStep);
  std::vector<shape::Observation> observations;
  for (const pgh::Site& site : pgh::sites_of(wire, shape)) {
    const Point step = kProfileStep * scale * site.normal;
    const std::vector<float> slopes = slopes_across(search.canvas, site.point, step, kProfileLength + 2 * steps);
    const GreyProfile& model = search.model.profiles[search.variant()][site.number];
    const auto cost = [&](int shift) -> double {
      const std::span<const float> here = std::span(slopes).subspan(shift + steps);
      const double slope = std::abs(here[kProfileLength / 2 - 1] + here[kProfileLength / 2]);
      const double plain = 3 * square(shift * kProfileStep / reach) - std::log(1 + slope);  // near and steep is likely
      if (steepest) return plain;
      std::array<float, kProfileLength> difference = normalised_profile(here);
      for (int i = 0; i < kProfileLength; ++i) difference[i] -= model.mean[i];
      float distance = 0;
      for (int i = 0; i < kProfileLength; ++i) {
        for (int j = 0; j < kProfileLength; ++j)
          distance += difference[i] * model.precision[i * kProfileLength + j] * difference[j];
      }
      return plain + distance / 16;
    };
    int best = 0;
    double least = cost(0);
    for (int shift = -steps; shift <= steps; ++shift) {
      if (const double value = cost(shift); value < least) std::tie(least, best) = std::pair(value, shift);
    }
    observations.push_back(site.observation(site.point + best * step, site.normal, scale * pgh::edge_noise(reach),
                                            std::min(0.9F, wire.presence[site.edge])));
  }
  return observations;
}

}  // namespace

std::vector<float> slopes_across(const Canvas& canvas, Point point, Point step, int length) {
  constexpr int kBreadth = 6;  // parallel lines, averaged
  const Size size{length + 2, kBreadth};
  Grey strip = canvas.window(Affine::similarity(step).pinned(size.box().centre(), point), size);
  std::vector<float> slopes(length);
  for (int y = 0; y < kBreadth; ++y) {
    const std::uint8_t* row = strip.row(y);
    for (int x = 0; x < length; ++x) slopes[x] += static_cast<float>(row[x + 2] - row[x]) / kBreadth;
  }
  return slopes;
}

std::array<float, kProfileLength> normalised_profile(std::span<const float> slopes) {
  float total = 1e-3F;
  for (int i = 0; i < kProfileLength; ++i) total += std::abs(slopes[i]);
  std::array<float, kProfileLength> profile{};
  for (int i = 0; i < kProfileLength; ++i) profile[i] = std::abs(slopes[i]) / total;  // cars are both dark and light
  return profile;
}

ObserverPointer observe_profiles(Search& search) {
  return narrowing(search, kEdgeReaches,
                   [&](const Points& shape, double reach) { return best_shifts(search, shape, reach, false); });
}

ObserverPointer observe_steepest_slopes(Search& search) {
  return narrowing(search, kEdgeReaches,
                   [&](const Points& shape, double reach) { return best_shifts(search, shape, reach, true); });
}

}  // namespace carshape
