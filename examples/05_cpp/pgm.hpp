#pragma once

#include <carshape/carshape.hpp>
#include <fstream>

/// A binary PGM image.
struct Pgm {
  explicit Pgm(const char* path) {
    std::ifstream file(path, std::ios::binary);
    std::string magic;
    int white = 0;
    if (!(file >> magic >> width >> height >> white) || magic != "P5")
      throw std::runtime_error("give binary PGM files");
    pixels.resize(static_cast<std::size_t>(width) * height);
    file.ignore().read(reinterpret_cast<char*>(pixels.data()), static_cast<std::streamsize>(pixels.size()));
  }
  carshape::ImageView view() const { return {pixels.data(), width, height, width}; }

  int width = 0, height = 0;
  std::vector<std::uint8_t> pixels;
};
