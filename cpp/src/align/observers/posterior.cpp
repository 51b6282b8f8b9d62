#include "align/observers/posterior.hpp"

#include "align/observers/narrowing.hpp"

namespace carshape {
namespace {

shape::Observations peaks_within(const Search& search, const Points& shape, double reach) {
  const forest::Forest& classifier = search.model.classifiers[search.variant()];
  constexpr double kHalf = hog::kPatchSide / 2.0;
  constexpr int kPatchBlocks = 13;  // a descriptor's last block is this many from its first, inclusive
  const StandardFrame frame(search.view_model().shape, shape, reach + kHalf + 4);
  const FeatureMap features = block_features(search.canvas.window(frame.canvas_from_window, frame.size));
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
    const std::vector<float> posteriors = forest::predict(classifier, features.values.data(), places, offsets);
    double best = -1;
    Point peak;
    for (int y = 1; y + 1 < side; ++y) {  // the best 3 x 3 neighbourhood, and its centroid
      for (int x = 1; x + 1 < side; ++x) {
        double sum = 1e-9;
        Point moment;
        for (const int dy : {-1, 0, 1}) {
          for (const int dx : {-1, 0, 1}) {
            const double weight = square(posteriors[((y + dy) * side + x + dx) * classifier.outputs + k + 1]);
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

}  // namespace

StandardFrame::StandardFrame(const shape::Model& model, const Points& shape, double margin) {
  const Affine pose = PointPairs(model.mean, shape).similarity();
  const Box region = bounds(pose.inverse()(shape));
  const auto side = [&](double length) { return static_cast<int>(std::min(1000.0, length) + 2 * margin); };
  size = {side(region.width), side(region.height)};
  canvas_from_window = pose * Affine{}.pinned(size.box().centre(), region.centre());
}

ObserverPointer observe_posteriors(Search& search) {
  return narrowing(search, kPatchReaches,
                   [&](const Points& shape, double reach) { return peaks_within(search, shape, reach); });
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
