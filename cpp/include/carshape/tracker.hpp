#pragma once

#include <memory>
#include <vector>

#include "carshape/model.hpp"

namespace carshape {

struct TrackerOptions {
  bool detect = true;  ///< Look for new objects. Otherwise only add() starts a track.
  DetectOptions detection{};
  int patience = 15;  ///< Frames that a hidden object coasts for before it is dropped.
};

/// Follows objects through the frames of one video. Give each thread its own; they may share a Model.
class Tracker {
 public:
  explicit Tracker(Model model, const TrackerOptions& options = {});
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;
  ~Tracker();

  /// The objects in the next frame, oldest first. One that is coasting has no inliers and a score of 0.
  std::vector<Fit> update(const ImageView& frame);
  /// Starts a track from a box. If the object there is followed already, it keeps its id.
  Fit add(const ImageView& frame, const Box& box);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace carshape
