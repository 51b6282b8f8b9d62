// The public call for a whole image.
#include "detect/suppress.hpp"
#include "fit/fit.hpp"

namespace carshape {
namespace {

Located locate_detection(const ModelData& model, const ImageView& image, const Detection& detection,
                         const Camera* camera) {
  return locate(model, image, detection.box, views_of_kind(model.landmarks, detection.views, detection.kind()), {},
                camera);
}

/// The landmarks give the better box where they are sure; the verifier, where the object is cut off or odd.
void consult_landmarks(const ModelData& model, const Confirmation& confirmation, const ImageView& image, Found& found) {
  const Alignment& alignment = found.located.emplace(locate_detection(model, image, found, nullptr)).alignment;
  found.logit += logit_of(confirmation.weights, alignment.object);
  found.box = blend(found.box, alignment.box, confirmation.box_share * sigmoid(alignment.object[kVisible] - 1));
}

/// Parts of an object, and boxes that span it and more, overlap it too little to be suppressed. They lose some score.
void weigh_crowding(const Detector& detector, double pitch, std::vector<Found>& best_first) {
  BoxGrid better(pitch);
  for (int n = 0; n < count(best_first); ++n) {
    double& crowding = best_first[n].features[kCrowding];
    better.first_near(best_first[n].box, [&](int k) {
      crowding = std::max(crowding, sigmoid(best_first[k].logit) * overlap(best_first[k].box, best_first[n].box));
      return false;
    });
    better.add(best_first[n].box, n);
  }
  for (Found& one : best_first) one.logit += std::min(detector.weights[kCrowding], 0.0) * one.features[kCrowding];
  std::stable_sort(best_first.begin(), best_first.end(),
                   [](const Found& a, const Found& b) { return a.logit > b.logit; });
}

}  // namespace

void check(const DetectOptions& options, const ModelData& model) {
  require(options.threshold >= 0 && options.threshold <= 1, "threshold must be from 0 to 1");
  require(options.min_size == 0 || (options.min_size >= 16 && options.min_size <= kMaxImageSide),
          "min_size must be from 16 to 65536");
  for (const int kind : options.kinds) require(kind >= 0 && kind < count(model.kinds), "kinds must be the model's");
  if (options.camera) options.camera->check();
}

std::vector<Found> confirm(const ModelData& model, const ImageView& image, const std::vector<Proposal>& proposals,
                           const DetectOptions& options) {
  constexpr double kCertain = 0.99;  // a detection that no other proposal of its object is worth verifying after
  const Detector& detector = model.detector;
  std::vector<Found> found;
  const double pitch = std::max(256.0, longer_side(extent(image)) / 64);
  BoxGrid certain(pitch);
  for (const Proposal& proposal : proposals) {
    if (certain.first_near(proposal.box, [&](int k) { return detector.same_object(found[k].box, proposal.box); }) >= 0)
      continue;
    std::optional<Detection> detection = detector.verify(image, proposal);
    if (!detection) continue;
    Found one{std::move(*detection), {}};
    if (model.confirmation && model.has_landmarks(one.kind()))
      consult_landmarks(model, *model.confirmation, image, one);
    if (sigmoid(one.logit) < options.threshold || share_inside(one.box, extent(image)) == 0) continue;
    if (sigmoid(one.logit) >= kCertain) certain.add(one.box, count(found));
    found.push_back(std::move(one));
  }
  suppress(found, [&](const Box& a, const Box& b) { return detector.same_object(a, b); });
  weigh_crowding(detector, pitch, found);
  std::erase_if(found, [&](const Found& one) {
    const bool wanted = options.kinds.empty() || std::ranges::count(options.kinds, one.kind()) > 0;
    return !wanted || sigmoid(one.logit) < options.threshold;
  });
  return found;
}

std::vector<Fit> Model::detect(const ImageView& image, const DetectOptions& options) const {
  check_image(image);
  check(options, *data_);
  const Detector& detector = data_->detector;
  const ImageCamera camera(options.camera, image);
  std::vector<Fit> fits;
  for (Found& found :
       confirm(*data_, image, detector.propose(image, options.min_size, detector.weakest_proposal), options)) {
    if ((!found.located || options.camera) && data_->has_landmarks(found.kind()))
      found.located = locate_detection(*data_, image, found, camera.get());
    Fit& fit = fits.emplace_back(found.located ? to_fit(*data_, std::move(*found.located), image)
                                               : box_fit(*data_, found.kind(), {}, 0));
    fit.box = found.box;
    fit.score = sigmoid(found.logit);
  }
  return fits;
}

}  // namespace carshape
