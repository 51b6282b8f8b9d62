// A model's networks, by what they do.
#pragma once

#include "model/data.hpp"

namespace carshape {

enum class Role : std::uint8_t { kProposer, kVerifier, kCoarse, kSmall, kFine, kClose };

inline bool finds_landmarks(Role role) { return role != Role::kProposer && role != Role::kVerifier; }

/// Of a ModelData, constant or not. The proposer is no stage, since its window varies.
auto& stage_of(auto& model, Role role) {
  auto& own = model.landmarks;
  const std::array stages{&model.detector.verifier, &own.coarse, &own.small, &own.fine, &own.close};
  return *stages.at(static_cast<int>(role) - static_cast<int>(Role::kVerifier));
}

inline const Network& network_of(const ModelData& model, Role role) {
  return role == Role::kProposer ? model.detector.proposer : stage_of(model, role).network;
}

}  // namespace carshape
