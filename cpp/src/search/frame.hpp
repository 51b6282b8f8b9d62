#pragma once

#include "plane.hpp"

namespace carshape {

/// The window in which a shape stands where `anchors` stand: the fine network's, the same in training and in use.
inline Affine frame_along(const Points& shape, const Points& anchors) { return PointPairs(anchors, shape).affine(0.02); }

}  // namespace carshape
