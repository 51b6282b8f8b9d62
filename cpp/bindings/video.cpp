// The camera, its calibration and the tracker.
#include <mutex>

#include "carshape/calibrate.hpp"
#include "carshape/tracker.hpp"
#include "fits.hpp"

namespace carshape::bindings {
namespace {

/// The GIL is released during a call, so two Python threads could otherwise enter one tracker.
struct LockedTracker {
  LockedTracker(const Model& model, bool detect, const DetectOptions& detection, int patience)
      : tracker(model, {detect, detection, patience}) {}

  Tracker tracker;
  std::mutex mutex;
};

void bind_camera(py::module_& module) {
  py::class_<Camera>(module, "Camera")
      .def(py::init<double, double, double, double, std::vector<double>, std::optional<double>, double, double, int,
                    int, double>())
      .def("fields",
           [](const Camera& c) {
             return std::tuple(c.fx, c.fy, c.cx, c.cy, c.distortion, c.height, c.pitch, c.roll, c.image_width,
                               c.image_height, c.object_scale);
           })
      .def("check", &Camera::check)
      .def("for_image", &Camera::for_image)
      .def("road_axes", &Camera::road_axes)
      .def("project",
           [](const Camera& camera, const Array<double>& points) {
             Points pixels;
             for (const double* p = points.data(); p + 3 <= points.data() + points.size(); p += 3)
               pixels.push_back(camera.project({p[0], p[1], p[2]}));
             return pixels;
           })
      .def("to_road",
           [](const Camera& camera, Points pixels) {
             for (Point& pixel : pixels) pixel = camera.to_road(pixel);
             return pixels;
           })
      .def("road_to_image", [](const Camera& camera, Points places) {
        for (Point& place : places) place = camera.project(camera.from_road(place));
        return places;
      });
  py::register_exception<CalibrationError>(module, "CalibrationError");
  using Maybe = std::optional<double>;
  py::class_<CameraCalibrator>(module, "CameraCalibrator")
      .def(py::init([](const Model& model, const std::optional<Camera>& intrinsics, Maybe focal, Maybe height,
                       Maybe pitch, Maybe roll, const std::optional<std::array<double, 5>>& distance) {
        KnownCamera known{intrinsics, focal, height, pitch, roll};
        if (distance)
          known.distance = {{{(*distance)[0], (*distance)[1]}, {(*distance)[2], (*distance)[3]}}, (*distance)[4]};
        return CameraCalibrator(model, known);
      }))
      .def("add", &CameraCalibrator::add, Release())
      .def("is_full", &CameraCalibrator::is_full)
      .def(
          "solve",
          [](const CameraCalibrator& calibrator) {
            const CameraEstimate e = calibrator.solve();
            return std::tuple(e.camera, e.focal_deviation, e.height_deviation, e.pitch_deviation, e.roll_deviation,
                              e.objects);
          },
          Release());
}

}  // namespace

void bind_video(py::module_& module) {
  bind_camera(module);
  module.attr("PATIENCE") = TrackerOptions().patience;
  py::class_<LockedTracker>(module, "Tracker")
      .def(py::init<const Model&, bool, const DetectOptions&, int>())
      .def(
          "update",
          [](LockedTracker& self, const ImageView& frame, const std::optional<std::vector<Box>>& boxes,
             const std::vector<std::int64_t>& ids, std::optional<double> time) {
            const std::scoped_lock lock(self.mutex);
            return boxes ? self.tracker.update(frame, *boxes, ids, time) : self.tracker.update(frame, time);
          },
          Release())
      .def(
          "add",
          [](LockedTracker& self, const ImageView& frame, const Box& box) {
            const std::scoped_lock lock(self.mutex);
            return self.tracker.add(frame, box);
          },
          Release());
}

}  // namespace carshape::bindings
