// The windows that the networks look through, which are the same in training and in use.
#pragma once

#include "model/landmarks.hpp"

namespace carshape {

/// The window in which a shape stands where `anchors` stand: the fine network's.
inline Affine frame_along(const Points& shape, const Points& anchors) {
  return PointPairs(anchors, shape).affine(0.02);
}

/// A view's anchors in a window that shows what the fine one shows, at another size.
inline Points anchors_in(Size window, Size fine_window, const ViewModel& view_model) {
  if (window.width == fine_window.width && window.height == fine_window.height) return view_model.anchors;
  return map_between(fine_window.box(), window.box())(view_model.anchors);
}

inline Affine panel_frame(const Affine& fine_frame, double zoom, Point centre) {
  return (fine_frame * Affine::scaling(1 / zoom, 1 / zoom)).pinned({(kPanel - 1) / 2.0, (kPanel - 1) / 2.0}, centre);
}

}  // namespace carshape
