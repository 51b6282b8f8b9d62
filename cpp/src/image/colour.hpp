// Colour beside HOG. It changes slowly, so each cell has one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "image/warp.hpp"

namespace carshape {

inline constexpr int kCellStep = 4, kChromaChannels = 4;

/// Blue, green, red, and a byte to ignore.
using Colour = std::array<std::uint8_t, 4>;

/// A window's mean colours, cell by cell. A grey image gives none.
struct Colours {
  ImageView view() const { return {cells.front().data(), columns, count(cells) / columns, 4L * columns, 4}; }

  int columns = 0;
  std::vector<Colour> cells;
};

/// `mesh` has the tile corners of windows that stand side by side, one window after another.
Colours sample_colours(const ImageView& image, const Points& mesh, Size size, int windows = 1);

/// How red, green, yellow and blue a colour is, from 0 to 127, whatever its brightness. Grey has none of them.
using Chroma = std::array<std::uint8_t, kChromaChannels>;

std::vector<Chroma> chroma_of(const Colours& colours);

}  // namespace carshape
