#pragma once

#include <optional>

#include "model/data.hpp"

namespace carshape {

/// A search's outcome in the image's frame, over its view's landmarks only.
struct Alignment {
  int view = 0;
  Method method = Method::kRobust;
  Points points;
  std::vector<Symmetric> covariances;
  std::vector<Clues> clues;
  Clues object{};
  Box box;
};

void check_box(const Box& box, const ImageView& image);

/// From a box, or, if `start` is not empty, from that shape of options.view. Knowing how far off its points may be, in
/// px, saves time.
Alignment align(const ModelData& model, const ImageView& image, const Box& box, const Points& start,
                const AlignOptions& options, double start_slip = HUGE_VAL);

Fit to_fit(const ModelData& model, const Alignment& alignment, const ImageView& image);

inline double score_of(const ModelData& model, const Alignment& alignment) {
  return chance(model.calibrations[static_cast<int>(alignment.method)].object, alignment.object);
}

/// A start over all the names, cut down to the view's own landmarks and with its gaps filled.
Points own_shape(const Model& model, const Points& start, int view);

/// The whole object's box, from its landmarks.
Box box_of(const ModelData& model, int view, const Points& points);

/// How well the image bears a fit out, on the scale of a log chance. It compares views of one object.
double evidence(const Alignment& alignment);

struct Verdict {
  double present = 0;  // a logit
  Box box;
  std::vector<double> views;  // chances
};

Verdict judge(const ModelData& model, const ImageView& image, const Box& box);

/// Aligns in the judge's favourite view. If that is in doubt, the runner-up is tried too and the evidence decides.
Alignment align_judged(const ModelData& model, const ImageView& image, const Box& box, const Verdict& verdict,
                       AlignOptions options);

}  // namespace carshape
