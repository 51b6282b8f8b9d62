#include "align/recipes.hpp"

#include "align/observers/network.hpp"
#include "align/observers/posterior.hpp"
#include "align/observers/profile.hpp"
#include "align/observers/segments.hpp"

namespace carshape {
namespace {

using enum ObserverRecipe::Family;

bool always(const LandmarkModel& /*model*/) { return true; }

template <auto Part>
bool has(const LandmarkModel& model) {
  return !(model.*Part).empty();
}

constexpr ObserverRecipe kObserverRecipes[] = {
    {"network", observe_by_networks, always, kNetworks, "robust"},
    {"votes", observe_by_votes, has<&LandmarkModel::voters>, kNetworks, "votes"},
    {"both", observe_by_networks_and_votes, has<&LandmarkModel::voters>, kNetworks, "both"},
    {"posterior", observe_posteriors, has<&LandmarkModel::classifiers>, kPatches, "bpsi"},
    {"pgh", observe_labelled_segments, has<&LandmarkModel::wires>, kEdges, "pgh", true},
    {"grey_profile", observe_profiles, has<&LandmarkModel::profiles>, kEdges, "grey_profile"},
    {"strongest_edge", observe_steepest_slopes, has<&LandmarkModel::profiles>, kEdges, "strongest_edge"},
    {"nearest_edge", observe_nearest_segments, has<&LandmarkModel::wires>, kEdges, "nearest_edge", true},
};

constexpr MethodRecipe kMethodRecipes[kMethods] = {
    {"robust", true, Observer::kNetwork, shape::Method::kRansac},
    {"fast", true, std::nullopt, shape::Method::kRansac},
    {"bpsi", false, Observer::kPosterior, shape::Method::kBpsi},
    {"btsm", false, Observer::kPosterior, shape::Method::kBtsm},
    {"asm", false, Observer::kPosterior, shape::Method::kAsm},
    {"pgh", false, Observer::kPgh, shape::Method::kRansac},
    {"grey_profile", false, Observer::kGreyProfile, shape::Method::kRansac},
    {"strongest_edge", false, Observer::kStrongestEdge, shape::Method::kRansac},
    {"nearest_edge", false, Observer::kNearestEdge, shape::Method::kRansac},
};

/// The published methods' settings are the best of a search on held-out cars.
shape::Options tuned(shape::Method method, const ObserverRecipe* observer) {
  const bool on_edges = observer != nullptr && observer->family == kEdges;
  shape::Options options{.method = method,
                         .em_steps = method == shape::Method::kBpsi ? 50 : 20,
                         .tolerance = method == shape::Method::kAsm ? 1.2 : 3,
                         .btsm_noise = 1};
  // For the coarse network alone, and on edges, re-weighing does as well without hypotheses.
  if (method == shape::Method::kRansac) options.subsets = observer == nullptr || on_edges ? 0 : 12;
  if (on_edges) {  // a wire frame can slide and shrink along its own edges
    options.pose_spread = 0.15;
    options.outlier_range = 0.18;
  }
  return options;
}

}  // namespace

std::span<const ObserverRecipe> observer_recipes() { return kObserverRecipes; }
std::span<const MethodRecipe> method_recipes() { return kMethodRecipes; }

Recipe::Recipe(const LandmarkModel& model, const AlignOptions& options) {
  require(static_cast<int>(options.method) < kMethods, "method is not known");
  const MethodRecipe& method = kMethodRecipes[static_cast<int>(options.method)];
  std::optional<Observer> chosen = options.observer ? options.observer : method.observer;
  if (!options.observer && chosen == Observer::kNetwork && model.settings.votes_by_default) chosen = Observer::kBoth;
  if (chosen) {
    require(static_cast<int>(*chosen) < count(kObserverRecipes), "observer is not known");
    observer = &kObserverRecipes[static_cast<int>(*chosen)];
    if (!observer->has_data(model)) {
      throw std::invalid_argument(std::string("this model has no ") + observer->name +
                                  " observer: it was trained without the papers' methods");
    }
  }
  coarse_start = method.coarse_start || uses_networks();
  regulariser = tuned(options.regulariser.value_or(method.regulariser), observer);
  calibration = options.observer && observer != nullptr ? observer->calibration : method.name;
}

}  // namespace carshape
