// The proposer's training windows: pieces of several scenes, each at its own scale and in its own light.
#pragma once

#include "detect/pyramid.hpp"
#include "training/corpus.hpp"

namespace carshape {

struct Mosaic {
  Picture picture;
  std::vector<LabelledBox> objects;  // each cut down to its piece
  std::vector<Box> ignored;
};

Mosaic random_mosaic(const Corpus& corpus, const Pyramid& pyramid, Size window, Random& random);

}  // namespace carshape
