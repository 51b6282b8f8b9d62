#include "training/clusters.hpp"

#include <numeric>

#include "base/plane.hpp"
#include "base/support.hpp"

namespace carshape {
namespace {

using Shapes = std::vector<Points>;

constexpr int kMostClusters = 8, kSmallestCluster = 6, kMostShapes = 600;
constexpr double kEasy = 0.015;      // so much variation within a view is no trouble to the networks
constexpr double kShareLeft = 0.82;  // of the variation, or less, after each cluster that is worth having
// Objects whose turns spread less than this, in radians, stand upright. With few landmarks, one of those that faces
// the other way is like one that is turned over, so a large turn must then count as another view.
constexpr double kUpright = 0.4;

int labelled(const Points& shape) { return static_cast<int>(std::ranges::count_if(shape, is_finite)); }

Points mirrored(const Points& shape, const std::vector<int>& mirror) {
  Points out(shape.size());
  for (int k = 0; k < count(out); ++k) out[k] = {-shape[mirror[k]].x, shape[mirror[k]].y};
  return out;
}

/// A shape beside a prototype, over the landmarks that both have.
struct Comparison {
  Comparison(const Points& shape, const Points& prototype, bool upright = false) {
    PointPairs there, back;
    int common = 0;
    for (int k = 0; k < count(shape); ++k) {
      if (!is_finite(shape[k]) || !is_finite(prototype[k])) continue;
      there.add(shape[k], prototype[k]);
      back.add(prototype[k], shape[k]);
      ++common;
    }
    pose = there.similarity();
    turn = (1 / pose.scale()) * pose.x_axis;
    const double correlation = pose.scale() * back.similarity().scale();  // squared
    const double foreign = 1 - common / std::max(1.0, 1.0 * labelled(shape));
    // Squared, so that a few labels missing by chance cost little and a whole other set of landmarks costs much.
    const double lacking = square(1 - common / std::max(1.0, 1.0 * labelled(prototype)));
    distance = (common < 3 ? 1 : std::max(0.0, 1 - correlation)) + 0.3 * (foreign + lacking);
    if (upright) distance += 0.3 * square(std::max(0.0, 0.7 - turn.x));
  }

  Affine pose;  // takes the shape to the prototype
  Point turn;
  double distance;
};

/// The mean aligned shape, over the landmarks that these shapes commonly have, at their usual angle.
Points prototype_of(const Shapes& shapes) {
  Points prototype = *std::ranges::max_element(shapes, {}, labelled);
  for (int round = 0; round < 3; ++round) {
    Points sums(prototype.size());
    std::vector<int> counts(prototype.size());
    Point turn{1e-9, 0};
    for (const Points& shape : shapes) {
      const Comparison comparison(shape, prototype);
      turn += comparison.turn;
      for (int k = 0; k < count(shape); ++k) {
        if (!is_finite(shape[k])) continue;
        sums[k] += comparison.pose(shape[k]);
        ++counts[k];
      }
    }
    const Affine back = Affine::similarity(turn).inverse();
    for (int k = 0; k < count(sums); ++k)
      prototype[k] = counts[k] > 0.15 * count(shapes) ? back((norm(turn) / counts[k]) * sums[k]) : Point{kNaN, kNaN};
  }
  return prototype;
}

struct Member {
  int cluster = 0;
  bool flipped = false;
  double distance = HUGE_VAL;
};

struct Clustering {
  Shapes prototypes;
  double cost = HUGE_VAL;  // infinite if a cluster is too small to learn from
  double roll = 0;         // the spread of the shapes' turns about their prototypes
};

double spread_of(Point mean_turn) { return std::sqrt(-2 * std::log(std::clamp(norm(mean_turn), 1e-3, 1.0))); }

class KMeans {
 public:
  KMeans(const Shapes& shapes, const std::vector<int>& mirror, bool upright)
      : shapes_(shapes), mirror_(mirror), upright_(upright) {}

  Member nearest(const Points& shape, const Shapes& prototypes) const {
    Member best;
    for (const bool flipped : {false, true}) {
      if (flipped && mirror_.empty()) break;
      const Points facing = flipped ? mirrored(shape, mirror_) : shape;
      for (int c = 0; c < count(prototypes); ++c) {
        const double distance = Comparison(facing, prototypes[c], upright_).distance;
        if (distance < best.distance) best = {c, flipped, distance};
      }
    }
    return best;
  }

  /// Adds a cluster at a time, and keeps the number of them that pays best.
  Clustering best(Random& random) const {
    std::vector<Clustering> tried{settle({*std::ranges::max_element(shapes_, {}, labelled)})};
    while (count(tried) < kMostClusters && tried.back().cost > 0.002 && std::isfinite(tried.back().cost))
      tried.push_back(with_one_more(tried.back().prototypes, random));
    return std::ranges::min(
        tried, {}, [](const Clustering& c) { return (c.cost + kEasy) / std::pow(kShareLeft, count(c.prototypes)); });
  }

