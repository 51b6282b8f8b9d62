// Everything that a model file holds.
#pragma once

#include <optional>

#include "carshape/model.hpp"
#include "detect/detector.hpp"
#include "model/landmarks.hpp"
#include "model/solid.hpp"

namespace carshape {

inline constexpr int kMaxKinds = 100;

/// Lets the landmarks have a say in a detection: they add to its logit, and draw its box towards theirs.
struct Confirmation {
  ConfidenceFeatures weights{};
  double box_share = 0;
};

struct ModelData {
  bool has_landmarks(int kind) const {
    return std::ranges::any_of(landmarks.views, [&](const View& view) { return view.kind == kind; });
  }
  const Solid* solid_of(int kind) const {
    const auto found = std::ranges::find(solids, kind, &Solid::kind);
    return found == solids.end() ? nullptr : &*found;
  }

  std::vector<std::string> kinds;
  Detector detector;
  LandmarkModel landmarks;
  std::vector<Solid> solids;
  std::optional<Confirmation> confirmation;
};

/// Checks every size and index, so that nothing downstream has to, and makes the networks' schedules.
Model finish(ModelData data);

}  // namespace carshape
