#include "carshape/hog.hpp"
#include "edges/scene.hpp"
#include "model/data.hpp"

namespace carshape {
namespace {

static_assert(LandmarkHead::kQuantities * kMaxModelLandmarks <= kMaxChannels);

bool all_below(const std::vector<int>& indices, int limit) {
  return std::all_of(indices.begin(), indices.end(), [&](int i) { return i >= 0 && i < limit; });
}

void check(const ViewModel& own, int names) {
  const int landmarks = count(own.landmarks);
  shape::check(own.shape);
  require(all_below(own.landmarks, names) && landmarks <= names, "a view uses a landmark that does not exist");
  require(count(own.shape.mean) == landmarks && count(own.in_box) == landmarks && count(own.anchors) == landmarks,
          "a view's parts disagree on its number of landmarks");
  require(bounds(own.shape.mean).diagonal() < 5 * kStandardDiagonal, "a view's shape is far larger than its box");
  require(own.sides.empty() || own.sides.size() == 4, "a box does not have four sides");
  for (const BoxSide& side : own.sides)
    require(all_below({side.ends.from, side.ends.to}, landmarks) && side.variance >= 0, "a box has an impossible side");
  for (const Edge pair : own.midpoints)
    require(all_below({pair.from, pair.to}, landmarks), "a pair names a landmark that does not exist");
}

void check_optional_observers(const LandmarkModel& model) {
  for (const std::size_t size : {model.voters.size(), model.classifiers.size(), model.wires.size()})
    require(size == 0 || size == model.view_models.size(), "an observer lacks a view");
  require(model.profiles.empty() || model.profiles.size() == model.wires.size(), "the profiles lack their edges");
  const auto landmarks = [&](int v) { return count(model.view_models[v].landmarks); };
  for (int v = 0; v < count(model.voters); ++v) {
    require(count(model.voters[v]) == landmarks(v), "a landmark has no voting forest");
    for (const forest::Forest& voter : model.voters[v]) {
      forest::check(voter);
      require(voter.features == kVoterFeatures && voter.outputs == 3 && voter.trees <= kMostVoterTrees,
              "a voting forest has a bad size");
    }
  }
  for (int v = 0; v < count(model.classifiers); ++v) {
    forest::check(model.classifiers[v]);
    require(model.classifiers[v].features == hog::kDescriptorLength && model.classifiers[v].outputs == landmarks(v) + 1,
            "a joint forest has a bad size");
  }
  for (int v = 0; v < count(model.wires); ++v) pgh::check(model.wires[v], landmarks(v));
  for (int v = 0; v < count(model.profiles); ++v) {
    require(model.profiles[v].size() == model.wires[v].edges.size() * pgh::kSitesAlong.size(),
            "a view lacks grey-level profiles");
  }
}

void prepare(LandmarkModel& model, int kinds) {
  const int names = count(model.names), view_models = count(model.view_models);
  require(names > 0 && names <= kMaxModelLandmarks && count(model.mirror) == names && all_below(model.mirror, names),
          "the landmarks are not sound");
  require(!model.views.empty() && count(model.views) <= kMaxViews && view_models <= kMaxViews,
          "the number of views is not from 1 to 64");
  const AlignSettings& settings = model.settings;
  require(settings.hidden_slack >= 0 && settings.box_context >= 1 && settings.panel_zoom >= 0.1 &&
              (model.small || settings.small_diagonal == 0),
          "the settings of the search are impossible");
  for (const Edge edge : model.skeleton)
    require(all_below({edge.from, edge.to}, names), "the skeleton joins a landmark that does not exist");
  for (const View& view : model.views)
    require(all_below({view.view_model}, view_models) && all_below({view.kind}, kinds),
            "a view has no shape or no kind");
  for (const ViewModel& own : model.view_models) check(own, names);
  for (Stage* stage : {&model.coarse, &model.fine, &model.small}) {
    if (stage == &model.small && !model.small) continue;
    stage->schedule = checked_schedule(stage->network);
    const MapLayout& head = stage->schedule.maps.back();
    require(head.columns <= 256 && head.rows <= 256, "a network's window is too large");
    for (const ViewModel& own : model.view_models) {
      require(stage->network.variants == view_models && head.channels / LandmarkHead::kQuantities >= own.targets(),
              "a network lacks outputs");
    }
  }
  const Network& close = model.close.network;
  model.close.schedule = checked_schedule(close);
  require(close.window.width == kPanel && close.window.height == kPanel &&
              close.variants == model.first_close_variant(view_models),
          "the close network has a bad size");
  check_optional_observers(model);
}

void check(const Solid& solid, const ModelData& model) {
  const std::size_t names = model.landmarks.names.size();
  require(
      all_below({solid.kind}, count(model.kinds)) && solid.known.size() == names && solid.mean.size() == 3 * names &&
          solid.modes.size() % solid.mean.size() == 0 && solid.mode_count() <= kMaxSolidModes &&
          solid.views.size() == model.landmarks.views.size() &&
          std::ranges::all_of(solid.log_sizes, [&](const auto& row) { return count(row) == 1 + solid.mode_count(); }),
      "a 3D shape has a bad size");
  const auto is_spread = [](double value) { return value > 1e-6; };
  require(is_spread(solid.noise) && is_spread(solid.roll_spread) && solid.scale_spread >= 0 &&
              std::ranges::all_of(solid.views,
                                  [&](const SolidView& view) {
                                    return is_spread(view.spread) &&
                                           std::ranges::all_of(view.margin_spreads, is_spread);
                                  }),
          "a 3D shape holds impossible values");
}

}  // namespace

Model finish(ModelData data) {
  require(!data.kinds.empty() && count(data.kinds) <= kMaxKinds, "the number of kinds is not from 1 to 100");
  prepare(data.landmarks, count(data.kinds));
  data.detector.prepare(count(data.landmarks.views), count(data.kinds));
  for (const Solid& solid : data.solids) check(solid, data);
  return Model(std::make_shared<const ModelData>(std::move(data)));
}

const std::vector<std::string>& Model::kinds() const { return data_->kinds; }
const std::vector<std::string>& Model::names() const { return data_->landmarks.names; }
const std::vector<Edge>& Model::skeleton() const { return data_->landmarks.skeleton; }

std::vector<std::string> Model::views() const {
  std::vector<std::string> names;
  for (const View& view : data_->landmarks.views) names.push_back(view.name);
  return names;
}

std::vector<int> Model::landmarks(int view) const {
  if (view == -1) return {};
  require(view >= 0 && view < count(data_->landmarks.views), "view is not one of the model's");
  std::vector<int> indices(data_->landmarks.view_model_of(view).landmarks.size());
  for (int k = 0; k < count(indices); ++k) indices[k] = data_->landmarks.name_of(view, k);
  std::sort(indices.begin(), indices.end());
  return indices;
}

shape::Model Model::shape_model(int view) const {
  require(view >= 0, "a kind without landmarks has no shape model");
  const std::vector<int> names = landmarks(view);
  const shape::Model& own = data_->landmarks.view_model_of(view).shape;
  const double sign = data_->landmarks.views[view].mirrored ? -1 : 1;
  shape::Model shape = own;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const std::size_t place =
        std::lower_bound(names.begin(), names.end(), data_->landmarks.name_of(view, static_cast<int>(k))) -
        names.begin();
    shape.mean[place] = {sign * own.mean[k].x, own.mean[k].y};
    for (std::size_t first = 0; first < own.modes.size(); first += 2 * names.size()) {
      shape.modes[first + 2 * place] = sign * own.modes[first + 2 * k];
      shape.modes[first + 2 * place + 1] = own.modes[first + 2 * k + 1];
    }
  }
  return shape;
}

}  // namespace carshape
