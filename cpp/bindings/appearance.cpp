// HOG and forests.
#include "align/observers/posterior.hpp"
#include "casts.hpp"

namespace carshape::bindings {
namespace {

py::array_t<float> to_map(hog::Blocks blocks) {
  return to_array(std::move(blocks.values), {blocks.rows, blocks.columns, blocks.length});
}

void bind_hog(py::module_& module) {
  module.def("hog_blocks", [](const ImageView& image, int cell, int block, int bins) {
    return to_map(released([&] { return hog::blocks(image, {cell, block, bins}); }));
  });
  module.def("hog_descriptors", [](const ImageView& image, const Points& centres) {
    return to_array(released([&] { return hog::descriptors(image, centres); }),
                    {count(centres), hog::kDescriptorLength});
  });
  module.def("check_image", &check_image);
  module.def("to_grey", &to_grey, Release());
  module.def(
      "standard_window",
      [](const ImageView& image, const Box& box, double margin) {
        check_box(box, image);
        const double step = box.diagonal() / kStandardDiagonal;
        const Size size{static_cast<int>(box.width / step + 2 * margin),
                        static_cast<int>(box.height / step + 2 * margin)};
        const Affine frame = Affine::scaling(step, step).pinned(size.box().centre(), box.centre());
        return std::tuple(warp(image, frame, size), step, std::pair(frame.origin.x, frame.origin.y));
      },
      Release());
}

void bind_forest(py::module_& module) {
  using forest::Forest;
  using State = std::tuple<int, Array<int>, Array<std::uint8_t>>;
  const auto state = [](const Forest& f) {
    const py::ssize_t nodes = py::ssize_t{1} << f.depth;
    std::vector<int> tests;
    for (const forest::Test& test : f.tests) tests.insert(tests.end(), {test.first, test.second, test.threshold});
    return State(f.features, to_array(std::move(tests), {f.trees, nodes, 3}),
                 to_array(f.leaves, {f.trees, nodes, f.outputs}));
  };
  const auto restore = [](const State& parts) {
    const auto& [features, tests, leaves] = parts;
    Forest f{features,
             static_cast<int>(leaves.shape(2)),
             static_cast<int>(leaves.shape(0)),
             std::ilogb(leaves.shape(1)),
             {},
             {leaves.data(), leaves.data() + leaves.size()}};
    for (const int* t = tests.data(); t + 3 <= tests.data() + tests.size(); t += 3) {
      f.tests.push_back(
          {static_cast<std::uint16_t>(t[0]), static_cast<std::uint16_t>(t[1]), static_cast<std::int16_t>(t[2])});
    }
    forest::check(f);
    return f;
  };
  py::class_<forest::Options>(module, "ForestOptions")
      .def(py::init())
      .def_readonly("trees", &forest::Options::trees)
      .def_readonly("depth", &forest::Options::depth)
      .def_readonly("samples", &forest::Options::samples)
      .def_readonly("candidates", &forest::Options::candidates);
  py::class_<Forest>(module, "Forest")
      .def(py::init([](const Array<std::uint8_t>& descriptors, const Array<int>& labels, int classes, bool balanced,
                       int trees, int depth, int samples, int candidates, std::uint64_t seed, int threads) {
             const forest::Options options{.trees = trees,
                                           .depth = depth,
                                           .samples = samples,
                                           .candidates = candidates,
                                           .seed = seed,
                                           .threads = threads};
             return released([&] {
               return forest::grow_classifier(span_of(descriptors), static_cast<int>(descriptors.shape(1)),
                                              span_of(labels), classes, balanced, options);
             });
           }),
           "descriptors"_a, "labels"_a, "classes"_a, "balanced"_a, "trees"_a, "depth"_a, "samples"_a, "candidates"_a,
           "seed"_a, "threads"_a)
      .def_readonly("features", &Forest::features)
      .def("arrays", state)
      .def("__reduce__", &reduce)
      .def(py::pickle(state, restore))
      .def("posteriors",
           [](const Forest& f, const Array<std::uint8_t>& descriptors) {
             return to_array(released([&] { return forest::predict(f, span_of(descriptors)); }),
                             {descriptors.size() / f.features, f.outputs});
           })
      .def("posterior_map", [](const Forest& f, const ImageView& image) {
        return to_map(released([&] { return posterior_map(f, to_grey(image)); }));
      });
}

}  // namespace

void bind_appearance(py::module_& module) {
  bind_hog(module);
  bind_forest(module);
}

}  // namespace carshape::bindings
