// Anti-aliased resampling that reads only the part of the image that it needs.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/plane.hpp"
#include "base/support.hpp"
#include "image/reader.hpp"
#include "kernels/kernels.hpp"

namespace carshape {

struct Size {
  int width = 0, height = 0;

  Box box() const { return {-0.5, -0.5, static_cast<double>(width), static_cast<double>(height)}; }
};

inline Box extent(const ImageView& image) { return Size{image.width, image.height}.box(); }

/// Owned grey pixels. Rows and columns are padded to whole tiles.
struct Grey {
  Grey() = default;
  explicit Grey(Size visible)
      : size(visible),
        stride(round_up(size.width, kTile)),
        pixels(static_cast<std::size_t>(stride) * round_up(size.height, kTile)) {}

  ImageView view() const { return {pixels.data(), size.width, size.height, stride}; }
  std::uint8_t* row(int y) { return pixels.data() + static_cast<std::ptrdiff_t>(y) * stride; }

  Size size;
  int stride = 0;
  std::vector<std::uint8_t> pixels;
};

void check_image(const ImageView& image);
void check_box(const Box& box, const ImageView& image);

/// The whole image in grey.
Grey to_grey(const ImageView& image);

/// Where the corners of a window's tiles lie in the image, row by row.
template <class Map>
Points mesh_of(Size size, const Map& image_from_window) {
  Points nodes;
  nodes.reserve(static_cast<std::size_t>(size.width / kTile + 2) * (size.height / kTile + 2));
  for (int y = 0; y < size.height + kTile; y += kTile) {
    for (int x = 0; x < size.width + kTile; x += kTile) nodes.push_back(image_from_window(Point{1.0 * x, 1.0 * y}));
  }
  return nodes;
}

/// The corners of the tile in row i and column j of a mesh, as the kernels take them.
template <class Across, class Down>
std::array<float, 8> tile_corners(const Point* mesh, int columns, int i, int j, const Across& across,
                                  const Down& down) {
  std::array<float, 8> corners{};
  for (std::size_t c = 0; c < 4; ++c) {
    const Point node = mesh[(i + c / 2) * (columns + 1) + j + c % 2];
    corners[2 * c] = across(node.x);
    corners[2 * c + 1] = down(node.y);
  }
  return corners;
}

/// Box-filters by a whole factor near the scale (times `blur`), then interpolates. The border repeats.
Grey warp_mesh(const GreyReader& reader, const Points& mesh, Size size, double blur = 1);

/// Square panels of whole tiles, side by side in one strip. Their meshes follow each other, and differ only in place.
Grey warp_panels(const GreyReader& reader, const Points& meshes, int side);

inline Grey warp(const ImageView& image, const Affine& image_from_window, Size size) {
  return warp_mesh(image, mesh_of(size, image_from_window), size);
}

}  // namespace carshape
