// A camera from the objects that it sees.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include "carshape/model.hpp"

namespace carshape {

/// The objects that were seen cannot fix the camera.
struct CalibrationError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Values that are known, and are held.
struct KnownCamera {
  std::optional<Camera> intrinsics{};  ///< Its road is not used.
  std::optional<double> focal{}, height{}, pitch{}, roll{};
  /// Two pixels on the road, and the metres between their places. Like a height, it fixes the scale.
  std::optional<std::pair<Segment, double>> distance{};
};

struct CameraEstimate {
  Camera camera;
  double focal_deviation = 0, height_deviation = 0, pitch_deviation = 0, roll_deviation = 0;  ///< 0 if it was held.
  int objects = 0;
};

/// Takes the frames of one camera, which may be a video's or stills. Its memory is bounded.
class CameraCalibrator {
 public:
  explicit CameraCalibrator(Model model, KnownCamera known = {});
  CameraCalibrator(CameraCalibrator&& other) noexcept;
  CameraCalibrator& operator=(CameraCalibrator&& other) noexcept;
  ~CameraCalibrator();

  void add(const ImageView& frame);
  /// Whether more frames would add nothing.
  bool is_full() const;
  CameraEstimate solve() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace carshape
