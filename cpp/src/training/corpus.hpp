// What training learns from: whole scenes with their boxes, and crops of the objects that have landmarks.
#pragma once

#include <cstdint>
#include <vector>

#include "training/store.hpp"

namespace carshape {

struct LabelledBox {
  Box box;
  int kind = 0;
  int view = -1, mirrored_view = -1;  // none, if the labels do not say, or if a mirrored photo shows no known view
};

struct Scene {
  /// Whether a box is on no object and in no region to ignore.
  bool is_background(const Box& box, double most_overlap) const {
    return std::ranges::none_of(objects,
                                [&](const LabelledBox& own) { return overlap(own.box, box) > most_overlap; }) &&
           std::ranges::none_of(ignored, [&](const Box& region) { return share_inside(box, region) > 0.4; });
  }

  StoredPicture picture;
  std::vector<LabelledBox> objects;
  std::vector<Box> ignored;
};

/// COCO's flags.
enum Label : std::uint8_t { kUnlabelled, kHidden, kShown };

/// An object with landmarks, in a crop that is already mirrored to face as its view model does.
struct Example : LabelledBox {
  /// Of the standard px, as far as the photo has them.
  double resolution() const { return std::min(1.0, box.diagonal() / (0.85 * kStandardDiagonal)); }

  StoredPicture picture;
  int view_model = 0;
  Points points;  // the view model's landmarks; the shape model fills in the unlabelled ones
  std::vector<std::uint8_t> labels;
  double detail = 0;     // the mean slope in its box, in grey levels a px
  double sharpness = 1;  // how exact its labels can be, beside the best: from 0 to 1
  double worth = 1;      // less for one that is borrowed from another view
};

/// A place in a scene: an object, or something that looks like one.
struct Place {
  int scene = 0;
  LabelledBox object;
};

/// Items drawn in proportion to their weights.
template <class Item>
struct WeightedSampler {
  void add(Item item, double weight) {
    items.push_back(std::move(item));
    totals.push_back((totals.empty() ? 0 : totals.back()) + weight);
  }
  const Item& draw(Random& random) const { return items[random.weighted(totals)]; }

  std::vector<Item> items;
  std::vector<double> totals;
};

struct Corpus {
  const Example& any_example(Random& random) const { return examples[by_resolution.draw(random)]; }
  const Example& sharp_example(Random& random) const { return examples[by_sharpness.draw(random)]; }
  const Example& small_example(Random& random) const { return examples[by_smallness.draw(random)]; }

  std::vector<Example> examples;
  WeightedSampler<int> by_resolution, by_sharpness, by_smallness;
  WeightedSampler<Scene> scenes;
  WeightedSampler<Place> objects, hard_negatives;
  double roll = 0;  // the spread of the objects' own rotation, in radians
};

}  // namespace carshape