 private:
  Clustering with_one_more(const Shapes& prototypes, Random& random) const {
    std::vector<double> totals(shapes_.size());
    for (int n = 0; n < count(totals); ++n)
      totals[n] = (n > 0 ? totals[n - 1] : 0) + nearest(shapes_[n], prototypes).distance + 1e-9;
    Clustering best;
    for (int attempt = 0; attempt < 5; ++attempt) {
      Shapes more = prototypes;
      more.push_back(shapes_[random.weighted(totals)]);
      if (Clustering next = settle(more); next.cost < best.cost) best = std::move(next);
    }
    return best;
  }

  Clustering settle(Shapes prototypes) const {
    std::vector<double> distances(shapes_.size());
    Point turn;
    for (int round = 0; round < 6; ++round) {
      std::vector<Shapes> members(prototypes.size());
      turn = {};
      for (int n = 0; n < count(shapes_); ++n) {
        const Member member = nearest(shapes_[n], prototypes);
        members[member.cluster].push_back(member.flipped ? mirrored(shapes_[n], mirror_) : shapes_[n]);
        turn += (1.0 / count(shapes_)) * Comparison(members[member.cluster].back(), prototypes[member.cluster]).turn;
        distances[n] = member.distance;
      }
      for (int c = 0; c < count(members); ++c) {
        if (count(members) > 1 && count(members[c]) < std::max<double>(kSmallestCluster, 0.03 * count(shapes_)))
          return {prototypes};
        prototypes[c] = prototype_of(members[c]);
      }
    }
    std::ranges::sort(distances);
    const std::size_t capped = distances.size() * 97 / 100;
    std::fill(distances.begin() + static_cast<std::ptrdiff_t>(capped), distances.end(), distances[capped]);
    return {prototypes, std::accumulate(distances.begin(), distances.end(), 0.0) / count(distances), spread_of(turn)};
  }

  const Shapes& shapes_;
  const std::vector<int>& mirror_;
  bool upright_;
};

}  // namespace

std::vector<std::pair<int, bool>> cluster_shapes(const Shapes& shapes, const std::vector<int>& mirror,
                                                 std::uint64_t seed) {
  Random random(seed);
  Shapes some;
  for (const Points& shape : shapes) {
    if (random.chance(1.0 * kMostShapes / count(shapes))) some.push_back(shape);
  }
  Clustering best = KMeans(some, mirror, false).best(random);
  bool upright = false;
  if (best.roll > kUpright) {
    Clustering standing = KMeans(some, mirror, true).best(random);
    // Any turns spread little once there are many clusters, so only few new ones are believed.
    upright = standing.roll < kUpright && count(standing.prototypes) <= 2 * count(best.prototypes) + 1;
    if (upright) best = std::move(standing);
  }
  std::vector<std::pair<int, bool>> members;
  for (const Points& shape : shapes) {
    const Member member = KMeans(some, mirror, upright).nearest(shape, best.prototypes);
    const Points& prototype = best.prototypes[member.cluster];
    members.emplace_back(
        member.cluster,
        member.flipped && Comparison(mirrored(prototype, mirror), prototype, upright).distance > 3 * best.cost);
  }
  return members;
}

std::pair<std::vector<int>, std::vector<int>> match_views(const Shapes& shapes, std::vector<int> views,
                                                          const std::vector<int>& mirror) {
  std::vector<Shapes> members(std::ranges::max(views) + 1);
  for (int n = 0; n < count(shapes); ++n) {
    if (views[n] >= 0) members[views[n]].push_back(shapes[n]);
  }
  const bool upright = std::ranges::all_of(members, [](const Shapes& own) { return roll_spread(own) < kUpright; });
  Shapes prototypes;
  std::vector<double> spreads;
  for (const Shapes& own : members) {
    const Points& prototype = prototypes.emplace_back(prototype_of(own));
    std::vector<double> distances(own.size());
    std::ranges::transform(own, distances.begin(),
                           [&](const Points& shape) { return Comparison(shape, prototype).distance; });
    spreads.push_back(median(distances));
  }
  const std::vector<int> unmirrored;
  const KMeans sorter(shapes, unmirrored, upright);
  for (int n = 0; n < count(shapes); ++n) {
    if (views[n] < 0) views[n] = sorter.nearest(shapes[n], prototypes).cluster;
  }
  std::vector<int> opposites(prototypes.size(), -1);
  for (int v = 0; !mirror.empty() && v < count(prototypes); ++v) {
    const Member there = sorter.nearest(mirrored(prototypes[v], mirror), prototypes);
    const Member back = sorter.nearest(mirrored(prototypes[there.cluster], mirror), prototypes);
    const double limit = 3 * std::max(spreads[v], spreads[there.cluster]) + 0.01;
    if (back.cluster == v && std::max(there.distance, back.distance) < limit) opposites[v] = there.cluster;
  }
  return {views, opposites};
}

double roll_spread(const Shapes& shapes) {
  require(!shapes.empty(), "a view has no shapes");
  const Points prototype = prototype_of(shapes);
  Point turn;
  for (const Points& shape : shapes) turn += (1.0 / count(shapes)) * Comparison(shape, prototype).turn;
  return spread_of(turn);
}

}  // namespace carshape
