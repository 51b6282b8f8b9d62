#pragma once

#include "plane.hpp"

namespace carshape {

/// The window in which a shape stands where `anchors` stand: the fine network's, the same in training and in use.
inline Affine frame_along(const Points& shape, const Points& anchors) {
  return PointPairs(anchors, shape).affine(0.02);
}

/// The close network and the voting forests see a panel around each landmark, magnified from the fine window.
inline constexpr int kPanel = 32;

inline Affine panel_frame(const Affine& fine_frame, Point centre) {
  constexpr double kZoom = 1.6;
  return (fine_frame * Affine::scaling(1 / kZoom, 1 / kZoom)).pinned({(kPanel - 1) / 2.0, (kPanel - 1) / 2.0}, centre);
}

}  // namespace carshape
