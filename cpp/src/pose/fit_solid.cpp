#include "pose/perspective.hpp"
#include "shape/hypotheses.hpp"

namespace carshape {

void use_box(Evidence& evidence, const Box& box, const Box& frame) {
  constexpr double kTouching = 0.04;  // of the box
  evidence.box = box;
  const Box inner = intersection(box, frame);
  const double across = kTouching * box.width + 1, down = kTouching * box.height + 1;
  evidence.sides = {inner.x > frame.x + across,
                    inner.x + inner.width<frame.x + frame.width - across, inner.y> frame.y + down,
                    inner.y + inner.height < frame.y + frame.height - down};
}

std::optional<SolidFit> fit_solid(const Solid& solid, const Evidence& evidence, const Camera* camera,
                                  bool for_learning) {
  constexpr double kConfidence = 0.95, kLinear = 0.06;  // up to this turn or change of size, the linear model is enough
  constexpr double kCap = 9;                            // on a squared residual
  Perspective geometry(solid, evidence, camera);
  if (!geometry.is_posed()) return std::nullopt;
  shape::Posterior posterior(geometry);
  std::vector<double> weights(geometry.observations(), 1);
  shape::reweigh(posterior, {count(weights), kConfidence}, weights, for_learning ? kLinear / 3 : kLinear);
  geometry.move(posterior.mean());
  std::optional<SolidFit> fit = geometry.result(posterior);
  if (!fit) return fit;
  const double misses = posterior.residual().array().square().min(kCap).sum();
  fit->misfit = misses / posterior.first_row.back();
  fit->cost = misses + posterior.mean().tail(posterior.mean().size() - Perspective::kNearness).squaredNorm();
  if (!std::isfinite(fit->cost + fit->azimuth_spread)) return std::nullopt;
  if (for_learning) geometry.add_learning(posterior, weights, *fit);
  return fit;
}

}  // namespace carshape
