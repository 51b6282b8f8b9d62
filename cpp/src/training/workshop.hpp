// A model in the making. Python decides the order of the steps; each is short, so that Ctrl-C is heard between them.
#pragma once

#include <memory>

#include "model/data.hpp"
#include "network/learner.hpp"
#include "training/corpus.hpp"

namespace carshape {

enum class Role : std::uint8_t { kScout, kJudge, kCoarse, kFine, kClose };

/// An object as a test would present it.
struct Trial {
  Picture image;
  Box box, rough_box;
  Points points;
  std::vector<std::uint8_t> labels;
  int view = 0;
};

class Workshop {
 public:
  /// The geometry of a pattern, from its examples, which must all have been added. Fills in their unlabelled points.
  void add_pattern(std::vector<int> landmarks, std::vector<Edge> middles, Size fine_window);
  /// Lends each pattern the objects of other views that have nearly all its landmarks, in nearly its shape.
  void borrow_examples();
  std::unique_ptr<Learner> learner(Role role, std::vector<Layer> layers, Size window, int steps, int batch) const;
  void install(Role role, const Learner& learner);
  /// Keeps what the scout takes for objects in some of the scenes.
  void mine_decoys(int first, int end);
  void grow_voter(int pattern, int landmark, int panels);
  void learn_profiles(int pattern, const std::vector<int>& examples);
  /// A training example at the mean shape's size and angle, and its points there.
  std::pair<Grey, Points> standard_view(int example) const;
  /// A held-out example: as it is, or else distorted and perhaps partly hidden.
  Trial trial(int example, int copy, bool hard) const;

  ModelData model;
  Corpus corpus;
  std::vector<Example> held_out;
  std::uint64_t seed = 0;
  int threads = 0;
};

}  // namespace carshape
