#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "carshape/model.hpp"

namespace carshape {

inline constexpr int kMaxTracks = 256;

struct TrackerOptions {
  bool detect = true;  ///< Look for new objects. Otherwise only the caller's boxes start tracks.
  DetectOptions detection{};
  int patience = 15;  ///< Frames that a hidden object coasts for before it is dropped.
  std::optional<Camera> camera{};
};

/// Follows objects through the frames of one video. Give each thread its own; they may share a Model.
class Tracker {
 public:
  explicit Tracker(Model model, const TrackerOptions& options = {});
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;
  ~Tracker();

  /// The objects in the next frame, oldest first. One that is coasting has no inliers and a score of 0.
  /// `time` is in seconds. Without it, frames are taken to be 25 a second, and poses have no velocity.
  std::vector<Fit> update(const ImageView& frame, std::optional<double> time = {});
  /// A fit for each of the caller's boxes, in their order. `ids` is empty, or has each box's track_id; a box whose id
  /// is negative is fitted and not followed.
  std::vector<Fit> update(const ImageView& frame, const std::vector<Box>& boxes, const std::vector<std::int64_t>& ids,
                          std::optional<double> time = {});
  /// Starts a track from a box. If the object there is followed already, it keeps its id.
  Fit add(const ImageView& frame, const Box& box);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace carshape
