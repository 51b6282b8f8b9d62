// A model in the making. Its caller decides the order of the steps; each is short, so that Ctrl-C is heard between
// them.
#pragma once

#include <memory>

#include "training/corpus.hpp"
#include "training/learner.hpp"
#include "training/role.hpp"

namespace carshape {

/// What the labels alone decide.
struct Scheme {
  std::vector<std::string> kinds, names;
  std::vector<int> mirror;
  std::vector<Edge> skeleton;
  std::vector<View> views;
  std::vector<std::vector<int>> landmarks;  // of each view model
  std::vector<std::vector<Edge>> midpoints;
  double roll = 0;
  Size fine_window;
};

Scheme scheme_of(const Model& model);

/// An object as a test would present it.
struct Trial {
  Picture image;
  Box box, rough_box;
  Points points;
  std::vector<std::uint8_t> labels;
  int view = 0;
};

class Trainer {
 public:
  /// `pixels` is a file for the trainer to fill.
  Trainer(const Scheme& scheme, const std::filesystem::path& pixels, std::uint64_t seed, int threads);

  /// Before all else: each network is to start from this model's. If it is `continued`, the scheme is the model's own,
  /// with any new kinds and landmarks at the end, and whatever is not learnt anew is kept.
  void start_from(const Model& model, bool continued);

  void add_scene(const ImageView& image, std::vector<LabelledBox> objects, std::vector<Box> ignored, double weight);
  void add_example(const ImageView& crop, const LabelledBox& object, Points points, std::vector<std::uint8_t> labels,
                   bool held_out);
  /// Once all are added: weighs them, and learns each view's geometry.
  void learn_shapes();

  /// `trunk` lacks the last layer, which follows from the role. `parent` is a role whose network it starts from,
  /// in place of the starting model's.
  std::unique_ptr<Learner> learner(Role role, std::vector<Layer> trunk, Size window, const Course& course,
                                   std::optional<Role> parent) const;
  void install(Role role, const Learner& learner);
  /// For a last stretch of training, in which coarse labels no longer blunt the fine and close networks.
  void favour_sharpest();
  /// Keeps what the proposer takes for objects in some of the scenes.
  void mine_hard_negatives(int first, int end);

  /// The parts of the papers' methods, for each view model in turn.
  void add_voter(int view_model, int panels);
  void add_classifier(const forest::Forest& classifier) { model_.landmarks.classifiers.push_back(classifier); }
  void add_edges(const pgh::Wire& wire, const std::vector<int>& examples);

  const Example& example(int index) const { return corpus_.examples.at(index); }
  const Example& held_out(int index) const { return held_out_.at(index); }
  std::pair<Grey, Points> standard_view(int example) const;
  /// A held-out example: as it is, or else distorted and perhaps partly hidden.
  Trial trial(int example, int copy, bool hard) const;

  void set_sharp_variance(double variance) { model_.landmarks.settings.sharp_variance = variance; }
  void set_calibration(const std::string& name, const Calibration& calibration) {
    model_.landmarks.calibrations[name] = calibration;
  }
  /// Replaces that kind's, if it has one.
  void set_solid(const Solid& solid) {
    std::erase_if(model_.solids, [&](const Solid& own) { return own.kind == solid.kind; });
    model_.solids.push_back(solid);
  }
  void set_detection_weights(const DetectionFeatures& weights) { model_.detector.weights = weights; }
  Model model() const { return finish(model_); }

 private:
  Layer head_of(Role role, int input) const;
  void learn_shape(int view_model);

  ModelData model_;
  std::optional<Model> start_;
  bool continued_ = false;
  PictureStore store_;
  Corpus corpus_;
  std::vector<Example> held_out_;
  int coloured_ = 0;  // scenes and crops in colour, less those in grey
  std::uint64_t seed_;
  int threads_;
};

/// Objects under this diagonal, in px, get the small network, if a model has one.
inline constexpr double kSmallDiagonal = 160;

}  // namespace carshape
