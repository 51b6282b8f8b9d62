#include "image/colour.hpp"

namespace carshape {

Colours sample_colours(const ImageView& image, const Points& mesh, Size size, int windows) {
  if (image.channels == 1) return {};
  constexpr int kCells = kTile / kCellStep;
  const int across = (size.width + kTile - 1) / kTile, down = (size.height + kTile - 1) / kTile;
  Colours colours{windows * across * kCells, {}};
  colours.cells.resize(static_cast<std::size_t>(colours.columns) * down * kCells);
  const ColourSource source{image.data,       image.width,        image.height,
                            image.row_stride, image.pixel_stride, image.channel_stride};
  const auto bounded = [](double coordinate) { return static_cast<float>(std::clamp(coordinate, -1e9, 1e9)); };
  for (int w = 0; w < windows; ++w) {
    for (int i = 0; i < down; ++i) {
      for (int j = 0; j < across; ++j) {
        const auto corners = tile_corners(mesh.data(), across, w * (down + 1) + i, j, bounded, bounded);
        const int first = (i * colours.columns + w * across + j) * kCells;
        kernels().sample_colours(source, corners.data(), colours.cells[first].data(), 4 * colours.columns);
      }
    }
  }
  return colours;
}

std::vector<Chroma> chroma_of(const Colours& colours) {
  std::vector<Chroma> chroma(colours.cells.size());
  if (!chroma.empty()) kernels().to_chroma(colours.cells.front().data(), count(chroma), chroma.front().data());
  return chroma;
}

}  // namespace carshape
