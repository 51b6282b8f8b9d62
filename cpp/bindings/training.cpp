#include "casts.hpp"
#include "search/detect.hpp"
#include "search/frame.hpp"
#include "training/workshop.hpp"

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

Size to_size(std::pair<int, int> size) { return {size.first, size.second}; }

void add_example(Workshop& shop, const ImageView& image, std::vector<Box> boxes, int pattern, int view,
                 int mirrored_view, Points points, std::vector<std::uint8_t> labels, double weight, bool held_out) {
  Example example{
      {Picture(image), std::move(boxes)}, pattern, view, mirrored_view, std::move(points), std::move(labels)};
  if (held_out) return shop.held_out.push_back(std::move(example));
  (pattern < 0 ? shop.corpus.box_examples : shop.corpus.examples).add(std::move(example), weight);
}

/// What calibration needs of a fit, before any weights are applied.
void bind_evidence(py::module_& module) {
  module.def(
      "alignment_clues",
      [](const Model& model, const ImageView& image, const Box& box, const AlignOptions& options) {
        const Alignment found = align(model.data(), image, box, {}, options);
        return std::tuple(found.points, found.covariances, found.clues, found.object);
      },
      Release());
  module.def(
      "detection_clues",
      [](const Model& model, const ImageView& image) {
        std::vector<std::pair<Box, DetectionClues>> found;
        for (const Detection& detection : detect(model.data(), image, {0, 64}))
          found.emplace_back(detection.alignment.box, detection.clues);
        return found;
      },
      Release());
  module.def("overlap", &overlap);
}

}  // namespace

void bind_training(py::module_& module) {
  bind_evidence(module);
  module.attr("MAX_LANDMARKS") = kMaxModelLandmarks;
  module.attr("MAX_VIEWS") = kMaxViews;
  module.attr("PANEL") = kPanel;
  py::native_enum<Role>(module, "Role", "enum.Enum")
      .value("scout", Role::kScout)
      .value("judge", Role::kJudge)
      .value("coarse", Role::kCoarse)
      .value("fine", Role::kFine)
      .value("close", Role::kClose)
      .finalize();
  py::class_<Layer>(module, "Layer")
      .def(py::init<int, int, int, int, int, bool, bool, bool>(), "input"_a, "channels"_a, "kernel"_a = 3,
           "stride"_a = 1, "skip"_a = -1, "rectify"_a = true, "own_weights"_a = false, "placed_bias"_a = false);
  py::class_<Learner>(module, "Learner").def("inherit", &Learner::inherit).def("advance", &Learner::advance, Release());
  py::class_<Workshop>(module, "Workshop")
      .def(py::init([](std::vector<std::string> names, std::vector<int> mirror, std::vector<Edge> skeleton,
                       const std::vector<std::tuple<std::string, int, bool>>& views, double roll, std::uint64_t seed,
                       int threads) {
        auto shop = std::make_unique<Workshop>();
        shop->model.names = std::move(names);
        shop->model.mirror = std::move(mirror);
        shop->model.skeleton = std::move(skeleton);
        for (const auto& [name, pattern, mirrored] : views) shop->model.views.push_back({name, pattern, mirrored});
        std::tie(shop->corpus.roll, shop->seed, shop->threads) = std::tie(roll, seed, threads);
        return shop;
      }))
      .def("add_scene", [](Workshop& shop, const ImageView& image, std::vector<Box> boxes,
                           double weight) { shop.corpus.scenes.add({Picture(image), std::move(boxes)}, weight); })
      .def("add_example", &add_example)
      .def(
          "add_pattern",
          [](Workshop& shop, std::vector<int> landmarks, std::vector<Edge> middles, std::pair<int, int> window) {
            shop.add_pattern(std::move(landmarks), std::move(middles), to_size(window));
          },
          Release())
      .def(
          "learner",
          [](const Workshop& shop, Role role, std::vector<Layer> layers, std::pair<int, int> window, int steps,
             int batch) { return shop.learner(role, std::move(layers), to_size(window), steps, batch); },
          py::keep_alive<0, 1>())
      .def("borrow_examples", &Workshop::borrow_examples, Release())
      .def("install", &Workshop::install)
      .def("mine_decoys", &Workshop::mine_decoys, Release())
      .def("grow_voter", &Workshop::grow_voter, Release())
      .def("learn_profiles", &Workshop::learn_profiles, Release())
      .def("standard_view", &Workshop::standard_view, Release())
      .def("labels", [](const Workshop& shop, int index) { return shop.corpus.examples.items.at(index).labels; })
      .def("example",
           [](const Workshop& shop, int index) {
             const Example& example = shop.corpus.examples.items.at(index);
             return std::tuple(example.photo.picture, example.box(), example.points);
           })
      .def(
          "trial",
          [](const Workshop& shop, int example, int copy, bool hard) {
            Trial t = shop.trial(example, copy, hard);
            return std::tuple(std::move(t.image), t.box, t.rough_box, t.points, t.labels, t.view);
          },
          Release())
      .def("set_classifier", [](Workshop& shop, int pattern,
                                const forest::Forest& forest) { shop.model.patterns.at(pattern).classifier = forest; })
      .def("set_wire",
           [](Workshop& shop, int pattern, const pgh::Wire& wire) { shop.model.patterns.at(pattern).wire = wire; })
      .def("set_sharp_variance", [](Workshop& shop, double variance) { shop.model.sharp_variance = variance; })
      .def("calibrate",
           [](Workshop& shop, Method method, const Clues& point, const Clues& object, double covariance) {
             shop.model.calibrations.at(static_cast<int>(method)) = {point, object, covariance};
           })
      .def("calibrate_detection", [](Workshop& shop, const DetectionClues& weights) { shop.model.detection = weights; })
      .def("model", [](const Workshop& shop) { return finish(shop.model); });
}

}  // namespace carshape::bindings
