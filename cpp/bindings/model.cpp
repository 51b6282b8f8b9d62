#include <pybind11/stl/filesystem.h>

#include <mutex>

#include "carshape/tracker.hpp"
#include "casts.hpp"
#include "search/align.hpp"
#include "threads.hpp"

/// A Fit crosses as a tuple in the order of the Python class's fields.
template <>
struct pybind11::detail::type_caster<carshape::Fit> {
  PYBIND11_TYPE_CASTER(carshape::Fit, const_name("tuple"));

  static handle cast(const carshape::Fit& fit, return_value_policy /*policy*/, handle /*parent*/) {
    const array_t<double> confidence(carshape::count(fit.confidence), fit.confidence.data());
    return pybind11::make_tuple(fit.points, confidence, carshape::bindings::to_flags(fit.inliers), fit.covariance,
                                fit.view, fit.box, fit.score, fit.track_id)
        .release();
  }
};

namespace carshape::bindings {
namespace {

/// The GIL is released during a call, so two Python threads could otherwise enter one tracker.
struct LockedTracker {
  LockedTracker(const Model& model, bool detect, double threshold, double min_size, int patience)
      : tracker(model, {detect, {threshold, min_size}, patience}) {}

  Tracker tracker;
  std::mutex mutex;
};

void bind_options(py::module_& module) {
  py::native_enum<Method>(module, "Method", "enum.Enum")
      .value("robust", Method::kRobust)
      .value("fast", Method::kFast)
      .value("bpsi", Method::kBpsi)
      .value("btsm", Method::kBtsm)
      .value("asm", Method::kAsm)
      .value("pgh", Method::kPgh)
      .value("grey_profile", Method::kGreyProfile)
      .value("strongest_edge", Method::kStrongestEdge)
      .value("nearest_edge", Method::kNearestEdge)
      .finalize();
  py::native_enum<Observer>(module, "Observer", "enum.Enum")
      .value("network", Observer::kNetwork)
      .value("votes", Observer::kVotes)
      .value("both", Observer::kBoth)
      .value("posterior", Observer::kPosterior)
      .value("pgh", Observer::kPgh)
      .value("grey_profile", Observer::kGreyProfile)
      .value("strongest_edge", Observer::kStrongestEdge)
      .value("nearest_edge", Observer::kNearestEdge)
      .finalize();
  py::class_<AlignOptions>(module, "AlignOptions")
      .def(py::init<int, Method, std::optional<Observer>, std::optional<shape::Method>, std::vector<Segment>>());
}

}  // namespace

void bind_model(py::module_& module) {
  py::register_exception<ModelError>(module, "ModelError");
  module.attr("THRESHOLD") = DetectOptions().threshold;
  module.attr("MIN_SIZE") = DetectOptions().min_size;
  module.attr("PATIENCE") = TrackerOptions().patience;
  bind_options(module);
  py::class_<Model>(module, "Model")
      .def_static("load", &Model::load, Release())
      .def_static("from_bytes", &Model::from_bytes, Release())
      .def("to_bytes", [](const Model& model) { return py::bytes(released([&] { return model.to_bytes(); })); })
      .def("names", &Model::names)
      .def("views", &Model::views)
      .def("skeleton", &Model::skeleton)
      .def("mirror", [](const Model& model) { return model.data().mirror; })
      .def("landmarks", &Model::landmarks)
      .def("shape_model", &Model::shape_model)
      .def("box_around", [](const Model& model, const Points& start,
                            int view) { return box_of(model.data(), view, own_shape(model, start, view)); })
      .def("search_order",
           [](const Model& model, int view) {
             std::vector<int> names(model.landmarks(view).size());
             for (int k = 0; k < count(names); ++k) names[k] = model.data().name_of(view, k);
             return names;
           })
      .def("is_mirrored", [](const Model& model, int view) { return model.data().views.at(view).mirrored; })
      .def("classifier", [](const Model& model,
                            int view) { return model.data().patterns[model.data().views.at(view).pattern].classifier; })
      .def("align", &Model::align, Release())
      .def("refine", &Model::refine, Release())
      .def("align_many",
           [](const Model& model, const py::list& images, const std::vector<Box>& boxes,
              const std::vector<AlignOptions>& options, int threads) {
             require(images.size() == boxes.size() && options.size() == boxes.size(),
                     "images, boxes and views must be of one length");
             const auto views = images.cast<std::vector<ImageView>>();
             std::vector<Fit> fits(views.size());
             released([&] {
               parallel_for(count(views), threads,
                            [&](int i) { fits[i] = model.align(views[i], boxes[i], options[i]); });
             });
             return fits;
           })
      .def(
          "detect",
          [](const Model& model, const ImageView& image, double threshold, double min_size) {
            return model.detect(image, {threshold, min_size});
          },
          Release());
  py::class_<LockedTracker>(module, "Tracker")
      .def(py::init<const Model&, bool, double, double, int>())
      .def(
          "update",
          [](LockedTracker& self, const ImageView& frame) {
            const std::scoped_lock lock(self.mutex);
            return self.tracker.update(frame);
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
