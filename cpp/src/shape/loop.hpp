// The loop that both papers run, and every method here: observe near the shape, regularise, repeat.
#pragma once

#include <optional>

#include "shape/common.hpp"

namespace carshape::shape {

/// `observe(shape, round)` returns what it sees, or nothing to end the search.
template <class Observe>
Result search(const Model& model, const Points& start, Options regulariser, const Observe& observe) {
  Result out;
  out.points = start;
  for (int round = 0; const std::optional<Observations> seen = observe(out.points, round); ++round, ++regulariser.seed)
    out = fit(model, *seen, regulariser, out.points);
  return out;
}

}  // namespace carshape::shape
