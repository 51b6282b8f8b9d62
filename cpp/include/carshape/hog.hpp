// Histograms of oriented gradients, as the robust shape model paper uses them (section 5.2).
#pragma once

#include <cstdint>
#include <vector>

#include "carshape/geometry.hpp"
#include "carshape/image.hpp"

namespace carshape::hog {

/// A 40 x 40 patch holds 4 x 4 blocks of 2 x 2 cells of 9 bins.
inline constexpr int kPatchSide = 40, kBlockLength = 36, kDescriptorLength = 576;

struct Options {
  int cell = 8;   ///< The side of a cell in px: even, 2 to 64.
  int block = 2;  ///< The side of a block in cells: 1 to 4.
  int bins = 9;   ///< Unsigned orientations: 2 to 16.
};

struct Blocks {
  int rows = 0, columns = 0, length = 0;
  std::vector<float> values;  ///< rows x columns x (cell row, cell column, bin)
};

/// L2-Hys blocks, one cell apart, over the whole image.
Blocks blocks(const ImageView& image, const Options& options = {});

/// The descriptor of the patch centred on each point, one after another, in units of 1 / 512.
std::vector<std::uint8_t> descriptors(const ImageView& image, const Points& centres);

}  // namespace carshape::hog
