// Prints the landmarks of every car in a photo: find_cars photo.pgm
#include <iomanip>
#include <iostream>

#include "pgm.hpp"

int main(int argc, char** argv) try {
  const Pgm photo(argc == 2 ? argv[1] : "");
  const carshape::Model model = carshape::Model::load(MODEL_PATH);
  for (const carshape::Fit& fit : model.detect(photo.view())) {
    for (const int k : model.landmarks(fit.view)) {
      std::cout << model.names()[k] << std::setprecision(12) << ' ' << fit.points[k].x << ' ' << fit.points[k].y
                << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
