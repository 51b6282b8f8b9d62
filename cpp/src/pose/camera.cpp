#include "carshape/camera.hpp"

#include <string>

#include "base/plane.hpp"
#include "base/support.hpp"
#include "pose/space.hpp"

namespace carshape {
namespace {

constexpr int kCoefficients = 12;

class Lens {
 public:
  explicit Lens(const std::vector<double>& coefficients) {
    std::copy_n(coefficients.begin(), std::min(count(coefficients), kCoefficients), k_.begin());
  }

  Point distort(Point p) const {
    const auto [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4] = k_;
    const double r2 = dot(p, p), xy = 2 * p.x * p.y;
    const double radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
    return radial * p + Point{p1 * xy + p2 * (r2 + 2 * p.x * p.x) + r2 * (s1 + r2 * s2),
                              p2 * xy + p1 * (r2 + 2 * p.y * p.y) + r2 * (s3 + r2 * s4)};
  }

  Affine slope_at(Point p) const {
    constexpr double kStep = 1e-6;
    const Point here = distort(p);
    return {
        (1 / kStep) * (distort(p + Point{kStep, 0}) - here), (1 / kStep) * (distort(p + Point{0, kStep}) - here), {}};
  }

  /// Far enough out, the polynomial turns back, and would put points from outside the field into the image.
  bool folds_at(Point p) const { return !(dot(slope_at(p).linear(p), p) >= 0 && dot(distort(p), p) >= 0); }

  /// By Newton's method.
  Point undistort(Point distorted) const {
    Point p = distorted;
    for (int step = 0; step < 30 && !folds_at(p); ++step) {
      const Point miss = distorted - distort(p);
      if (norm(miss) < 1e-11) return p;
      p += slope_at(p).inverse().linear(miss);
    }
    return {kNaN, kNaN};
  }

 private:
  std::array<double, kCoefficients> k_{};
};

std::string size_text(int columns, int rows) { return std::to_string(columns) + " x " + std::to_string(rows); }

}  // namespace

Point Camera::project(const Vector3& point) const {
  Point p = (1 / point[2]) * Point{point[0], point[1]};
  if (!(point[2] > 0) || (!distortion.empty() && Lens(distortion).folds_at(p))) return {kNaN, kNaN};
  if (!distortion.empty()) p = Lens(distortion).distort(p);
  return {fx * p.x + cx, fy * p.y + cy};
}

Point Camera::ray(Point pixel) const {
  const Point p{(pixel.x - cx) / fx, (pixel.y - cy) / fy};
  return distortion.empty() ? p : Lens(distortion).undistort(p);
}

Matrix3 Camera::road_axes() const {
  const Matrix3d level = looking_from(-90 * kDegree, pitch * kDegree);
  return to_matrix((rotation_by({0, 0, -roll * kDegree}) * level).transpose());
}

Point Camera::to_road(Point pixel) const {
  require(height.has_value(), "the camera has no height, so its road is not known");
  const Point p = ray(pixel);
  const Vector3d direction = to_eigen(road_axes()) * Vector3d(p.x, p.y, 1);
  return direction.z() < 0 ? (height.value_or(0) / -direction.z()) * Point{direction.x(), direction.y()}
                           : Point{kNaN, kNaN};
}

Vector3 Camera::from_road(Point place) const {
  require(height.has_value(), "the camera has no height, so its road is not known");
  return to_vector(to_eigen(road_axes()).transpose() * Vector3d(place.x, place.y, -height.value_or(0)));
}

void Camera::check() const {
  const auto within = [](double value, double low, double high) { return value >= low && value <= high; };
  require(within(fx, 10, 1e6) && within(fy, 10, 1e6) && within(fx / fy, 0.25, 4),
          "the camera's fx and fy must be in px, from 10 to a million, and within four times each other");
  require(within(cx, -1e6, 1e6) && within(cy, -1e6, 1e6), "the camera's cx and cy must be finite, and in px");
  for (int i = 0; i < count(distortion); ++i)
    require(i < kCoefficients ? std::abs(distortion[i]) < 1e6 : distortion[i] == 0,
            "the camera's distortion must be up to 12 finite numbers, in OpenCV's order");
  require(within(height.value_or(1), 0.01, 1e4), "the camera's height must be in metres, from 0.01 to 10,000");
  require(within(pitch, -90, 90) && within(roll, -180, 180),
          "the camera's pitch must be from -90 to 90 degrees, and its roll from -180 to 180");
  require(within(object_scale, 1e-3, 1e3), "the camera's object_scale must be from 0.001 to 1000");
  require(image_width >= 0 && image_height >= 0 && (image_width == 0) == (image_height == 0),
          "the camera's image size must be a width and a height");
}

Camera Camera::for_image(int columns, int rows) const {
  check();
  Camera own = *this;
  if (image_width == 0) {  // only its principal point can tell whether it is this image's
    if (std::abs(cx / columns - 0.5) > 0.22 || std::abs(cy / rows - 0.5) > 0.4) {
      throw std::invalid_argument("the camera's cx and cy are far from the middle of this " + size_text(columns, rows) +
                                  " image; give the camera the size of the images that it was made for");
    }
  } else {
    const double across = 1.0 * columns / image_width, down = 1.0 * rows / image_height;
    if (std::abs(across / down - 1) > 0.012) {
      throw std::invalid_argument("the camera was made for images of " + size_text(image_width, image_height) +
                                  ", and this one, of " + size_text(columns, rows) + ", has other proportions");
    }
    std::tie(own.fx, own.cx) = std::pair(across * fx, across * (cx + 0.5) - 0.5);
    std::tie(own.fy, own.cy) = std::pair(down * fy, down * (cy + 0.5) - 0.5);
  }
  std::tie(own.image_width, own.image_height) = std::pair(columns, rows);
  require(own.fx > 0.05 * columns, "the camera's focal length is too short for this image: is it in px?");
  return own;
}

}  // namespace carshape
