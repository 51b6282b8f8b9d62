#include <gtest/gtest.h>

#include "edges/index.hpp"
#include "fixtures.hpp"

namespace carshape::pgh {
namespace {

Segments random_segments(int number, Random& random) {
  Segments segments(number);
  for (Segment& s : segments) {
    s.from = {random.uniform(0, 500), random.uniform(0, 500)};
    s.to = s.from + Point{random.chance(0.1) ? 0 : 60 * random.normal(), random.chance(0.1) ? 0 : 60 * random.normal()};
  }
  return segments;
}

TEST(SegmentIndex, MissesNothingThatBruteForceFinds) {
  Random random(0);
  const Segments segments = random_segments(300, random);
  SegmentIndex index(segments, 10);
  for (int n = 0; n < 50; ++n) {
    const Box box{random.uniform(-50, 550), random.uniform(-50, 550), random.uniform(0, 60), random.uniform(0, 60)};
    const std::vector<int>& near = index.near(box);
    EXPECT_LT(count(near), 100);
    for (int i = 0; i < count(segments); ++i) {
      bool meets = false;
      for (int step = 0; step <= 200; ++step)
        meets |= contains(box, segments[i].from + step / 200.0 * (segments[i].to - segments[i].from));
      EXPECT_TRUE(std::count(near.begin(), near.end(), i) == 1 || !meets);
    }
  }
}

TEST(Search, FindsAPolygonInClutterWithNoStart) {
  Random random(1);
  const Points outline{{100, 300}, {110, 200}, {200, 150}, {330, 160}, {380, 300}, {250, 330}};
  const std::vector<Edge> edges{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {4, 5}, {5, 0}, {1, 3}, {2, 5}};
  const auto scene = [&](const Points& shape) {
    Segments segments = random_segments(40, random);
    for (const Edge edge : edges) segments.push_back({shape[edge.from], shape[edge.to]});
    return segments;
  };
  std::vector<Segments> scenes(30);
  for (Segments& segments : scenes) segments = scene(outline);
  const Wire wire = learn(edges, scenes, std::vector<Points>(30, outline), {100, 12, 6, 3}, Labels::kDiscriminant);
  const Points truth = Affine::rotation(2).pinned({250, 250}, {230, 270})(outline);
  const Found found = search(shape::learn({outline}), wire, scene(truth), {});
  for (int k = 0; k < count(truth); ++k) EXPECT_LT(norm(found.shape.points[k] - truth[k]), 2);
}

TEST(Trace, EndsOnAnyEdgeMap) {
  for (int density = 40; density < 256; density += 40) {
    Grey map = noise_image({50, 40}, density);
    for (std::uint8_t& pixel : map.pixels) pixel = pixel < density ? 1 : 0;
    for (const Segment& segment : trace(map.view())) EXPECT_TRUE(contains(map.size.box(), segment.to));
  }
}

}  // namespace
}  // namespace carshape::pgh
