// One search for one object, and the interface through which it sees the image.
#pragma once

#include <memory>
#include <optional>

#include "align/canvas.hpp"
#include "carshape/model.hpp"
#include "model/landmarks.hpp"
#include "network/heads.hpp"
#include "shape/common.hpp"

namespace carshape {

/// The whole object's box, from its landmarks in the image.
Box box_of(const LandmarkModel& model, int view, const Points& points);

/// What the observers of one search share. Shapes and boxes are in the canvas's frame.
struct Search {
  int variant() const { return model.views[options.view].view_model; }
  const ViewModel& view_model() const { return model.view_model_of(options.view); }
  /// The caller's box, or else the shape's.
  Box box_for(const Points& shape) const {
    return box ? *box : mapped(canvas.flip, box_of(model, options.view, canvas.flip(shape)));
  }

  const LandmarkModel& model;
  const AlignOptions& options;
  Canvas canvas;
  GreyReader reader;
  std::optional<Box> box;  // given if the first shape is no more than the mean in that box
  double start_error;      // how far off the first shape's points may be, in px
  bool small;              // whether the object has too few pixels for the fine and close networks
  int rounds_ahead = 0;    // how many rounds of a slower search the observers so far have saved

  // The networks' evidence so far. It is empty after a round by any other observer.
  std::vector<Measurement> measurements{};  // of the view model's targets
  std::vector<double> visible_close{}, vote_masses{};
};

class LandmarkObserver {
 public:
  virtual ~LandmarkObserver() = default;
  /// What the image shows near the shape, or nothing once this observer has had its last round.
  virtual std::optional<shape::Observations> observe(const Points& shape, int round) = 0;
};

using ObserverPointer = std::unique_ptr<LandmarkObserver>;

}  // namespace carshape
