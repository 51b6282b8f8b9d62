// The scout proposes, the judge tightens the box and names the view, and the alignment's own evidence confirms.
#pragma once

#include <optional>
#include <vector>

#include "search/align.hpp"

namespace carshape {

/// A piece of one level of the pyramid.
struct Tile {
  Affine image_from_window;
  Size size;
  Box core;  // the part of the window that it answers for; the rest is context
};

/// Coarsest level first. No tile is larger than `largest`.
std::vector<Tile> pyramid(const ImageView& image, double min_size, Size largest = {640, 480});

struct Proposal {
  Box box;
  double logit = 0;
};

/// Adds the proposals whose logit is at least `weakest`.
void scout(const ModelData& model, const ImageView& image, const Tile& tile, double weakest,
           std::vector<Proposal>& proposals);

/// Sorts, best first, and drops those that overlap a better one.
void suppress(std::vector<Proposal>& proposals);

std::vector<Proposal> propose(const ModelData& model, const ImageView& image, double min_size, double weakest);

struct Detection {
  Alignment alignment;
  DetectionClues clues{};
  double score = 0;
};

/// Nothing, if the judge finds the proposal not worth aligning.
std::optional<Detection> verify(const ModelData& model, const ImageView& image, const Proposal& proposal);

/// Whether two boxes are of one object: they overlap well, or one is a part of the other.
bool same_object(const Box& a, const Box& b);

void check(const DetectOptions& options);

/// Best first, without repeats.
std::vector<Detection> detect(const ModelData& model, const ImageView& image, const DetectOptions& options);

}  // namespace carshape
