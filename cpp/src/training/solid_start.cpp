// Factorisation of the views' mean pictures, by alternating least squares from many random azimuths.
#include "base/support.hpp"
#include "pose/space.hpp"
#include "training/solid.hpp"

namespace carshape {
namespace {

constexpr double kElevation = 8 * kDegree;
constexpr double kRidge = 2e-3;  // keeps a depth that no two views fix near the middle
// A shape and its reflection in depth give the same pictures. Only what shows tells them apart: it is on the near side.
constexpr double kNearnessWeight = 3e-3;

struct MeanPicture {
  int view = 0;
  Points points;              // in diagonals of the box; NaN where seldom labelled
  std::vector<double> shown;  // how often each landmark shows
  double azimuth = 0, scale = 1;
  Point shift{};
};

std::vector<MeanPicture> mean_pictures(int views, const std::vector<SolidLabel>& labels) {
  std::vector<MeanPicture> pictures;
  const std::size_t names = labels[0].points.size();
  for (int view = 0; view < views; ++view) {
    MeanPicture picture{view, Points(names), std::vector<double>(names)};
    std::vector<double> times(names);
    double total = 0;
    for (const SolidLabel& label : labels) {
      if (label.view != view) continue;
      ++total;
      for (std::size_t k = 0; k < names; ++k) {
        if (!is_finite(label.points[k])) continue;
        picture.points[k] += (1 / label.box.diagonal()) * (label.points[k] - label.box.centre());
        picture.shown[k] += label.hidden[k] == 0 ? 1 : 0;
        ++times[k];
      }
    }
    if (total == 0) continue;
    for (std::size_t k = 0; k < names; ++k) {
      picture.points[k] = (times[k] > 0.1 * total ? 1 / times[k] : kNaN) * picture.points[k];
      picture.shown[k] /= total;
    }
    pictures.push_back(std::move(picture));
  }
  return pictures;
}

Eigen::Matrix3Xd triangulate(const std::vector<MeanPicture>& pictures, const std::vector<int>& mirror) {
  const int names = count(pictures[0].points);
  std::vector<Matrix3d> normals(names, kRidge * Matrix3d::Identity());
  Eigen::Matrix3Xd sums = Eigen::Matrix3Xd::Zero(3, names);
  for (const MeanPicture& picture : pictures) {
    for (int side = 0; side < (mirror.empty() ? 1 : 2); ++side) {
      const Eigen::Matrix<double, 2, 3> camera =
          looking_from(picture.azimuth, kElevation).topRows<2>() * Vector3d(1, 1 - 2 * side, 1).asDiagonal();
      for (int k = 0; k < names; ++k) {
        if (!is_finite(picture.points[k])) continue;
        const Point p = (1 / picture.scale) * (picture.points[k] - picture.shift);
        normals[side == 0 ? k : mirror[k]] += camera.transpose() * camera;
        sums.col(side == 0 ? k : mirror[k]) += camera.transpose() * Eigen::Vector2d(p.x, p.y);
      }
    }
  }
  for (int k = 0; k < names; ++k) sums.col(k) = normals[k].inverse() * sums.col(k);
  return sums / ((sums.rowwise().maxCoeff() - sums.rowwise().minCoeff()).norm() + 1e-12);
}

/// Sets the picture's scale and shift for its azimuth, and returns the cost.
double overlay(const Eigen::Matrix3Xd& shape, MeanPicture& picture) {
  const Eigen::Matrix3Xd rotated = looking_from(picture.azimuth, kElevation).lazyProduct(shape);
  const auto projected = [&](int k) { return Point{rotated(0, k), rotated(1, k)}; };
  PointPairs pairs;
  Point source, target;
  double seen = 0, miss = 0, depth = 0, mean_shown = 0;
  for (int k = 0; k < shape.cols(); ++k) {
    mean_shown += picture.shown[k] / static_cast<double>(shape.cols());
    if (!is_finite(picture.points[k])) continue;
    pairs.add(projected(k), picture.points[k]);
    source += projected(k);
    target += picture.points[k];
    ++seen;
  }
  picture.scale = std::max(pairs.similarity().x_axis.x, 0.2);
  picture.shift = (1 / std::max(seen, 1.0)) * (target - picture.scale * source);
  for (int k = 0; k < shape.cols(); ++k) {
    depth += (picture.shown[k] - mean_shown) * rotated(2, k);
    if (is_finite(picture.points[k]))
      miss += square(norm(picture.scale * projected(k) + picture.shift - picture.points[k]));
  }
  return (miss + kNearnessWeight * depth) / std::max(seen, 1.0);
}

/// Tries some turns each way, and keeps the best.
double turn_to_fit(const Eigen::Matrix3Xd& shape, double step, MeanPicture& picture) {
  const double first = picture.azimuth;
  std::pair best{HUGE_VAL, first};
  for (int n = -6; n <= 6; ++n) {
    picture.azimuth = first + n * step;
    best = std::min(best, {overlay(shape, picture), picture.azimuth});
  }
  picture.azimuth = best.second;
  return overlay(shape, picture);
}

}  // namespace

Solid first_solid(const SolidScheme& scheme, const std::vector<SolidLabel>& labels) {
  constexpr int kStarts = 150, kRounds = 20;
  std::vector<MeanPicture> best = mean_pictures(scheme.views, labels);
  double least = HUGE_VAL;
  Random random(0);
  for (int start = 0; start < kStarts; ++start) {
    std::vector<MeanPicture> pictures = best;
    for (MeanPicture& picture : pictures)
      std::tie(picture.azimuth, picture.scale, picture.shift) =
          std::tuple(random.uniform(0, 360 * kDegree), 1, Point{});
    double cost = 0;
    for (int round = 0; round < kRounds; ++round) {
      const Eigen::Matrix3Xd shape = triangulate(pictures, scheme.mirror);
      cost = 0;
      for (MeanPicture& picture : pictures) cost += turn_to_fit(shape, (round < 6 ? 30 : 2) * kDegree, picture);
    }
    if (cost < least) std::tie(least, best) = std::pair(cost, std::move(pictures));
  }
  Eigen::Matrix3Xd shape = triangulate(best, scheme.mirror);
  double leftness = 0;
  for (const int k : scheme.left) leftness += shape(1, k);
  if (leftness < 0) shape.topRows<2>() *= -1;

  Solid solid;
  solid.kind = scheme.kind;
  solid.mean.assign(shape.data(), shape.data() + shape.size());
  solid.known.resize(shape.cols());
  solid.views.resize(scheme.views);
  for (const MeanPicture& picture : best) {
    solid.views[picture.view] = {wrapped(picture.azimuth + (leftness < 0 ? 180 * kDegree : 0)), 20 * kDegree};
    for (int k = 0; k < shape.cols(); ++k) {
      if (is_finite(picture.points[k])) solid.known[k] = solid.known[scheme.mirror.empty() ? k : scheme.mirror[k]] = 1;
    }
  }
  return solid;
}

}  // namespace carshape
