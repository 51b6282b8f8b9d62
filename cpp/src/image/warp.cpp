#include "image/warp.hpp"

#include <array>
#include <cstring>
#include <optional>

#include "base/buffer.hpp"

namespace carshape {
namespace {

/// The blocks of `factor` px along one axis that cover [low, high], kept inside the image.
struct Span {
  Span() = default;
  Span(double low, double high, double step, int limit)
      : factor(static_cast<int>(std::clamp(step + 0.25, 1.0, static_cast<double>(limit)))) {
    if (factor == 5 || factor == 7) --factor;  // these have no vectorised kernel
    shrinkage = 1.0 / factor;
    const double blocks = limit / factor;  // NOLINT(bugprone-integer-division): whole blocks only
    first = static_cast<int>(std::clamp(place(low), 0.0, blocks - 1));
    length = static_cast<int>(std::clamp(place(high) + 1, 0.0, blocks - 1)) - first + 1;
  }
  double place(double coordinate) const { return (coordinate + 0.5) * shrinkage - 0.5; }
  /// Far-off nodes are drawn in, so that fixed-point coordinates cannot overflow.
  float local(double coordinate) const {
    return static_cast<float>(std::clamp(place(coordinate) - first, -16000.0, 16000.0));
  }

  int factor = 1, first = 0, length = 0;
  double shrinkage = 1;
};

PairedPatch shrink(const GreyReader& reader, const Span& across, const Span& down, Scratch<std::uint16_t>& pairs) {
  const Kernels& kernel = kernels();
  const int stride = round_up(across.length + 1, 64), taps = std::min(down.factor, kMaxTaps);
  const std::size_t run = static_cast<std::size_t>(stride) * across.factor;
  pairs = Scratch<std::uint16_t>(static_cast<std::size_t>(stride) * down.length);
  Scratch<std::uint8_t> bytes(2 * (stride + kMaxTaps * run));
  Scratch<std::uint16_t> sums(run);
  std::uint8_t* shrunken = bytes.data();
  std::uint8_t* runs = shrunken + 2L * stride;
  std::uint16_t* patch = pairs.data();
  const bool whole = across.factor == 1 && taps == 1;
  const int length = whole ? across.length : stride;
  const int left = across.first * across.factor, width = across.length * across.factor;
  constexpr int kAhead = 3;
  const std::uint8_t* upper = nullptr;
  for (std::ptrdiff_t y = 0; y < down.length; ++y) {
    std::array<const std::uint8_t*, kMaxTaps> rows{};
    for (int tap = 0; tap < taps; ++tap) {
      const int offset = taps == down.factor ? tap : (2 * tap + 1) * down.factor / (2 * kMaxTaps);
      const int row = static_cast<int>(down.first + y) * down.factor + offset;
      if (y + kAhead < down.length) reader.prefetch(left, row + kAhead * down.factor, width);
      rows[tap] = reader.run(left, row, width, runs + (2L * tap + y % 2) * run);
    }
    if (!whole)
      kernel.shrink_row(rows.data(), taps, across.factor, across.length, sums.data(), shrunken + y % 2 * stride);
    const std::uint8_t* lower = whole ? rows[0] : shrunken + y % 2 * stride;
    if (y > 0) kernel.pair_rows(upper, lower, length, patch + (y - 1) * stride);
    upper = lower;
  }
  kernel.pair_rows(upper, upper, length, patch + static_cast<std::ptrdiff_t>(down.length - 1) * stride);
  return {patch, across.length, down.length, stride};
}

/// A shrunken copy of the region that some tiles will be sampled from.
class Source {
 public:
  /// `along` and `downward` are one window pixel's steps in the image.
  Source(const GreyReader& reader, const Points& nodes, Point along, Point downward) {
    require(std::all_of(nodes.begin(), nodes.end(), is_finite), "the region to read is not finite");
    const Box region = bounds(nodes);
    constexpr double kLongest = 4000;  // blocks; only scattered panels come near it
    across_ = {region.x, region.x + region.width, std::max(norm({along.x, downward.x}), region.width / kLongest),
               reader.image.width};
    down_ = {region.y, region.y + region.height, std::max(norm({along.y, downward.y}), region.height / kLongest),
             reader.image.height};
    patch_ = shrink(reader, across_, down_, pairs_);
  }

  /// Fills the window's tiles from x = `left`, given their corners row by row.
  void sample(const Point* nodes, int columns, int rows, Grey& window, int left) const {
    const auto sample_tile = kernels().sample_tile;
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        const auto corners = tile_corners(
            nodes, columns, i, j, [&](double x) { return across_.local(x); }, [&](double y) { return down_.local(y); });
        sample_tile(patch_, corners.data(), window.row(i * kTile) + left + std::ptrdiff_t{j} * kTile, window.stride);
      }
    }
  }

 private:
  Span across_, down_;
  Scratch<std::uint16_t> pairs_;
  PairedPatch patch_{};
};

}  // namespace

void check_image(const ImageView& image) {
  require(image.data != nullptr && image.width > 0 && image.height > 0, "image is empty");
  require(image.channels == 1 || image.channels == 3 || image.channels == 4, "image must have 1, 3 or 4 channels");
  require(std::max(image.width, image.height) <= kMaxImageSide, "image is larger than the limit of 65536 px a side");
}

void check_box(const Box& box, const ImageView& image) {
  check_image(image);
  require(std::abs(box.x) + std::abs(box.y) + box.diagonal() < 1e7, "box must be finite, and of a size in px");
  require(box.width >= 1 && box.height >= 1, "box must be x, y, width, height in px, and at least 1 px each way");
  require(area(intersection(box, extent(image))) > 0, "box lies wholly outside the image");
}

Grey to_grey(const ImageView& image) {
  Grey grey({image.width, image.height});
  for (int y = 0; y < image.height; ++y) {
    std::memmove(grey.row(y), GreyReader(image).run(0, y, image.width, grey.row(y)), image.width);
  }
  return grey;
}

Grey warp_mesh(const GreyReader& reader, const Points& mesh, Size size, double blur) {
  Grey window(size);
  const int columns = window.stride / kTile, rows = count(mesh) / (columns + 1) - 1;
  const Point along = (blur / window.stride) * (mesh[columns] - mesh[0]);
  const Point downward = (blur / (rows * kTile)) * (mesh[count(mesh) - columns - 1] - mesh[0]);
  Source(reader, mesh, along, downward).sample(mesh.data(), columns, rows, window, 0);
  return window;
}

Grey warp_panels(const GreyReader& reader, const Points& meshes, int side) {
  const int tiles = side / kTile, nodes = (tiles + 1) * (tiles + 1);
  Grey strip({side * count(meshes) / nodes, side});
  const Point along = (1.0 / kTile) * (meshes[1] - meshes[0]),
              downward = (1.0 / kTile) * (meshes[tiles + 1] - meshes[0]);
  // Short rows are slow to read, so the pixels between the panels are skipped only where there are very many.
  const double step = std::sqrt(std::abs(cross(along, downward)));
  const bool apart = step > 4 && 1.5 * square(step) * count(strip.pixels) < area(bounds(meshes));
  std::optional<Source> source;
  if (!apart) source.emplace(reader, meshes, along, downward);
  for (int first = 0; first < count(meshes); first += nodes) {
    if (apart) source.emplace(reader, Points(&meshes[first], meshes.data() + first + nodes), along, downward);
    source->sample(&meshes[first], tiles, tiles, strip, first / nodes * side);
  }
  return strip;
}

}  // namespace carshape
