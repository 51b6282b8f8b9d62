#include "training/picture.hpp"

namespace carshape {
Picture::Picture(const ImageView& image) : grey(to_grey(image)) {
  const double factor = 1.0 * step / kCellStep;
  const Size size{static_cast<int>(image.width / factor) + 1, static_cast<int>(image.height / factor) + 1};
  ImageView coloured = image;
  if (image.channels == 1) std::tie(coloured.channels, coloured.channel_stride) = std::pair(3, 0);
  colours = sample_colours(coloured, mesh_of(size, regridded(factor)), size);
}

std::vector<std::uint8_t> Picture::in_colour() const {
  const Grey shades = colours.cells.empty() ? Grey() : to_grey(colours.view());
  const std::size_t length = 3UL * grey.size.width;
  std::vector<std::uint8_t> pixels(length * grey.size.height);
  std::vector<std::int16_t> lifts(length + 3UL * step);  // from grey to each channel, along a row
  for (int y = 0; y < grey.size.height; ++y) {
    for (int cell = 0; !colours.cells.empty() && y % step == 0 && cell * step < grey.size.width; ++cell) {
      const Colour& colour = colours.cells[y / step * colours.columns + cell];
      const int shade = shades.pixels[y / step * shades.stride + cell];
      for (int i = 0; i < 3 * step; ++i) lifts[3 * step * cell + i] = static_cast<std::int16_t>(colour[i % 3] - shade);
    }
    std::uint8_t* __restrict row = &pixels[y * length];
    for (int x = 0, width = grey.size.width; x < width; ++x)
      std::fill_n(row + 3L * x, 3, grey.pixels[y * grey.stride + x]);
    for (std::size_t i = 0; i < length; ++i)
      row[i] =
          static_cast<std::uint8_t>(std::clamp<std::int16_t>(static_cast<std::int16_t>(row[i] + lifts[i]), 0, 255));
  }
  return pixels;
}

}  // namespace carshape
