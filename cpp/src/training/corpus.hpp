// What training learns from: labelled objects, cropped and scaled, and whole scenes for backgrounds.
#pragma once

#include <cstdint>
#include <vector>

#include "training/picture.hpp"

namespace carshape {

struct Photo {
  Size size() const { return picture.grey.size; }

  Picture picture;
  std::vector<Box> boxes;  // every object in it, with landmarks or not
};

/// COCO's flags.
enum Label : std::uint8_t { kUnlabelled, kHidden, kShown };

struct Example {
  const Box& box() const { return photo.boxes.front(); }

  Photo photo;       // already mirrored to face as its pattern does
  int pattern = -1;  // none for an object that has only a box
  int view = -1, mirrored_view = -1;
  Points points;  // the pattern's landmarks; the shape model fills in the unlabelled ones
  std::vector<std::uint8_t> labels;
};

/// A place in a scene that looks like an object and is not one.
struct Decoy {
  int scene = 0;
  Box box;
};

/// Items drawn in proportion to their weights.
template <class Item>
struct Urn {
  void add(Item item, double weight) {
    items.push_back(std::move(item));
    totals.push_back((totals.empty() ? 0 : totals.back()) + weight);
  }
  const Item& draw(Random& random) const { return items[random.weighted(totals)]; }

  std::vector<Item> items;
  std::vector<double> totals;
};

struct Corpus {
  Urn<Example> examples, box_examples;
  Urn<Example> borrowed;  // objects of a neighbouring view, which teach a pattern more builds than it has of its own
  Urn<Photo> scenes;
  Urn<Decoy> decoys;
  double roll = 0;  // the spread of the objects' own rotation, in radians
};

}  // namespace carshape
