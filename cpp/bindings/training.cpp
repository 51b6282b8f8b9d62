#include <pybind11/stl/filesystem.h>

#include "casts.hpp"
#include "fit/fit.hpp"
#include "training/calibration.hpp"
#include "training/clusters.hpp"
#include "training/solid.hpp"
#include "training/trainer.hpp"

template <>
struct pybind11::detail::type_caster<carshape::Picture> {
  PYBIND11_TYPE_CASTER(carshape::Picture, const_name("numpy.ndarray"));

  static handle cast(const carshape::Picture& picture, return_value_policy /*policy*/, handle /*parent*/) {
    return carshape::bindings::to_array(picture.in_colour(), {picture.grey.size.height, picture.grey.size.width, 3})
        .release();
  }
};

namespace carshape::bindings {
namespace {

void bind_labels(py::module_& module) {
  py::class_<View>(module, "View")
      .def(py::init<std::string, int, bool, int>())
      .def_readonly("name", &View::name)
      .def_readonly("view_model", &View::view_model)
      .def_readonly("mirrored", &View::mirrored)
      .def_readonly("kind", &View::kind);
  py::class_<LabelledBox>(module, "LabelledBox").def(py::init<Box, int, int, int>());
  py::class_<Scheme>(module, "Scheme")
      .def(py::init<std::vector<std::string>, std::vector<std::string>, std::vector<int>, std::vector<Edge>,
                    std::vector<View>, std::vector<std::vector<int>>, std::vector<std::vector<Edge>>, double, Size>())
      .def(py::init(&scheme_of))
      .def_readwrite("kinds", &Scheme::kinds)
      .def_readwrite("names", &Scheme::names)
      .def_readwrite("mirror", &Scheme::mirror)
      .def_readwrite("skeleton", &Scheme::skeleton)
      .def_readonly("views", &Scheme::views)
      .def_readwrite("landmarks", &Scheme::landmarks);
  py::class_<Example>(module, "Example")
      .def_property_readonly("image", [](const Example& example) { return example.picture.whole(); })
      .def_readonly("box", &Example::box)
      .def_readonly("points", &Example::points)
      .def_readonly("labels", &Example::labels)
      .def_readonly("sharpness", &Example::sharpness);
  py::class_<Trial>(module, "Trial")
      .def_readonly("image", &Trial::image)
      .def_readonly("box", &Trial::box)
      .def_readonly("rough_box", &Trial::rough_box)
      .def_readonly("points", &Trial::points)
      .def_readonly("labels", &Trial::labels)
      .def_readonly("view", &Trial::view);
  module.def("cluster_shapes", &cluster_shapes, Release());
  module.def("match_views", &match_views, Release());
  module.def("roll_spread", &roll_spread, Release());
  module.def("overlap", &overlap);
}

void bind_networks(py::module_& module) {
  py::native_enum<Role>(module, "Role", "enum.Enum")
      .value("proposer", Role::kProposer)
      .value("verifier", Role::kVerifier)
      .value("coarse", Role::kCoarse)
      .value("small", Role::kSmall)
      .value("fine", Role::kFine)
      .value("close", Role::kClose)
      .finalize();
  py::class_<Layer>(module, "Layer")
      .def(py::init<int, int, int, int, int, bool, bool, bool>(), "input"_a, "channels"_a, "kernel"_a = 3,
           "stride"_a = 1, "skip"_a = -1, "rectify"_a = true, "own_weights"_a = false, "placed_bias"_a = false)
      .def("__repr__", [](const Layer& l) {
        return py::repr(
            py::make_tuple(l.input, l.channels, l.kernel, l.stride, l.skip, l.rectify, l.own_weights, l.placed_bias));
      });
  py::class_<Course>(module, "Course").def(py::init<int, int, double, int, double>());
  module.def("design_of", [](const Model& model, Role role) {
    const Network& network = network_of(model.data(), role);
    return std::pair(std::pair(network.window.width, network.window.height), network.layers);
  });
  py::class_<Learner>(module, "Learner")
      .def("advance", &Learner::advance, Release())
      .def("steps_left", &Learner::steps_left)
      .def("checkpoint", [](Learner& learner) { return py::bytes(learner.checkpoint()); })
      .def("restore", &Learner::restore);
}

/// What calibration needs of a fit, before any weights are applied.
void bind_calibration(py::module_& module) {
  py::class_<Alignment>(module, "Alignment")
      .def(py::init([](const Model& model, const ImageView& image, const Box& box, const AlignOptions& options) {
        return released([&] { return align(model.data().landmarks, image, box, options); });
      }))
      .def_readonly("points", &Alignment::points)
      .def_readonly("calibration_name", &Alignment::calibration_name);
  const py::class_<Calibration> opaque(module, "Calibration");
  py::class_<Calibrator>(module, "Calibrator")
      .def(py::init())
      .def("add_object", &Calibrator::add_object)
      .def("add_background", &Calibrator::add_background)
      .def("result", &Calibrator::result, Release());
  module.def(
      "detection_features",
      [](const Model& model, const ImageView& image) {
        const Detector& detector = model.data().detector;
        std::vector<std::pair<Box, DetectionFeatures>> found;
        for (const Found& one :
             confirm(model.data(), image, detector.propose(image, 0, detector.weakest_proposal), {.threshold = 0}))
          found.emplace_back(one.box, one.features);
        return found;
      },
      Release());
  module.def("calibrate_detection", &calibrate_detection, Release());
}

void bind_solids(py::module_& module) {
  py::class_<Cuboid>(module, "Cuboid").def(py::init<Vector3, Vector3, double>());
  py::class_<SolidLabel>(module, "SolidLabel")
      .def(py::init<int, Points, std::vector<std::uint8_t>, Box, Box, std::optional<double>, std::optional<Camera>,
                    std::optional<Cuboid>>());
  py::class_<SolidScheme>(module, "SolidScheme")
      .def(py::init<int, int, std::vector<int>, std::vector<int>, std::optional<Vector3>>());
  py::class_<Solid>(module, "Solid")
      .def("is_metric", &Solid::is_metric)
      .def_readwrite("confidence", &Solid::confidence);
  module.def("learn_solid", &learn_solid, Release());
  module.def("calibrate_pose", &calibrate_pose, Release());
}

}  // namespace

void bind_training(py::module_& module) {
  bind_labels(module);
  bind_networks(module);
  bind_calibration(module);
  bind_solids(module);
  module.attr("MAX_LANDMARKS") = kMaxModelLandmarks;
  module.attr("MAX_VIEWS") = kMaxViews;
  module.attr("MAX_KINDS") = kMaxKinds;
  module.attr("PANEL") = kPanel;
  module.attr("FAILURE") = kFailure;
  module.attr("SMALL_DIAGONAL") = kSmallDiagonal;
  py::class_<Trainer>(module, "Trainer")
      .def(py::init<const Scheme&, const std::filesystem::path&, std::uint64_t, int>())
      .def("start_from", &Trainer::start_from)
      .def("add_scene", &Trainer::add_scene, Release())
      .def("add_example", &Trainer::add_example, Release())
      .def("learn_shapes", &Trainer::learn_shapes, Release())
      .def("learner", &Trainer::learner, py::keep_alive<0, 1>())
      .def("install", &Trainer::install)
      .def("favour_sharpest", &Trainer::favour_sharpest)
      .def("mine_hard_negatives", &Trainer::mine_hard_negatives, Release())
      .def("add_voter", &Trainer::add_voter, Release())
      .def("add_classifier", &Trainer::add_classifier)
      .def("add_edges", &Trainer::add_edges, Release())
      .def("example", &Trainer::example)
      .def("held_out", &Trainer::held_out)
      .def("standard_view", &Trainer::standard_view, Release())
      .def("trial", &Trainer::trial, Release())
      .def("set_sharp_variance", &Trainer::set_sharp_variance)
      .def("set_calibration", &Trainer::set_calibration)
      .def("set_solid", &Trainer::set_solid)
      .def("set_detection_weights", &Trainer::set_detection_weights)
      .def("model", &Trainer::model);
}

}  // namespace carshape::bindings
