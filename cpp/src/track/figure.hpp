// A track's landmarks and pose. Where the object is, and whether it is there at all, is the track's business.
#pragma once

#include "track/body.hpp"
#include "track/filter.hpp"
#include "track/stillness.hpp"

namespace carshape {

class Figure {
 public:
  /// `view_chances` are the verifier's for this frame, over the views of the track's kind.
  Figure(const Moment& now, const Box& box, const std::vector<double>& view_chances);

  /// Moves on to a frame, in which the object is expected to have moved so.
  void predict(const Moment& now, const Affine& motion);
  /// Refines the shape in the box where the object was found; or rests, if nothing has moved.
  void follow(const Moment& now, const Box& box, const std::vector<double>& view_chances);
  void rescale(const Affine& new_from_old);
  Fit fit(const Moment& now, int misses) const;

  /// Of the whole object, by its landmarks.
  Box box() const { return mapped(motion_, located_.alignment.box); }
  int kind(const ModelData& model) const { return model.landmarks.views[located_.alignment.view].kind; }

 private:
  Alignment measure(const Moment& now, const Box& box, bool& from_box) const;
  Located solve(const Moment& now, Alignment alignment, const Box& box, bool with_past) const;
  std::vector<double> view_beliefs(const Moment& now) const;
  void reconsider_view(const Moment& now, const Box& box, const std::vector<double>& beliefs, Located& seen);
  void update_body(const Moment& now, const std::vector<double>& beliefs);

  Located located_;
  ShapeFilter filter_;
  Body body_;
  std::vector<double> view_chances_;
  std::optional<Stillness> stillness_;
  Affine motion_;            // since it was last measured
  double error_ = HUGE_VAL;  // of the last prediction, in px
  int frames_moving_ = 1;
};

}  // namespace carshape
