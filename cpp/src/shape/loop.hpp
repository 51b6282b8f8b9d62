// The loop that both papers run, and every method here: observe near the shape, regularise, repeat.
#pragma once

#include <optional>

#include "shape/common.hpp"

namespace carshape::shape {

struct Searched {
  Result shape;
  Observations observations;  // the last round's
};

/// `observe(shape, round)` returns what it sees, or nothing to end the search.
template <class Observe>
Searched search(const Model& model, const Points& start, Options regulariser, const Observe& observe) {
  Searched out;
  out.shape.points = start;
  for (int round = 0; std::optional<Observations> seen = observe(out.shape.points, round);
       ++round, ++regulariser.seed) {
    out.observations = std::move(*seen);
    out.shape = fit(model, out.observations, regulariser, out.shape.points);
  }
  return out;
}

}  // namespace carshape::shape
