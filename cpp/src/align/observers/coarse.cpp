#include "align/observers/coarse.hpp"

#include "align/observers/measurements.hpp"

namespace carshape {
namespace {

class CoarseObserver final : public LandmarkObserver {
 public:
  explicit CoarseObserver(Search& search) : search_(search) {}

  std::optional<shape::Observations> observe(const Points& shape, int round) override {
    if (round > 0) return std::nullopt;
    const LandmarkModel& model = search_.model;
    const Affine frame = frame_around(search_.box_for(shape), model.coarse.network.window, model.settings.box_context);
    search_.measurements = measure(search_, model.coarse, frame, {});
    search_.rounds_ahead = 1;
    return landmark_observations(search_);
  }

 private:
  Search& search_;
};

}  // namespace

ObserverPointer observe_coarsely(Search& search) { return std::make_unique<CoarseObserver>(search); }

}  // namespace carshape
