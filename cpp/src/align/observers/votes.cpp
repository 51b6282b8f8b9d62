#include "align/observers/votes.hpp"

#include "forest/walk.hpp"

namespace carshape {

Votes cast_votes(const forest::Forest& voter, const std::uint8_t* panel, const FeatureMap& strip,
                 const std::vector<int>& offsets, Point near) {
  constexpr int kCells = kVoterPlaces * kVoterPlaces;
  std::array<std::array<const std::uint8_t*, kMostVoterTrees>, kCells> leaves;
  for (int i = 0; i < kCells; ++i) {
    const std::uint8_t* corner = panel + strip.place(i % kVoterPlaces, i / kVoterPlaces);
    forest::walk(voter, [corner, table = offsets.data()](std::size_t f) { return corner[table[f]]; }, leaves[i].data());
  }
  std::array<std::array<float, kCells * kMostVoterTrees + 4>, 3> votes;  // x, y and weight
  auto& [xs, ys, weights] = votes;
  int total = 0;
  for (int tree = 0; tree < voter.trees; ++tree) {
    for (int i = 0; i < kCells; ++i, ++total) {
      constexpr auto kScale = static_cast<float>(2 * kVoterReach / 255);
      const int down = i / kVoterPlaces;
      xs[total] = kScale * (static_cast<float>(leaves[i][tree][0]) - 127.5F) +
                  static_cast<float>(kCellStep * (i % kVoterPlaces));
      ys[total] = kScale * (static_cast<float>(leaves[i][tree][1]) - 127.5F) + static_cast<float>(kCellStep * down);
      weights[total] = static_cast<float>(leaves[i][tree][2]) / 255;
    }
  }
  for (; total % 4 != 0; ++total) xs[total] = ys[total] = weights[total] = 0;
  const Point origin = voter_centre(0, 0);
  Point mode = near - origin;
  double mass = 0;
  for (const float width : {25.0F, 9.0F}) {  // mean shift, with a kernel that narrows
    std::array<float, 4> sum_x{}, sum_y{}, sum{};
    const auto x = static_cast<float>(mode.x), y = static_cast<float>(mode.y);
    for (int first = 0; first < total; first += 4) {
#pragma GCC unroll 1
      for (int lane = 0; lane < 4; ++lane) {
        const int i = first + lane;
        const float nearness = width / (width + (xs[i] - x) * (xs[i] - x) + (ys[i] - y) * (ys[i] - y));
        const float weight = weights[i] * nearness * nearness + 1e-9F;
        sum_x[lane] += weight * xs[i];
        sum_y[lane] += weight * ys[i];
        sum[lane] += weight;
      }
    }
    const auto add_up = [](const std::array<float, 4>& v) { return double{v[0] + v[1] + v[2] + v[3]}; };
    mode = (1 / add_up(sum)) * Point{add_up(sum_x), add_up(sum_y)};
    mass = add_up(sum) / total;
  }
  return {{origin + mode, isotropic(0.5 / (mass + 0.003)), 0}, mass};
}

}  // namespace carshape
