// Prints the landmarks of every car in a binary PGM image: find_cars photo.pgm
#include <carshape/carshape.hpp>
#include <fstream>
#include <iomanip>
#include <iostream>

int main(int argc, char** argv) try {
  std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
  std::string magic;
  int width = 0, height = 0, white = 0;
  if (!(file >> magic >> width >> height >> white) || magic != "P5") throw std::runtime_error("give a binary PGM file");
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(width) * height);
  file.ignore().read(reinterpret_cast<char*>(pixels.data()), static_cast<std::streamsize>(pixels.size()));

  const carshape::Model model = carshape::Model::load(MODEL_PATH);
  for (const carshape::Fit& fit : model.detect({pixels.data(), width, height, width})) {
    for (const int k : model.landmarks(fit.view)) {
      std::cout << model.names()[k] << std::setprecision(12) << ' ' << fit.points[k].x << ' ' << fit.points[k].y
                << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
