#include "casts.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace carshape::bindings;
  module.def("cpu_level", &carshape::cpu_level);
  module.attr("STANDARD_DIAGONAL") = carshape::kStandardDiagonal;
  bind_appearance(module);
  bind_shape(module);
  bind_pgh(module);
  bind_model(module);
  bind_video(module);
  bind_training(module);
}
