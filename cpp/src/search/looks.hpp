// The default method's three looks at an object, each closer than the last. Shapes are in the canvas's frame.
#pragma once

#include <optional>

#include "search/observers.hpp"

namespace carshape {

class Looks {
 public:
  /// `slip` is how far off the points of `start` may be, in px.
  Looks(const ModelData& model, const Canvas& canvas, int view, const Points& start, double slip);

  /// The whole box, by the coarse network.
  void coarse(const Box& box);
  /// The whole object once its pose is normalised, by the fine network.
  void fine(const Points& shape);
  /// Whether the last fine look was taken from about where this shape stands.
  bool settled(const Points& shape) const;
  /// A panel around each landmark, by the close network, the voting forests or both. The network alone passes over
  /// those that are sharp already.
  void close(const Points& shape, Observer observer);

  /// Of the landmarks.
  std::vector<shape::Observation> observations() const;
  void add_middles(std::vector<shape::Observation>& observations) const;

  std::vector<Sighting> sightings;  // of the pattern's targets
  std::vector<double> visible_close, vote_masses;

 private:
  std::vector<Sighting> look_through(const Stage& stage, const Affine& frame,
                                     const std::vector<Sighting>& expected) const;
  std::vector<Sighting> guesses(const Points& shape) const;
  shape::Observation observation(int target) const;

  const ModelData& model_;
  const Canvas& canvas_;
  int variant_;
  const Pattern& pattern_;
  GreyReader reader_;
  double start_slip_;
  std::optional<Affine> fine_frame_;
};

}  // namespace carshape
