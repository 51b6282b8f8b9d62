// The road and the focal length, from objects that stand on it.
#pragma once

#include "carshape/calibrate.hpp"
#include "pose/evidence.hpp"

namespace carshape {

/// One object, in one frame or several.
struct Witness {
  const Solid* solid;
  std::vector<Evidence> frames;
};

/// `camera` has all the intrinsics but, unless it is known, the focal length.
CameraEstimate estimate_camera(const std::vector<Witness>& witnesses, Camera camera, const KnownCamera& known);

}  // namespace carshape
