// The public calls for one object: their checks, the choice of view, and the calibrated result.
#include <numeric>

#include "network/heads.hpp"
#include "search/align.hpp"

namespace carshape {

void check_box(const Box& box, const ImageView& image) {
  check_image(image);
  require(std::abs(box.x) + std::abs(box.y) + box.diagonal() < 1e7, "box must be finite, and of a size in px");
  require(box.width >= 1 && box.height >= 1, "box must be x, y, width, height in px, and at least 1 px each way");
  require(area(intersection(box, extent(image))) > 0, "box lies wholly outside the image");
}

double evidence(const Alignment& alignment) {
  return 2.5 * alignment.object[kVisible] + 0.5 * alignment.object[kVisibleClose] -
         2 * alignment.object[kLogSeenSpread];
}

Verdict judge(const ModelData& model, const ImageView& image, const Box& box) {
  const Size size = model.judge.network.window;
  const Affine frame = frame_around(box, size);
  const auto output = model.judge.run(window_features(image, frame, size, model.judge.network.tinted));
  const std::int16_t* values = output.cell(0, 0);
  Verdict verdict{
      output.real(values[ObjectHead::kPresent]), bounds(frame(side_middles(judge_head(size).box(output, 0, 0)))), {}};
  for (int v = 0; v < count(model.views); ++v)
    verdict.views.push_back(std::exp(output.real(values[ObjectHead::kFirstView + v])));
  const double total = std::accumulate(verdict.views.begin(), verdict.views.end(), 0.0);
  for (double& view : verdict.views) view /= total;
  return verdict;
}

Alignment align_judged(const ModelData& model, const ImageView& image, const Box& box, const Verdict& verdict,
                       AlignOptions options) {
  std::vector<int> order = multiples(count(verdict.views), 1);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return verdict.views[a] > verdict.views[b]; });
  const auto merit = [&](const Alignment& a) { return std::log(verdict.views[a.view]) + evidence(a); };
  options.view = order[0];
  Alignment best = align(model, image, box, {}, options);
  for (int n = 1; n < std::min(count(order), options.method == Method::kRobust ? 3 : 1); ++n) {
    if (verdict.views[order[n]] < 0.04 * verdict.views[order[0]]) break;
    options.view = order[n];
    Alignment other = align(model, image, box, {}, options);
    if (merit(other) > merit(best)) best = std::move(other);
  }
  return best;
}

Fit to_fit(const ModelData& model, const Alignment& alignment, const ImageView& image) {
  constexpr double kLeast = 1e-3;  // 0 is kept for landmarks that the view lacks
  const Calibration& calibration = model.calibrations[static_cast<int>(alignment.method)];
  const std::size_t names = model.names.size();
  Fit fit{Points(names, {kNaN, kNaN}),
          std::vector<double>(names),
          std::vector<std::uint8_t>(names),
          std::vector<Symmetric>(names, {kNaN, kNaN, kNaN}),
          alignment.view,
          alignment.box,
          score_of(model, alignment)};
  for (int k = 0; k < count(alignment.points); ++k) {
    const int name = model.name_of(alignment.view, k);
    const Clues& clues = alignment.clues[k];
    const bool inside = contains(extent(image), alignment.points[k]);
    fit.points[name] = alignment.points[k];
    fit.covariance[name] = calibration.covariance * alignment.covariances[k];
    fit.confidence[name] = inside ? std::max(chance(calibration.point, clues), kLeast) : kLeast;
    const bool shows =
        alignment.method > Method::kFast || fit.confidence[name] > 0.5;  // only networks tell hidden points
    fit.inliers[name] = inside && shows && clues[kSupport] > 0.5 ? 1 : 0;
  }
  return fit;
}

Fit Model::align(const ImageView& image, const Box& box, const AlignOptions& options) const {
  check_box(box, image);
  require(options.view < count(data_->views), "view is not one of the model's");
  if (options.view >= 0) return to_fit(*data_, carshape::align(*data_, image, box, {}, options), image);
  return to_fit(*data_, align_judged(*data_, image, box, judge(*data_, image, box), options), image);
}

Points own_shape(const Model& model, const Points& start, int view) {
  require(start.size() == model.names().size(), "start must have one point for each of the model's names");
  Points own(model.landmarks(view).size());
  for (int k = 0; k < count(own); ++k) own[k] = start[model.data().name_of(view, k)];
  Points given = own;
  std::erase_if(given, [](Point p) { return std::isnan(p.x) || std::isnan(p.y); });
  require(count(given) >= 2, "start must hold at least two of the view's landmarks");
  const Box region = bounds(given);
  require(region.diagonal() >= 1 && norm(region.centre()) + region.diagonal() < 1e7,
          "start must be finite and in px, and its points must not coincide");
  if (given.size() == own.size()) return own;
  const shape::Model& shape = model.data().pattern_of(view).shape;
  const Affine flip = Affine::scaling(model.data().views[view].mirrored ? -1 : 1, 1);
  return flip(shape::fit(shape, shape::observe(shape, flip(own)), {.method = shape::Method::kGaussian}).points);
}

Fit Model::refine(const ImageView& image, const Points& start, const AlignOptions& options) const {
  check_image(image);
  const Points own = own_shape(*this, start, options.view);
  require(area(intersection(box_of(*data_, options.view, own), extent(image))) > 0,
          "start lies wholly outside the image");
  return to_fit(*data_, carshape::align(*data_, image, {}, own, options), image);
}

}  // namespace carshape
