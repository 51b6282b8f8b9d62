// A Fit crosses as a tuple in the order of the Python class's fields, and so does its Pose.
#pragma once

#include "carshape/model.hpp"
#include "casts.hpp"

namespace carshape::bindings {

inline py::array_t<double> copy_of(const double* values, std::initializer_list<py::ssize_t> shape) {
  py::array_t<double> array(shape);
  std::copy_n(values, array.size(), array.mutable_data());
  return array;
}

inline py::object row_of(const Pose& pose) {
  py::tuple angles = py::make_tuple(pose.azimuth, pose.elevation, pose.roll, pose.confidence, pose.projected,
                                    pose.projected_corners, copy_of(pose.rotation.data(), {3, 3}));
  if (!pose.placement) return angles;
  const Placement& placed = *pose.placement;
  return angles +
         py::make_tuple(copy_of(placed.position.data(), {3}), copy_of(placed.covariance.data(), {3, 3}),
                        copy_of(placed.size.data(), {3}), copy_of(placed.points[0].data(), {count(placed.points), 3}),
                        copy_of(placed.corners[0].data(), {8, 3}),
                        placed.ground ? py::object(copy_of(&placed.ground->x, {2})) : py::none(), placed.heading,
                        placed.velocity ? py::object(copy_of(placed.velocity->data(), {3})) : py::none());
}

}  // namespace carshape::bindings

template <>
struct pybind11::detail::type_caster<carshape::Fit> {
  PYBIND11_TYPE_CASTER(carshape::Fit, const_name("tuple"));

  static handle cast(const carshape::Fit& fit, return_value_policy /*policy*/, handle /*parent*/) {
    using namespace carshape::bindings;
    return pybind11::make_tuple(fit.points, copy_of(fit.confidence.data(), {carshape::count(fit.confidence)}),
                                to_flags(fit.inliers), fit.covariance, fit.view, fit.box, fit.score, fit.track_id,
                                fit.kind, fit.pose ? row_of(*fit.pose) : none())
        .release();
  }
};
