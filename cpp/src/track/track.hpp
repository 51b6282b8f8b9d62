// One object, followed from frame to frame.
#pragma once

#include "search/align.hpp"
#include "track/filter.hpp"
#include "track/stillness.hpp"
#include "track/thumbnail.hpp"

namespace carshape {

/// The mean confidence of the landmarks. A score stays high for a car that is nearly all hidden; this does not.
double shown_share(const ModelData& model, const Alignment& alignment);

class Track {
 public:
  Track(const ModelData& model, const ImageView& frame, const Alignment& first, int id);

  /// Predicts, refines from there and updates; or rests, if nothing has moved; or coasts, if it sees nothing.
  void follow(const ImageView& frame);
  /// Takes a sighting from elsewhere as the truth.
  void restart(const ImageView& frame, const Alignment& alignment);
  /// Takes back this frame's sighting, which was of another track's object.
  void yield();
  void rescale(const Affine& new_from_old);
  /// How much the region looks like this object, from -1 to 1.
  double likeness(const Thumbnail& now) const;
  Fit fit(const ImageView& frame) const;

  const Box& box() const { return last_.box; }
  int view() const { return last_.view; }
  bool just_regained() const { return misses == 0 && missed_before_ > 0; }
  double shown() const { return shown_share(*model_, last_); }

  int id, age = 0;
  int misses = 0;            // frames since it was last seen
  bool unconfirmed = false;  // the scene has changed since then
  double surprise = 0;       // how far this frame's sighting was from the prediction, in diagonals

 private:
  std::optional<Alignment> look(const ImageView& frame);
  void reconsider_view(const ImageView& frame, Alignment& seen, bool doubtful);
  void remember();
  void rest();

  const ModelData* model_;
  Alignment last_, predicted_;
  ShapeFilter filter_, predicted_filter_;
  Thumbnail glimpse_, recent_, clearest_;
  std::optional<Stillness> stillness_;
  std::vector<double> view_chances_;
  double score_ = 0, clarity_ = -HUGE_VAL;
  int frames_moving_ = 0;
  int missed_before_ = 0;  // `misses` before this frame, for yield()
};

}  // namespace carshape
