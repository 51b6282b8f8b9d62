// The public calls for one object: their checks and the calibrated result.
#include "fit/fit.hpp"

namespace carshape {

namespace {

/// The chances of the views when one is given.
std::vector<double> only(int view, const LandmarkModel& model) {
  std::vector<double> chances(model.views.size());
  chances[view] = 1;
  return chances;
}

}  // namespace

Fit box_fit(const ModelData& model, int kind, const Box& box, double score) {
  const std::size_t names = model.landmarks.names.size();
  return {.points = Points(names, {kNaN, kNaN}),
          .confidence = std::vector<double>(names),
          .inliers = std::vector<std::uint8_t>(names),
          .covariance = std::vector<Symmetric>(names, {kNaN, kNaN, kNaN}),
          .view = -1,
          .box = box,
          .score = score,
          .kind = kind};
}

Fit to_fit(const ModelData& model, Located located, const ImageView& image) {
  const Alignment& alignment = located.alignment;
  constexpr double kLeast = 1e-3;  // 0 is kept for landmarks that the view lacks
  Fit fit = box_fit(model, model.landmarks.views[alignment.view].kind, alignment.box, alignment.score());
  fit.view = alignment.view;
  for (int k = 0; k < count(alignment.points); ++k) {
    const int name = model.landmarks.name_of(alignment.view, k);
    const bool inside = contains(extent(image), alignment.points[k]);
    fit.points[name] = alignment.points[k];
    fit.covariance[name] = alignment.calibration.covariance * alignment.covariances[k];
    fit.confidence[name] = inside ? std::max(alignment.confidence(k), kLeast) : kLeast;
    const bool shows =
        alignment.measurements.empty() || fit.confidence[name] > 0.5;  // only networks tell hidden points
    fit.inliers[name] = inside && shows && alignment.features[k][kSupport] > 0.5 ? 1 : 0;
  }
  const Solid* solid = model.solid_of(fit.kind);
  if (solid != nullptr && located.solid) {
    fit.pose = std::move(located.solid->pose);
    fit.pose->confidence = sigmoid(logit_of(solid->confidence, located.features));
  }
  return fit;
}

Fit Model::align(const ImageView& image, const Box& box, const AlignOptions& options) const {
  check_box(box, image);
  const LandmarkModel& landmarks = data_->landmarks;
  require(options.view < count(landmarks.views), "view is not one of the model's");
  const ImageCamera camera(options.camera, image);
  if (options.view >= 0)
    return to_fit(*data_, locate(*data_, image, box, only(options.view, landmarks), options, camera.get()), image);
  const Verdict verdict = data_->detector.inspect(image, box);
  Fit fit = to_fit(*data_, locate(*data_, image, box, verdict.views, options, camera.get()), image);
  fit.score *= std::pow(sigmoid(verdict.present), data_->detector.presence_power);
  return fit;
}

Fit Model::refine(const ImageView& image, const Points& start, const AlignOptions& options) const {
  check_image(image);
  const LandmarkModel& landmarks = data_->landmarks;
  const Points own = own_shape(landmarks, start, options.view);
  require(area(intersection(box_of(landmarks, options.view, own), extent(image))) > 0,
          "start lies wholly outside the image");
  Alignment alignment = carshape::refine(landmarks, image, own, options);
  Evidence evidence = evidence_of(landmarks, alignment, alignment.box, image);
  evidence.sides = {};  // this box is the landmarks' own, and so no news
  Located located =
      with_solid(*data_, std::move(alignment), std::move(evidence), ImageCamera(options.camera, image).get());
  rate_pose(*data_, only(options.view, landmarks), located);
  return to_fit(*data_, std::move(located), image);
}

}  // namespace carshape
