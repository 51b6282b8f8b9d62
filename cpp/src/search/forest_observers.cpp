#include "forest/walk.hpp"
#include "search/observers.hpp"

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

StandardFrame::StandardFrame(const shape::Model& model, const Points& shape, double margin) {
  const Affine pose = PointPairs(model.mean, shape).similarity();
  const Box region = bounds(pose.inverse()(shape));
  const auto side = [&](double length) { return static_cast<int>(std::min(1000.0, length) + 2 * margin); };
  size = {side(region.width), side(region.height)};
  canvas_from_window = pose * Affine{}.pinned(size.box().centre(), region.centre());
}

std::vector<shape::Observation> observe_posteriors(const Canvas& canvas, const Pattern& pattern, const Points& shape,
                                                   double reach) {
  constexpr double kHalf = hog::kPatchSide / 2.0;
  constexpr int kPatchBlocks = 13;  // a descriptor's last block is this many from its first, inclusive
  const StandardFrame frame(pattern.shape, shape, reach + kHalf + 4);
  const FeatureMap features = block_features(canvas.window(frame.canvas_from_window, frame.size));
  const std::vector<int> offsets = features.patch_offsets(4, 4);
  const Points in_window = frame.canvas_from_window.inverse()(shape);
  const int stride = reach > 20 ? 2 : 1, steps = static_cast<int>(reach / (kBlockStep * stride)), side = 2 * steps + 1;
  std::vector<shape::Observation> observations;
  for (int k = 0; k < count(shape); ++k) {
    const auto first = [&](double coordinate, int blocks) {
      return static_cast<int>(std::max(0.0, std::min(std::round((coordinate - kHalf) / kBlockStep) - steps * stride,
                                                     1.0 * blocks - kPatchBlocks - 2 * steps * stride)));
    };
    const int left = first(in_window[k].x, features.columns), top = first(in_window[k].y, features.rows);
    std::vector<int> places(static_cast<std::size_t>(side) * side);
    for (int i = 0; i < count(places); ++i)
      places[i] = features.place(left + i % side * stride, top + i / side * stride);
    const std::vector<float> posteriors = forest::predict(pattern.classifier, features.values.data(), places, offsets);
    double best = -1;
    Point peak;
    for (int y = 1; y + 1 < side; ++y) {  // the best 3 x 3 neighbourhood, and its centroid
      for (int x = 1; x + 1 < side; ++x) {
        double sum = 1e-9;
        Point moment;
        for (const int dy : {-1, 0, 1}) {
          for (const int dx : {-1, 0, 1}) {
            const double weight = square(posteriors[((y + dy) * side + x + dx) * pattern.classifier.outputs + k + 1]);
            sum += weight;
            moment += weight * Point{1.0 * dx, 1.0 * dy};
          }
        }
        if (sum > best) std::tie(best, peak) = std::pair(sum, Point{1.0 * x, 1.0 * y} + (1 / sum) * moment);
      }
    }
    const Point found = kBlockStep * (Point{1.0 * left, 1.0 * top} + stride * peak) + Point{kHalf, kHalf};
    observations.push_back({k, frame.canvas_from_window(found),
                            isotropic(1 / square(3 * frame.canvas_from_window.scale())),
                            std::min(0.95, 3 * std::sqrt(best / 9)), 0, 0});
  }
  return observations;
}

hog::Blocks posterior_map(const forest::Forest& classifier, const Grey& image) {
  require(classifier.features == hog::kDescriptorLength, "the forest must have been grown on hog.descriptors");
  require(area(image.size.box()) <= 1e8, "image is larger than the limit of 100 megapixels");
  const FeatureMap features = block_features(image);
  hog::Blocks map{std::max(0, features.rows - 12), std::max(0, features.columns - 12), classifier.outputs, {}};
  std::vector<int> places(static_cast<std::size_t>(map.rows) * map.columns);
  for (int i = 0; i < count(places); ++i) places[i] = features.place(i % map.columns, i / map.columns);
  map.values = forest::predict(classifier, features.values.data(), places, features.patch_offsets(4, 4));
  return map;
}

}  // namespace carshape
