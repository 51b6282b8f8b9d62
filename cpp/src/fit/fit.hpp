// Joins the detector, the landmarks and the pose into a Fit.
#pragma once

#include "align/align.hpp"
#include "model/data.hpp"
#include "pose/evidence.hpp"

namespace carshape {

/// An object in one view, with its 3D fit if its kind has a solid.
struct Located {
  Alignment alignment;
  Evidence evidence;
  std::optional<SolidFit> solid;
  PoseFeatures features{};
};

/// What the networks saw, as evidence for a 3D fit, with the sides of `box`.
Evidence evidence_of(const LandmarkModel& model, const Alignment& alignment, const Box& box, const ImageView& image);

/// Adds the 3D fit to an alignment. `camera` is the image's own, or null.
Located with_solid(const ModelData& model, Alignment alignment, Evidence evidence, const Camera* camera);

/// How well the image and the solid bear a fit out, on the scale of a log chance. It compares views of one object.
double merit_of(const Located& located);

/// Sets the features that the pose's confidence rests on, given each view's chance.
void rate_pose(const ModelData& model, const std::vector<double>& view_chances, Located& located);

/// Aligns in the likeliest view. If that is in doubt, the runners-up are tried too and their merits decide.
Located locate(const ModelData& model, const ImageView& image, const Box& box, std::vector<double> view_chances,
               AlignOptions options, const Camera* camera);

/// The camera of some options, made to fit an image.
class ImageCamera {
 public:
  ImageCamera(const std::optional<Camera>& camera, const ImageView& image) {
    if (camera) camera_ = camera->for_image(image.width, image.height);
  }
  const Camera* get() const { return camera_ ? &*camera_ : nullptr; }

 private:
  std::optional<Camera> camera_;
};

/// The chances of the views, given that the object is of this kind.
std::vector<double> views_of_kind(const LandmarkModel& model, std::vector<double> view_chances, int kind);

/// A fit without landmarks.
Fit box_fit(const ModelData& model, int kind, const Box& box, double score);
Fit to_fit(const ModelData& model, Located located, const ImageView& image);

/// A detection, with its landmarks if they have been sought.
struct Found : Detection {
  std::optional<Located> located;
};

void check(const DetectOptions& options, const ModelData& model);

/// Verifies proposals. The result is of the wanted kinds and scores, best first and without repeats.
std::vector<Found> confirm(const ModelData& model, const ImageView& image, const std::vector<Proposal>& proposals,
                           const DetectOptions& options);

}  // namespace carshape
