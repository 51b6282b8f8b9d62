#include "carshape/pgh.hpp"

#include "casts.hpp"

namespace carshape::bindings {

void bind_pgh(py::module_& module) {
  using namespace pgh;
  py::native_enum<Distance>(module, "Distance", "enum.Enum")
      .value("unsigned", Distance::kUnsigned)
      .value("signed", Distance::kSigned)
      .value("radial", Distance::kRadial)
      .finalize();
  py::native_enum<Labels>(module, "Labels", "enum.Enum")
      .value("blurred", Labels::kBlurred)
      .value("summed", Labels::kSummed)
      .value("discriminant", Labels::kDiscriminant)
      .finalize();
  py::native_enum<Choice>(module, "Choice", "enum.Enum")
      .value("nearest_edge", Choice::kNearest)
      .value("paper", Choice::kBestLabel)
      .value("robust", Choice::kRivals)
      .finalize();
  py::class_<Binning>(module, "Binning")
      .def(py::init<double, int, int, int, Distance>())
      .def("__reduce__", &reduce)
      .def(py::pickle(
          [](const Binning& b) {
            return std::tuple(b.radius, b.angle_bins, b.distance_bins, b.along_bins, b.distance);
          },
          [](const std::tuple<double, int, int, int, Distance>& parts) {
            return std::apply([](auto... part) { return Binning{part...}; }, parts);
          }));
  using State =
      std::tuple<std::vector<Edge>, Binning, std::vector<float>, std::vector<float>, std::vector<float>, Labels>;
  py::class_<Wire>(module, "Wire")
      .def(py::init(&learn), Release())
      .def_readonly("edges", &Wire::edges)
      .def("__reduce__", &reduce)
      .def(py::pickle([](const Wire& w) { return State{w.edges, w.binning, w.weights, w.bias, w.presence, w.labels}; },
                      [](const State& parts) {
                        Wire wire = std::apply([](const auto&... part) { return Wire{part...}; }, parts);
                        check(wire, shape::kMaxLandmarks);
                        return wire;
                      }))
      .def("label",
           [](const Wire& wire, const Segments& segments) {
             return to_array(released([&] { return label(wire, segments); }), {count(segments), count(wire.edges), 2});
           })
      .def(
          "search",
          [](const Wire& wire, const shape::Model& model, const Segments& segments, const Points& start, Choice choice,
             const std::optional<std::vector<double>>& reaches, bool propose, const shape::Options& regulariser) {
            Found found = search(model, wire, segments, start,
                                 {choice, reaches.value_or(SearchOptions().reaches), propose, regulariser});
            return std::tuple(found.shape.points, found.shape.covariances, found.coverage);
          },
          Release());
  module.def("trace", &pgh::trace, Release());
  module.def("merge_collinear", &merge_collinear, Release());
  module.def("histograms", [](const Segments& segments, const Binning& b) {
    return to_array(released([&] { return histograms(segments, b); }),
                    {count(segments), b.angle_bins, b.along_bins, b.distance_bins});
  });
}

}  // namespace carshape::bindings
