#include "carshape/shape.hpp"

#include "casts.hpp"

namespace carshape::bindings {
namespace {

/// Fits a batch. `candidates` is objects x landmarks x rivals x 2; the support comes back in the same layout.
py::tuple fit_batch(const shape::Model& model, const Array<double>& candidates, const Array<double>& confidences,
                    py::ssize_t rivals, double noise, const shape::Options& options, const Points& starts,
                    int threads) {
  require(rivals > 0, "points must hold at least one candidate for each landmark");
  const py::ssize_t landmarks = count(model.mean), each = landmarks * rivals, objects = candidates.size() / (2 * each);
  require(candidates.size() == 2 * objects * each &&
              (confidences.size() == 0 || confidences.size() == objects * each) &&
              (starts.empty() || count(starts) == objects * landmarks),
          "points, confidence and start must agree in shape");
  require(objects == 1 || !options.keep_hypotheses, "hypotheses are kept for one object only");
  const auto* all = reinterpret_cast<const Point*>(candidates.data());
  Points points(objects * landmarks);
  std::vector<Symmetric> covariances(points.size());
  std::vector<double> support(objects * each), coefficients(objects * model.variances.size());
  std::vector<std::uint8_t> subset(support.size()), inliers(points.size());
  Points hypotheses;
  const auto fit_one = [&](py::ssize_t n) {
    const Points own(all + n * each, all + (n + 1) * each);
    const auto chances =
        span_of(confidences).subspan(confidences.size() > 0 ? n * each : 0, confidences.size() > 0 ? each : 0);
    const auto start = std::span(starts).subspan(starts.empty() ? 0 : n * landmarks, starts.empty() ? 0 : landmarks);
    const auto seen = shape::observe(model, own, {chances.begin(), chances.end()}, noise);
    shape::Result result = shape::fit(model, seen, options, {start.begin(), start.end()});
    std::copy(result.points.begin(), result.points.end(), points.begin() + n * landmarks);
    std::copy(result.covariances.begin(), result.covariances.end(), covariances.begin() + n * landmarks);
    std::copy(result.coefficients.begin(), result.coefficients.end(),
              coefficients.begin() + n * count(model.variances));
    for (py::ssize_t i = 0, place = 0; i < count(seen); ++i, ++place) {
      while (place < seen[i].landmark * rivals || !is_finite(own[place]) || (!chances.empty() && chances[place] == 0))
        ++place;
      support[n * each + place] = result.support[i];
      if (result.support[i] > 0.5) inliers[n * landmarks + seen[i].landmark] = 1;
      subset[n * each + place] = std::count(result.subset.begin(), result.subset.end(), i);
    }
    for (const Points& shape : result.hypotheses) hypotheses.insert(hypotheses.end(), shape.begin(), shape.end());
  };
  released([&] {
    parallel_for(static_cast<int>(objects), threads, [&](int n) {
      try {
        fit_one(n);
      } catch (const std::invalid_argument& error) {
        throw std::invalid_argument((objects > 1 ? "object " + std::to_string(n) + ": " : "") + error.what());
      }
    });
  });
  const auto reals = [](const std::vector<double>& values) {
    return py::array_t<double>(count(values), values.data());
  };
  return py::make_tuple(points, covariances, reals(support), to_flags(subset), reals(coefficients), to_flags(inliers),
                        hypotheses);
}

}  // namespace

void bind_shape(py::module_& module) {
  using shape::Method;
  using shape::Options;
  py::native_enum<Method>(module, "Regulariser", "enum.Enum")
      .value("ransac", Method::kRansac)
      .value("gaussian", Method::kGaussian)
      .value("bpsi", Method::kBpsi)
      .value("em", Method::kEm)
      .value("btsm", Method::kBtsm)
      .value("asm", Method::kAsm)
      .finalize();
  py::class_<Options>(module, "ShapeOptions")
      .def(py::init())
      .def_readwrite("method", &Options::method)
      .def_readwrite("subsets", &Options::subsets)
      .def_readwrite("subset_size", &Options::subset_size)
      .def_readwrite("em_steps", &Options::em_steps)
      .def_readwrite("fixed_noise", &Options::fixed_noise)
      .def_readwrite("keep_hypotheses", &Options::keep_hypotheses)
      .def_readwrite("seed", &Options::seed);
  using State = std::tuple<Points, std::vector<double>, std::vector<double>, double>;
  const auto state = [](const shape::Model& m) { return State{m.mean, m.modes, m.variances, m.noise}; };
  py::class_<shape::Model>(module, "ShapeModel")
      .def(py::init(&shape::learn), Release())
      .def("arrays", state)
      .def(py::pickle(state,
                      [](const State& parts) {
                        const shape::Model model{std::get<0>(parts), std::get<1>(parts), std::get<2>(parts),
                                                 std::get<3>(parts)};
                        shape::check(model);
                        return model;
                      }))
      .def("fit", &fit_batch);
  module.def("subsets_needed", &shape::subsets_needed);
}

}  // namespace carshape::bindings
