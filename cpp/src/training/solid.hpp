// A kind's 3D shape, from the 2D labels of its views.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "pose/evidence.hpp"

namespace carshape {

/// As KITTI labels it, in metres in the camera's frame.
struct Cuboid {
  Vector3 position{}, size{};
  double rotation_y = 0;
};

struct SolidLabel {
  int view = 0;
  Points points;  // over the model's names; NaN where unlabelled
  std::vector<std::uint8_t> hidden;
  Box box, frame;
  std::optional<double> azimuth;  // degrees, from any start and either way round
  std::optional<Camera> camera;
  std::optional<Cuboid> cuboid;
};

struct SolidScheme {
  int kind = 0, views = 0;
  std::vector<int> mirror;      // each landmark's opposite, or nothing if the object is not known to be symmetric
  std::vector<int> left;        // the landmarks whose names say that they are on its left
  std::optional<Vector3> size;  // the usual length, width and height in metres, if it is stated
};

Evidence evidence_of(const SolidLabel& label);

/// The solid, or why these labels give none.
std::variant<Solid, std::string> learn_solid(const SolidScheme& scheme, const std::vector<SolidLabel>& labels,
                                             int threads);

/// A first mean and each view's azimuth, from the views' mean pictures.
Solid first_solid(const SolidScheme& scheme, const std::vector<SolidLabel>& labels);

/// Sets the footprint and the sizes, from the labels' cuboids or else from the stated size.
void learn_sizes(Solid& solid, const SolidScheme& scheme, const std::vector<SolidLabel>& labels);

}  // namespace carshape
