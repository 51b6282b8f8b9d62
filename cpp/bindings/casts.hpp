// Conversions between NumPy arrays and the core's plain types. They run before the GIL is released.
#pragma once

#include <pybind11/native_enum.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "image/warp.hpp"

namespace carshape::bindings {

namespace py = pybind11;
using namespace pybind11::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Release = py::call_guard<py::gil_scoped_release>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// Hands a vector to NumPy without a copy.
template <class T>
py::array_t<T> to_array(std::vector<T> values, const std::vector<py::ssize_t>& shape) {
  auto* owned = new std::vector<T>(std::move(values));
  return py::array_t<T>(shape, owned->data(),
                        py::capsule(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); }));
}

inline py::array_t<bool> to_flags(const std::vector<std::uint8_t>& values) {
  py::array_t<bool> flags(count(values));
  std::copy(values.begin(), values.end(), flags.mutable_data());
  return flags;
}

/// Writes all four entries, and returns their end.
inline double* write_full(const Symmetric& m, double* out) {
  return std::ranges::copy(std::array{m.xx, m.xy, m.xy, m.yy}, out).out;
}

template <class Work>
auto released(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

/// A __reduce__ for a class with py::pickle. Without it, protocols 0 and 1 abort the interpreter.
inline py::tuple reduce(const py::object& self) {
  return py::make_tuple(py::module_::import("copyreg").attr("__newobj__"), py::make_tuple(py::type::of(self)),
                        self.attr("__getstate__")());
}

void bind_appearance(py::module_& module);
void bind_shape(py::module_& module);
void bind_pgh(py::module_& module);
void bind_model(py::module_& module);
void bind_video(py::module_& module);
void bind_training(py::module_& module);

}  // namespace carshape::bindings

namespace pybind11::detail {

template <>
struct type_caster<carshape::ImageView> {
  PYBIND11_TYPE_CASTER(carshape::ImageView, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    if (!isinstance<array>(source)) {
      throw type_error("image must be a NumPy array, not " +
                       std::string(source.is_none() ? "None: was the file read?" : Py_TYPE(source.ptr())->tp_name));
    }
    pixels = reinterpret_borrow<array>(source);
    if (pixels.dtype().char_() != 'B')
      throw type_error("image must have dtype uint8, not " + std::string(str(pixels.dtype())));
    carshape::require(pixels.size() > 0, "image is empty");
    carshape::require(pixels.ndim() == 2 || pixels.ndim() == 3,
                      "image must have the shape (height, width) or (height, width, channels)");
    const auto side = [&](int axis) {
      return static_cast<int>(std::min<ssize_t>(pixels.shape(axis), carshape::kMaxImageSide + 1));
    };
    value = {static_cast<const std::uint8_t*>(pixels.data()), side(1), side(0), pixels.strides(0),
             pixels.ndim() == 3 ? side(2) : 1};
    value.pixel_stride = pixels.strides(1);
    value.channel_stride = pixels.ndim() == 3 ? pixels.strides(2) : 1;
    carshape::check_image(value);
    return true;
  }

  array pixels = reinterpret_steal<array>(handle());
};

template <>
struct type_caster<carshape::Grey> {
  PYBIND11_TYPE_CASTER(carshape::Grey, const_name("numpy.ndarray"));

  static handle cast(const carshape::Grey& grey, return_value_policy /*policy*/, handle /*parent*/) {
    return array_t<std::uint8_t>({grey.size.height, grey.size.width}, {grey.stride, 1}, grey.pixels.data()).release();
  }
};

template <>
struct type_caster<carshape::Box> {
  PYBIND11_TYPE_CASTER(carshape::Box, const_name("tuple[float, float, float, float]"));

  bool load(handle source, bool /*convert*/) {
    make_caster<std::array<double, 4>> numbers;
    if (source.is_none() || !numbers.load(source, true))
      throw value_error("box must be four numbers: x, y, width, height");
    const std::array<double, 4>& n = numbers;
    value = {n[0], n[1], n[2], n[3]};
    return true;
  }
  static handle cast(const carshape::Box& box, return_value_policy /*policy*/, handle /*parent*/) {
    return make_tuple(box.x, box.y, box.width, box.height).release();
  }
};

template <>
struct type_caster<carshape::Size> {
  PYBIND11_TYPE_CASTER(carshape::Size, const_name("tuple[int, int]"));

  bool load(handle source, bool /*convert*/) {
    std::tie(value.width, value.height) = source.cast<std::pair<int, int>>();
    return true;
  }
};

/// A vector of structs that are nothing but `Scalar`s, as an array of the shape (n, Tail...).
template <class Item, class Scalar, ssize_t... Tail>
struct RowsCaster {
  static_assert(sizeof(Item) == sizeof(Scalar) * (Tail * ...));
  PYBIND11_TYPE_CASTER(std::vector<Item>, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    const auto rows = carshape::bindings::Array<Scalar>::ensure(source);
    if (!rows || rows.size() % (Tail * ...) != 0) return false;
    const auto* first = reinterpret_cast<const Item*>(rows.data());
    value.assign(first, first + rows.size() / (Tail * ...));
    return true;
  }
  static handle cast(const std::vector<Item>& items, return_value_policy /*policy*/, handle /*parent*/) {
    return array_t<Scalar>(std::vector<ssize_t>{static_cast<ssize_t>(items.size()), Tail...},
                           reinterpret_cast<const Scalar*>(items.data()))
        .release();
  }
};

template <>
struct type_caster<carshape::Points> : RowsCaster<carshape::Point, double, 2> {};
template <>
struct type_caster<std::vector<carshape::Segment>> : RowsCaster<carshape::Segment, double, 2, 2> {};
template <>
struct type_caster<std::vector<carshape::Edge>> : RowsCaster<carshape::Edge, int, 2> {};

template <>
struct type_caster<std::vector<carshape::Symmetric>> {
  PYBIND11_TYPE_CASTER(std::vector<carshape::Symmetric>, const_name("numpy.ndarray"));

  static handle cast(const std::vector<carshape::Symmetric>& matrices, return_value_policy /*policy*/,
                     handle /*parent*/) {
    array_t<double> full(std::vector<ssize_t>{static_cast<ssize_t>(matrices.size()), 2, 2});
    double* out = full.mutable_data();
    for (const carshape::Symmetric& m : matrices) out = carshape::bindings::write_full(m, out);
    return full.release();
  }
};

}  // namespace pybind11::detail
