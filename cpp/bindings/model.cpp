#include <pybind11/stl/filesystem.h>

#include "align/recipes.hpp"
#include "base/threads.hpp"
#include "fit/fit.hpp"
#include "fits.hpp"

namespace carshape::bindings {
namespace {

void bind_options(py::module_& module) {
  py::native_enum<Method> methods(module, "Method", "enum.Enum");
  for (int m = 0; m < count(method_recipes()); ++m) methods.value(method_recipes()[m].name, static_cast<Method>(m));
  methods.finalize();
  py::native_enum<Observer> observers(module, "Observer", "enum.Enum");
  py::set segment_readers;
  for (int o = 0; o < count(observer_recipes()); ++o) {
    observers.value(observer_recipes()[o].name, static_cast<Observer>(o));
    if (observer_recipes()[o].reads_segments) segment_readers.add(observer_recipes()[o].name);
  }
  observers.finalize();
  module.attr("SEGMENT_READERS") = segment_readers;
  py::class_<DetectOptions>(module, "DetectOptions")
      .def(py::init<double, double, std::vector<int>, std::optional<Camera>>());
  py::class_<AlignOptions>(module, "AlignOptions")
      .def(py::init<int, Method, std::optional<Observer>, std::optional<shape::Method>, std::vector<Segment>,
                    std::optional<Camera>>());
}

}  // namespace

void bind_model(py::module_& module) {
  py::register_exception<ModelError>(module, "ModelError");
  module.attr("THRESHOLD") = DetectOptions().threshold;
  bind_options(module);
  py::class_<Model>(module, "Model")
      .def_static("load", &Model::load, Release())
      .def_static("from_bytes", &Model::from_bytes, Release())
      .def("to_bytes", [](const Model& model) { return py::bytes(released([&] { return model.to_bytes(); })); })
      .def("kinds", &Model::kinds)
      .def("names", &Model::names)
      .def("views", &Model::views)
      .def("skeleton", &Model::skeleton)
      .def("mirror", [](const Model& model) { return model.data().landmarks.mirror; })
      .def("view_kinds",
           [](const Model& model) {
             std::vector<int> kinds;
             for (const View& view : model.data().landmarks.views) kinds.push_back(view.kind);
             return kinds;
           })
      .def("solid_points",
           [](const Model& model, int kind) -> py::object {
             const Solid* solid = model.data().solid_of(kind);
             if (solid == nullptr) return py::none();
             py::array_t<double> points = copy_of(solid->mean.data(), {count(solid->known), 3});
             for (int i = 0; i < points.size(); ++i) {
               double& value = points.mutable_data()[i];
               value = solid->known[i / 3] != 0 ? (value - solid->footprint[i % 3]) * std::exp(solid->log_sizes[0][0])
                                                : kNaN;
             }
             return points;
           })
      .def("landmarks", &Model::landmarks)
      .def("shape_model", &Model::shape_model)
      .def("box_around",
           [](const Model& model, const Points& start, int view) {
             return box_of(model.data().landmarks, view, own_shape(model.data().landmarks, start, view));
           })
      .def("mean_in_box",
           [](const Model& model, int view, const Box& box) {
             return map_between({0, 0, 1, 1}, box)(model.data().landmarks.view_model_of(view).in_box);
           })
      .def("default_min_size",
           [](const Model& model, Size image) { return model.data().detector.pyramid.default_min_size(image); })
      .def("search_order",
           [](const Model& model, int view) {
             std::vector<int> names(model.landmarks(view).size());
             for (int k = 0; k < count(names); ++k) names[k] = model.data().landmarks.name_of(view, k);
             return names;
           })
      .def("is_mirrored", [](const Model& model, int view) { return model.data().landmarks.views.at(view).mirrored; })
      .def("classifier",
           [](const Model& model, int view) {
             const LandmarkModel& own = model.data().landmarks;
             require(!own.classifiers.empty(),
                     "this model has no posterior observer: it was trained without the papers' methods");
             return own.classifiers[own.views.at(view).view_model];
           })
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
      .def("detect", &Model::detect, Release());
}

}  // namespace carshape::bindings
