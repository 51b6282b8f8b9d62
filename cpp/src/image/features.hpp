// Maps of HOG features, computed once per window and shared by all its landmarks.
#pragma once

#include <cstdint>
#include <vector>

#include "image/colour.hpp"

namespace carshape {

struct FeatureMap {
  int columns = 0, rows = 0, depth = 0;
  std::vector<std::uint8_t> values;
  std::vector<Chroma> chroma{};  // one for each cell, or none

  int place(int column, int row) const { return (row * columns + column) * depth; }
  /// Where the values of side x side cells, `spacing` apart, lie relative to the top left one.
  std::vector<int> patch_offsets(int side, int spacing) const;
};

/// Overlapping 8 px cells, kCellStep apart: 9 unsigned orientations, 6 signed ones and the energy, each divided by
/// the neighbourhood's energy and square-rooted. Networks and voting forests read these.
/// A strip from warp_panels gives its `panel` width, so that each panel is described by itself.
FeatureMap cell_features(const Grey& window, const Colours& colours = {}, int panel = 0);

/// The same, straight from an image.
FeatureMap window_features(const GreyReader& reader, const Affine& image_from_window, Size size, bool with_chroma);
/// A square panel of whole tiles around each centre, side by side in one strip. Only the map's linear part counts.
FeatureMap panel_features(const GreyReader& reader, const Affine& image_from_panel, const Points& centres, int side,
                          bool with_chroma);

inline constexpr int kBlockStep = 2;

/// The paper's blocks at every kBlockStep px. patch_offsets(4, 4) from block (i, j) gives the descriptor of the patch
/// whose top left pixel is (2i, 2j).
FeatureMap block_features(const Grey& window);

}  // namespace carshape
