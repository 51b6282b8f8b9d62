// The one table of observers, and the one of methods. Both are in the order of their public enumerations.
#pragma once

#include <span>

#include "align/search.hpp"

namespace carshape {

struct ObserverRecipe {
  /// What an observer's evidence is like.
  enum Family : std::uint8_t {
    kNetworks,  // it refines the coarse network's measurements, and can tell that a point is hidden
    kPatches,   // the paper's search, which takes nothing from the box
    kEdges,     // places along the edges of a wire frame
  };

  const char* name;
  ObserverPointer (*make)(Search&);
  bool (*has_data)(const LandmarkModel&);
  Family family;
  const char* calibration;  // for use in place of another method's own observer
  bool reads_segments = false;
};

struct MethodRecipe {
  const char* name;  // and that of its calibration
  bool coarse_start;
  std::optional<Observer> observer;
  shape::Method regulariser;
};

std::span<const ObserverRecipe> observer_recipes();
std::span<const MethodRecipe> method_recipes();

/// A method, with the parts that the options replace.
struct Recipe {
  Recipe(const LandmarkModel& model, const AlignOptions& options);

  bool uses_networks() const { return observer == nullptr || observer->family == ObserverRecipe::kNetworks; }

  const ObserverRecipe* observer = nullptr;  // none: the coarse network alone
  bool coarse_start;
  shape::Options regulariser;
  const char* calibration;
};

}  // namespace carshape
