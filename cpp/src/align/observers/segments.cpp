#include "align/observers/segments.hpp"

#include "align/observers/narrowing.hpp"
#include "edges/scene.hpp"

namespace carshape {
namespace {

/// Segments are labelled once, at the size at which the histograms were learnt.
class Crossings {
 public:
  Crossings(const Search& search, pgh::Choice choice) : search_(search), choice_(choice) {}

  shape::Observations operator()(const Points& shape, double reach) {
    if (!scene_) unit_ = search_.box_for(shape).diagonal() / kStandardDiagonal;
    const Affine standard = Affine::scaling(1 / unit_, 1 / unit_);
    if (!scene_)
      scene_.emplace(search_.model.wires[search_.variant()], (standard * search_.canvas.flip)(search_.options.segments),
                     choice_);
    shape::Observations observations = scene_->observe(standard(shape), reach);
    for (shape::Observation& seen : observations) {
      seen.position = unit_ * seen.position;
      seen.precision = (1 / square(unit_)) * seen.precision;
    }
    return observations;
  }

 private:
  const Search& search_;
  pgh::Choice choice_;
  std::optional<pgh::Scene> scene_;
  double unit_ = 1;
};

}  // namespace

ObserverPointer observe_labelled_segments(Search& search) {
  return narrowing(search, kLabelReaches, Crossings(search, pgh::Choice::kRivals));
}

ObserverPointer observe_nearest_segments(Search& search) {
  return narrowing(search, kEdgeReaches, Crossings(search, pgh::Choice::kNearest));
}

}  // namespace carshape
