#include "carshape/shape.hpp"

#include "base/threads.hpp"
#include "casts.hpp"

namespace carshape::bindings {
namespace {

using Dimensions = std::vector<py::ssize_t>;

Dimensions joined(Dimensions first, std::initializer_list<py::ssize_t> more) {
  first.insert(first.end(), more);
  return first;
}

/// An array of zeros, and its first value.
template <class T>
struct Zeros {
  Zeros(Dimensions dimensions, std::initializer_list<py::ssize_t> more)
      : array(joined(std::move(dimensions), more)), values(array.mutable_data()) {
    std::fill_n(values, array.size(), T{});
  }

  py::array_t<T> array;
  T* values;
};

/// `candidates` is objects (if `batch_axes` is 1) x landmarks x rivals (if there are any) x 2.
py::tuple fit_batch(const shape::Model& model, const Array<double>& candidates, const Array<double>& confidences,
                    int batch_axes, double noise, const shape::Options& options, const Array<double>& starts,
                    int threads) {
  const py::ssize_t landmarks = count(model.mean), modes = count(model.variances);
  require(candidates.ndim() >= batch_axes + 2 && candidates.shape(batch_axes) == landmarks, "points has a wrong shape");
  const Dimensions batch(candidates.shape(), candidates.shape() + batch_axes),
      layout(candidates.shape(), candidates.shape() + candidates.ndim() - 1);
  const py::ssize_t objects = batch.empty() ? 1 : batch[0], rivals = count(layout) > batch_axes + 1 ? layout.back() : 1,
                    each = landmarks * rivals;
  require(rivals > 0, "points must hold at least one candidate for each landmark");
  require(candidates.size() == 2 * objects * each &&
              (confidences.size() == 0 || confidences.size() == objects * each) &&
              (starts.size() == 0 || starts.size() == 2 * objects * landmarks),
          "points, confidence and start must agree in shape");
  require(objects == 1 || !options.keep_hypotheses, "hypotheses are kept for one object only");
  const Zeros<double> points(batch, {landmarks, 2}), covariances(batch, {landmarks, 2, 2}), support(layout, {}),
      coefficients(batch, {modes});
  const Zeros<bool> subset(layout, {}), inliers(batch, {landmarks});
  std::vector<double> hypotheses;
  const auto rows = [](const Array<double>& array, py::ssize_t n, py::ssize_t length) {
    const auto* first = reinterpret_cast<const Point*>(array.data());
    return array.size() == 0 ? Points() : Points(first + n * length, first + (n + 1) * length);
  };
  const auto fit_one = [&](py::ssize_t n) {
    const Points own = rows(candidates, n, each);
    const auto chances = confidences.size() > 0 ? span_of(confidences).subspan(n * each, each) : span_of(confidences);
    const auto seen = shape::observe(model, own, {chances.begin(), chances.end()}, noise);
    const shape::Result result = shape::fit(model, seen, options, rows(starts, n, landmarks));
    for (py::ssize_t k = 0, place = n * landmarks; k < landmarks; ++k, ++place) {
      std::ranges::copy(std::array{result.points[k].x, result.points[k].y}, points.values + 2 * place);
      write_full(result.covariances[k], covariances.values + 4 * place);
    }
    std::ranges::copy(result.coefficients, coefficients.values + n * modes);
    std::vector<double> believed(landmarks);
    for (py::ssize_t i = 0, place = 0; i < count(seen); ++i, ++place) {
      while (place < seen[i].landmark * rivals || !is_finite(own[place]) || (!chances.empty() && chances[place] == 0))
        ++place;
      support.values[n * each + place] = result.support[i];
      believed[seen[i].landmark] += result.support[i];  // rivals that agree share their support
      inliers.values[n * landmarks + seen[i].landmark] = believed[seen[i].landmark] > 0.5;
      subset.values[n * each + place] = std::ranges::count(result.subset, i) > 0;
    }
    for (const Points& shape : result.hypotheses) {
      for (const Point p : shape) hypotheses.insert(hypotheses.end(), {p.x, p.y});
    }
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
  return py::make_tuple(
      points.array, covariances.array, support.array, subset.array, coefficients.array, inliers.array,
      py::array_t<double>(Dimensions{count(hypotheses) / (2 * landmarks), landmarks, 2}, hypotheses.data()));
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
      .def("__reduce__", &reduce)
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
