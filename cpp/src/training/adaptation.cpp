#include "training/adaptation.hpp"

#include "training/view_models.hpp"

namespace carshape {
namespace {

Points first_of(const Points& points, int number) { return {points.begin(), points.begin() + number}; }

/// The old target that each of the view model's is, or is nearest to.
std::vector<int> forebears(const ViewModel& own, const ViewModel& old) {
  const int known = count(old.landmarks);
  std::vector<int> found;
  for (const Point anchor : own.anchors) {
    const auto nearest = std::ranges::min_element(old.anchors, {}, [&](Point other) { return norm(other - anchor); });
    found.push_back(count(found) < known ? count(found) : static_cast<int>(nearest - old.anchors.begin()));
  }
  for (int midpoint = known; midpoint < old.targets(); ++midpoint) found.push_back(midpoint);
  return found;
}

std::vector<int> landmark_channels(const std::vector<int>& targets, int channels, int their_channels) {
  std::vector<int> sources(channels, -1);
  for (int quantity = 0; quantity < LandmarkHead::kQuantities; ++quantity) {
    for (int k = 0; k < count(targets); ++k)
      sources[quantity * (channels / LandmarkHead::kQuantities) + k] =
          quantity * (their_channels / LandmarkHead::kQuantities) + targets[k];
  }
  return sources;
}

Points drawn_from(const shape::Model& prior, Random& random) {
  Points points = prior.mean;
  for (Point& point : points) point += std::sqrt(prior.noise) * Point{random.normal(), random.normal()};
  const double* mode = prior.modes.data();
  for (const double variance : prior.variances) {
    const double amount = std::sqrt(variance) * random.normal();
    for (Point& point : points) {
      point += amount * Point{mode[0], mode[1]};
      mode += 2;
    }
  }
  return points;
}

/// Some old landmarks and, where the map between them puts them, the new ones of a whole shape.
Points continued(Points old, const Points& whole) {
  const Affine old_from_whole = PointPairs(first_of(whole, count(old)), old).affine(0.01);
  for (int k = count(old); k < count(whole); ++k) old.push_back(old_from_whole(whole[k]));
  return old;
}

}  // namespace

Inheritance inheritance_of(const ModelData& start, const ModelData& heir, Role role, int channels) {
  const int theirs = network_of(start, role).layers.back().channels;
  Inheritance out;
  if (!finds_landmarks(role)) {
    const ObjectHead head{{}, {}, role == Role::kVerifier ? start.detector.views : 0, start.detector.kinds};
    std::vector<int> sources = multiples(head.channels(), 1);
    sources.resize(channels, -1);
    return {{0}, {sources}};
  }
  for (int v = 0; v < count(heir.landmarks.view_models); ++v) {
    const ViewModel& own = heir.landmarks.view_models[v];
    const std::vector<int> targets = forebears(own, start.landmarks.view_models[v]);
    for (int k = 0; k < (role == Role::kClose ? count(own.landmarks) : 1); ++k) {
      out.variants.push_back(role == Role::kClose ? start.landmarks.first_close_variant(v) + targets[k] : v);
      out.channels.push_back(landmark_channels(role == Role::kClose ? std::vector{0} : targets, channels, theirs));
    }
  }
  return out;
}

void extend_geometry(ViewModel& view_model, const ViewModel& old, const std::vector<Example*>& examples,
                     Random& random) {
  constexpr int kShapes = 1500;
  const int known = count(old.landmarks);
  std::vector<Points> real;
  for (const Example* example : examples) {
    Example partial = *example;
    partial.points.resize(known);
    partial.labels.resize(known);
    complete(partial, old);
    const Points labelled = labelled_points(*example);
    partial.points.insert(partial.points.end(), labelled.begin() + known, labelled.end());
    real.push_back(std::move(partial.points));
  }
  // A few photos would make a narrow prior, so their new landmarks ride on shapes drawn from the old one.
  std::vector<Points> shapes;
  shapes.reserve(kShapes);
  for (int n = 0; n < kShapes; ++n) shapes.push_back(continued(drawn_from(old.shape, random), real[n % count(real)]));
  view_model.shape = shape::learn(shapes, 0.99);
  view_model.anchors = continued(old.anchors, view_model.shape.mean);
  view_model.in_box = continued(old.in_box, view_model.shape.mean);
}

void follow_moved_landmarks(shape::Model& prior, const std::vector<Example*>& examples) {
  constexpr int kFewestLabels = 5, kRounds = 4;  // a fit takes up a part of each move, so one round finds only the rest
  constexpr double kLeastMove = 3;               // standard px
  std::vector<bool> moved(prior.mean.size());
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::vector<double>> across(moved.size()), down(moved.size());
    for (const Example* example : examples) {
      const Points labels = labelled_points(*example), fitted = shape::fit(prior, shape::observe(prior, labels)).points;
      const Affine mean_from_photo = PointPairs(fitted, prior.mean).similarity();
      for (int k = 0; k < count(labels); ++k) {
        if (!is_finite(labels[k])) continue;
        const Point miss = mean_from_photo.linear(labels[k] - fitted[k]);
        across[k].push_back(miss.x);
        down[k].push_back(miss.y);
      }
    }
    for (int k = 0; k < count(moved); ++k) {
      if (count(across[k]) < kFewestLabels) continue;
      const Point move{median(across[k]), median(down[k])};
      moved[k] = moved[k] || norm(move) > kLeastMove;
      if (!moved[k]) continue;
      prior.mean[k] += move;
      for (Point& point : prior.mean) point += (-1.0 / count(moved)) * move;  // it stays centred
    }
  }
}

void make_room_for_landmarks(ModelData& model) {
  LandmarkModel& own = model.landmarks;
  own.voters.clear();
  own.classifiers.clear();
  own.wires.clear();
  own.profiles.clear();
  own.settings.votes_by_default = false;
  for (Solid& solid : model.solids) {
    solid.modes.resize(3 * own.names.size() * solid.mode_count());
    solid.mean.resize(3 * own.names.size());
    solid.known.resize(own.names.size());
  }
}

}  // namespace carshape
