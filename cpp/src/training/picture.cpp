#include "training/picture.hpp"

namespace carshape {
namespace {

/// Takes a mesh to a finer or coarser grid over the same area.
Affine regridded(double factor) { return Affine::scaling(factor, factor).pinned({-0.5, -0.5}, {-0.5, -0.5}); }

/// `region` is drawn out to whole pixels and in to the image, and `mesh` is moved to match.
ImageView part_of(ImageView image, const Box& region, Points& mesh) {
  const auto within = [](double place, int low, int high) {
    return static_cast<int>(std::clamp<double>(place, low, high));
  };
  const int left = within(region.x, 0, image.width - 1), top = within(region.y, 0, image.height - 1);
  image.data += top * image.row_stride + left * image.pixel_stride;
  image.width = within(std::ceil(region.x + region.width), left + 1, image.width) - left;
  image.height = within(std::ceil(region.y + region.height), top + 1, image.height) - top;
  for (Point& node : mesh) node = node - Point{1.0 * left, 1.0 * top};
  return image;
}

}  // namespace

Picture::Picture(const ImageView& image) : grey(to_grey(image)) {
  const double factor = 1.0 * step / kCellStep;
  const Size size{static_cast<int>(image.width / factor) + 1, static_cast<int>(image.height / factor) + 1};
  ImageView coloured = image;
  if (image.channels == 1) std::tie(coloured.channels, coloured.channel_stride) = std::pair(3, 0);
  colours = sample_colours(coloured, mesh_of(size, regridded(factor)), size);
}

Picture Picture::window(const Points& mesh, Size size, double blur, std::optional<Box> region) const {
  const Box kept = region.value_or(Box{0, 0, 1.0 * grey.size.width, 1.0 * grey.size.height});
  Points fine = mesh, coarse = regridded(1.0 / step)(mesh);
  const ImageView pixels = part_of(grey.view(), kept, fine);
  const ImageView cells =
      part_of(colours.view(), {kept.x / step, kept.y / step, kept.width / step, kept.height / step}, coarse);
  const Box wanted = intersection(bounds(coarse), extent(cells));  // fetched while the grey is warped
  for (int y = 0; wanted.width >= 1 && y < static_cast<int>(wanted.height); ++y)
    GreyReader(cells).prefetch(static_cast<int>(wanted.x), static_cast<int>(wanted.y) + y,
                               static_cast<int>(wanted.width));
  return {warp_mesh(pixels, fine, size, blur), sample_colours(cells, coarse, size)};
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
