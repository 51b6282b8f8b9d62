// The networks' measurements: taking them, fusing them, and handing them to the shape fit.
#pragma once

#include "align/search.hpp"

namespace carshape {

inline Measurement moved(const Measurement& measurement, const Affine& frame) {
  return {frame(measurement.position), frame.spread(measurement.covariance), measurement.visible};
}

/// Adds another opinion of the same landmark.
void fuse(Measurement& into, const Measurement& other, double weight);

/// Every target, by a network that sees the whole object through `frame`. Only the cells near `expected` are computed.
std::vector<Measurement> measure(const Search& search, const Stage& stage, const Affine& frame,
                                 const std::vector<Measurement>& expected);

shape::Observations landmark_observations(const Search& search);
void add_midpoints(const Search& search, shape::Observations& observations);

}  // namespace carshape
