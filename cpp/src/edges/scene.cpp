#include "edges/scene.hpp"

#include "shape/loop.hpp"

namespace carshape::pgh {
namespace {

constexpr int kProposals = 8;

struct Crossing {
  double merit;
  int segment;
  Point point;
};

/// The mean, and the shapes to either side of it along the first mode.
std::vector<Points> prototypes(const shape::Model& model) {
  std::vector<Points> shapes{model.mean};
  if (model.variances.empty()) return shapes;
  for (const double deviations : {-1.2, 1.2})
    shapes.push_back(shape::reconstruct(model, {deviations * std::sqrt(model.variances[0])}));
  return shapes;
}

}  // namespace

std::vector<Site> sites_of(const Wire& wire, const Points& shape) {
  std::vector<Site> sites;
  for (int e = 0; e < count(wire.edges); ++e) {
    const Segment edge{shape[wire.edges[e].from], shape[wire.edges[e].to]};
    if (wire.presence[e] < kLeastPresence || length(edge) < 1e-6) continue;
    int number = e * count(kSitesAlong);
    for (const double along : kSitesAlong) {
      sites.push_back({e, number++, wire.edges[e], along, edge.from + along * (edge.to - edge.from),
                       perpendicular(direction(edge))});
    }
  }
  return sites;
}

Scene::Scene(const Wire& wire, Segments segments, Choice choice)
    : wire_(wire), segments_(std::move(segments)), choice_(choice), index_(segments_, 12) {
  for (const Segment& segment : segments_) directions_.push_back(direction(segment));
  if (choice == Choice::kNearest) return;
  labels_ = label(wire, segments_);
  if (wire.labels == Labels::kDiscriminant || choice != Choice::kRivals) return;
  const std::size_t stride =
      2 * wire.edges.size();  // correlations are standardised over the scene, as discriminants are
  for (std::size_t first = 0; first < stride; ++first) {
    double sum = 0, squares = 0;
    for (std::size_t i = first; i < labels_.size(); i += stride)
      std::tie(sum, squares) = std::pair(sum + labels_[i], squares + square(labels_[i]));
    const double mean = sum / count(segments_),
                 deviation = std::sqrt(std::abs(squares / count(segments_) - square(mean)) + 1e-9);
    for (std::size_t i = first; i < labels_.size(); i += stride)
      labels_[i] = static_cast<float>((labels_[i] - mean) / deviation);
  }
}

shape::Observations Scene::observe(const Points& shape, double reach) {
  constexpr int kRivals = 3;
  constexpr double kOverhang = 10;    // px by which a segment may fall short of a search line
  constexpr double kParallel = 0.75;  // the least cosine between a rival and its edge
  // A standardised label becomes log odds, less for lying far along the search line.
  const auto log_odds = [&](double label, double distance) {
    return 1.5 * (label - 2.4) - 3 * square(distance / reach);
  };
  shape::Observations observations;
  std::vector<Crossing> crossings;
  for (const Site& site : sites_of(wire_, shape)) {
    crossings.clear();
    const Box line = box_around(site.point, 2 * (reach * std::abs(site.normal.x) + kOverhang),
                                2 * (reach * std::abs(site.normal.y) + kOverhang));
    for (const int i : index_.near(line)) {
      const double parallel = cross(directions_[i], site.normal);  // 1 if the segment runs as the edge does
      if (std::abs(parallel) < (choice_ == Choice::kRivals ? kParallel : 1e-6)) continue;
      const double distance = cross(directions_[i], segments_[i].from - site.point) / parallel;
      const Point point = site.point + distance * site.normal;
      if (std::abs(distance) > reach || dot(directions_[i], point - segments_[i].from) < -kOverhang ||
          dot(directions_[i], point - segments_[i].to) > kOverhang)
        continue;
      const double merit = choice_ == Choice::kNearest ? -std::abs(distance)
                           : choice_ == Choice::kBestLabel
                               ? std::max(label_of(i, site.edge, 0), label_of(i, site.edge, 1))
                               : log_odds(label_of(i, site.edge, parallel > 0 ? 0 : 1), distance);
      crossings.push_back({merit, i, point});
    }
    const int kept = std::min(count(crossings), choice_ == Choice::kRivals ? kRivals : 1);
    std::partial_sort(crossings.begin(), crossings.begin() + kept, crossings.end(),
                      [](const Crossing& a, const Crossing& b) {
                        return std::pair(a.merit, a.segment) > std::pair(b.merit, b.segment);
                      });
    const double presence = std::min(0.9F, wire_.presence[site.edge]);
    const auto odds = [&](const Crossing& c) {
      return presence * (choice_ == Choice::kRivals ? std::exp(std::min(c.merit, 20.0)) : 1);
    };
    double total = 1 - presence;
    for (int c = 0; c < kept; ++c) total += odds(crossings[c]);
    for (int c = 0; c < kept; ++c) {
      const Point across = choice_ == Choice::kRivals ? perpendicular(directions_[crossings[c].segment]) : site.normal;
      observations.push_back(
          site.observation(crossings[c].point, across, edge_noise(reach), odds(crossings[c]) / total));
    }
  }
  return observations;
}

double Scene::coverage(const Points& shape, double tolerance) {
  double covered = 0, total = 1e-9;
  for (const Site& site : sites_of(wire_, shape)) {
    double nearest = square(tolerance);
    for (const int i : index_.near(box_around(site.point, 2 * tolerance, 2 * tolerance))) {
      if (std::abs(cross(directions_[i], site.normal)) < 0.97) continue;
      const double beyond = std::max({0.0, dot(directions_[i], segments_[i].from - site.point),
                                      dot(directions_[i], site.point - segments_[i].to)});
      nearest = std::min(nearest, square(beyond) + square(cross(directions_[i], site.point - segments_[i].from)));
    }
    covered += wire_.presence[site.edge] * (1 - nearest / square(tolerance));
    total += wire_.presence[site.edge];
  }
  return covered / total;
}

std::vector<Points> Scene::propose(const shape::Model& model, int wanted) {
  constexpr int kSegmentsPerEdge = 6;
  const std::vector<Points> shapes = prototypes(model);
  std::vector<std::pair<double, Points>> proposals;
  for (int e = 0; e < count(wire_.edges) && !labels_.empty(); ++e) {
    std::vector<int> directed = multiples(2 * count(segments_), 1);
    const int kept = wire_.presence[e] < kLeastPresence ? 0 : std::min(kSegmentsPerEdge, count(directed));
    std::partial_sort(directed.begin(), directed.begin() + kept, directed.end(), [&](int a, int b) {
      return std::pair(label_of(a / 2, e, a % 2), a) > std::pair(label_of(b / 2, e, b % 2), b);
    });
    for (int n = 0; n < kept; ++n) {
      Segment segment = segments_[directed[n] / 2];
      if (directed[n] % 2 == 1) std::swap(segment.from, segment.to);
      for (const Points& shape : shapes) {
        const Segment edge{shape[wire_.edges[e].from], shape[wire_.edges[e].to]};
        const Affine whole = PointPairs({edge.from, edge.to}, {segment.from, segment.to}).similarity();
        std::vector<Affine> poses{whole};
        if (whole.scale() < 0.9) {  // it may be a fragment: keep the trained size, and pin either end
          const Affine turn = Affine::similarity((1 / whole.scale()) * whole.x_axis);
          poses.insert(poses.end(), {turn.pinned(edge.from, segment.from), turn.pinned(edge.to, segment.to)});
        }
        for (const Affine& pose : poses) {
          if (pose.scale() < 0.5 || pose.scale() > 2) continue;
          proposals.emplace_back(coverage(pose(shape), 0.08 * shape::radius(model) * pose.scale()), pose(shape));
        }
      }
    }
  }
  std::stable_sort(proposals.begin(), proposals.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Points> best;
  for (int n = 0; n < std::min(wanted, count(proposals)); ++n) best.push_back(std::move(proposals[n].second));
  return best;
}

Found search(const shape::Model& model, const Wire& wire, const Segments& segments, const Points& start,
             const SearchOptions& options) {
  check(wire, count(model.mean));
  require(!options.reaches.empty() &&
              std::all_of(options.reaches.begin(), options.reaches.end(), [](double r) { return r > 0 && r < 1e9; }),
          "reaches must be positive, and there must be at least one");
  require(start.empty() ? options.propose
                        : start.size() == model.mean.size() && std::all_of(start.begin(), start.end(), is_finite),
          "start must hold a finite point for every landmark, unless poses are proposed");
  Scene scene(wire, segments, options.choice);
  std::vector<Points> starts = options.propose ? scene.propose(model, kProposals) : std::vector<Points>();
  if (!start.empty()) starts.insert(starts.begin(), start);
  if (starts.empty()) return {shape::fit(model, {}, options.regulariser, model.mean), 0};
  Found best{{}, -1};
  for (const Points& first : starts) {
    shape::Result result = shape::search(model, first, options.regulariser, [&](const Points& shape, int round) {
      return round < count(options.reaches) ? std::optional(scene.observe(shape, options.reaches[round]))
                                            : std::nullopt;
    });
    const double coverage = scene.coverage(result.points, 0.01 * bounds(result.points).diagonal() + 1e-9);
    if (coverage > best.coverage) best = {std::move(result), coverage};
  }
  return best;
}

}  // namespace carshape::pgh
