// Calibrates a camera from its frames, then prints each car's frame, id and speed: traffic FRAMES_A_SECOND *.pgm
#include <cmath>
#include <iomanip>
#include <iostream>

#include "pgm.hpp"

int main(int argc, char** argv) try {
  const double rate = std::stod(argc > 2 ? argv[1] : "");
  const carshape::Model model = carshape::Model::load(MODEL_PATH);
  carshape::CameraCalibrator calibrator(model);
  for (int n = 2; n < argc; ++n) calibrator.add(Pgm(argv[n]).view());

  carshape::Tracker tracker(model, {.camera = calibrator.solve().camera});
  for (int frame = 0; frame + 2 < argc; ++frame) {
    for (const carshape::Fit& fit : tracker.update(Pgm(argv[frame + 2]).view(), frame / rate)) {
      if (!fit.pose || !fit.pose->placement || !fit.pose->placement->velocity) continue;
      const auto [x, y, z] = *fit.pose->placement->velocity;
      std::cout << frame << ' ' << fit.track_id << ' ' << std::setprecision(9) << std::hypot(x, y, z) << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
