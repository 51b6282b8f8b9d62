// Grey pixels from an image of any layout, a run at a time.
#pragma once

#include <vector>

#include "base/buffer.hpp"
#include "carshape/geometry.hpp"
#include "carshape/image.hpp"

namespace carshape {

class GreyReader {
 public:
  GreyReader(const ImageView& pixels) : image(pixels) {}  // NOLINT(google-explicit-constructor): any image will do
  /// Converts each pixel of a region only once, unless the region is large.
  GreyReader(const ImageView& pixels, const Box& revisited);

  /// `length` pixels of row y from column x: in place where they are packed grey already, else in `scratch`.
  const std::uint8_t* run(int x, int y, int length, std::uint8_t* scratch) const;
  /// Asks for a run ahead of its use. The rows of a region are too short for the CPU to see them coming.
  void prefetch(int x, int y, int length) const;

  ImageView image;

 private:
  struct Columns {
    int first = 0, end = 0;
  };

  /// What is kept of the row so far, or null if the run leaves the region.
  Columns* kept_row(int x, int y, int length) const;

  Columns columns_;
  int top_ = 0;
  mutable std::vector<Columns> rows_;  // the part of each that has been converted
  mutable Scratch<std::uint8_t> kept_;
};

}  // namespace carshape
