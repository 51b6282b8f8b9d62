// From a box or a rough shape, in a known view, to landmarks.
#pragma once

#include "align/search.hpp"

namespace carshape {

/// A search's outcome in the image's frame, over its view's landmarks only.
struct Alignment {
  /// The chance that landmark k shows and is right.
  double confidence(int k) const { return sigmoid(logit_of(calibration.point, features[k])); }
  /// The mean of those. A score stays high for an object that is nearly all hidden; this does not.
  double shown_share() const {
    double total = 0;
    for (int k = 0; k < count(features); ++k) total += confidence(k);
    return total / count(features);
  }
  /// The chance that this is such an object at all.
  double score() const { return sigmoid(logit_of(calibration.object, object)); }
  /// How well the image bears the fit out, on the scale of a log chance. It compares views of one object.
  double evidence() const { return 2.5 * object[kVisible] + 0.5 * object[kVisibleClose] - 2 * object[kLogSeenSpread]; }

  int view = 0;
  Points points;
  std::vector<Symmetric> covariances;
  std::vector<Measurement> measurements;  // what the networks saw, before any shape prior; none from other observers
  std::vector<ConfidenceFeatures> features;
  ConfidenceFeatures object{};
  Box box;
  Calibration calibration;
  const char* calibration_name = "";
};

Alignment align(const LandmarkModel& model, const ImageView& image, const Box& box, const AlignOptions& options);

/// From a shape of options.view. Knowing how far off its points may be, in px, saves time.
Alignment refine(const LandmarkModel& model, const ImageView& image, const Points& start, const AlignOptions& options,
                 double start_error = HUGE_VAL);

/// A start over all the names, cut down to the view's own landmarks and with its gaps filled.
Points own_shape(const LandmarkModel& model, const Points& start, int view);

}  // namespace carshape
