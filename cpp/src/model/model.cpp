#include "edges/scene.hpp"
#include "model/data.hpp"
#include "network/heads.hpp"
#include "search/observers.hpp"

namespace carshape {
namespace {

static_assert(LandmarkHead::kQuantities * kMaxModelLandmarks <= kMaxChannels);

bool all_below(const std::vector<int>& indices, int limit) {
  return std::all_of(indices.begin(), indices.end(), [&](int i) { return i >= 0 && i < limit; });
}

void check(const Pattern& pattern, int names) {
  const int landmarks = count(pattern.landmarks);
  shape::check(pattern.shape);
  require(all_below(pattern.landmarks, names) && landmarks <= names, "a view uses a landmark that does not exist");
  require(count(pattern.shape.mean) == landmarks && count(pattern.in_box) == landmarks &&
              count(pattern.anchors) == landmarks && count(pattern.voters) == landmarks,
          "a view's parts disagree on its number of landmarks");
  require(bounds(pattern.shape.mean).diagonal() < 5 * kStandardDiagonal, "a view's shape is far larger than its box");
  for (const forest::Forest& voter : pattern.voters) {
    forest::check(voter);
    require(voter.features == kVoterFeatures && voter.outputs == 3 && voter.trees <= kMostVoterTrees,
            "a voting forest has a bad size");
  }
  require(pattern.sides.empty() || pattern.sides.size() == 4, "a box does not have four sides");
  for (const BoxSide& side : pattern.sides)
    require(all_below({side.ends.from, side.ends.to}, landmarks) && side.variance >= 0, "a box has an impossible side");
  for (const Edge pair : pattern.middles)
    require(all_below({pair.from, pair.to}, landmarks), "a pair names a landmark that does not exist");
  forest::check(pattern.classifier);
  require(pattern.classifier.features == hog::kDescriptorLength && pattern.classifier.outputs == landmarks + 1,
          "a joint forest has a bad size");
  pgh::check(pattern.wire, landmarks);
  require(pattern.profiles.size() == pattern.wire.edges.size() * pgh::kSitesAlong.size(),
          "a view lacks grey-level profiles");
}

}  // namespace

Model finish(ModelData data) {
  const int names = count(data.names), patterns = count(data.patterns);
  require(names > 0 && names <= kMaxModelLandmarks && count(data.mirror) == names && all_below(data.mirror, names),
          "the landmarks are not sound");
  require(!data.views.empty() && count(data.views) <= kMaxViews && patterns <= kMaxViews,
          "the number of views is not from 1 to 64");
  require(data.hidden_slack >= 0, "the slack of hidden points is negative");
  for (const Edge edge : data.skeleton)
    require(all_below({edge.from, edge.to}, names), "the skeleton joins a landmark that does not exist");
  for (const View& view : data.views) require(all_below({view.pattern}, patterns), "a view has no pattern");
  for (Stage* stage : {&data.scout, &data.judge, &data.coarse, &data.fine, &data.close})
    stage->plan = checked_plan(stage->network);
  for (const Pattern& pattern : data.patterns) {
    check(pattern, names);
    for (const Stage* stage : {&data.coarse, &data.fine}) {
      const MapLayout& head = stage->plan.maps.back();
      require(stage->network.variants == patterns && head.channels / LandmarkHead::kQuantities >= pattern.targets(),
              "a network lacks outputs");
    }
  }
  const Network& close = data.close.network;
  require(close.window.width == kPanel && close.window.height == kPanel &&
              close.variants == data.first_close_variant(patterns),
          "the close network has a bad size");
  require(data.judge.plan.maps.back().channels >= ObjectHead::kFirstView + count(data.views),
          "the judge lacks outputs");
  for (const Layer& layer : data.scout.network.layers)
    require(layer.kernel != 0 && !layer.placed_bias, "the scout does not fit every size of image");
  return Model(std::make_shared<const ModelData>(std::move(data)));
}

const std::vector<std::string>& Model::names() const { return data_->names; }
const std::vector<Edge>& Model::skeleton() const { return data_->skeleton; }

std::vector<std::string> Model::views() const {
  std::vector<std::string> names;
  for (const View& view : data_->views) names.push_back(view.name);
  return names;
}

std::vector<int> Model::landmarks(int view) const {
  require(view >= 0 && view < count(data_->views), "view is not one of the model's");
  std::vector<int> indices(data_->pattern_of(view).landmarks.size());
  for (int k = 0; k < count(indices); ++k) indices[k] = data_->name_of(view, k);
  std::sort(indices.begin(), indices.end());
  return indices;
}

shape::Model Model::shape_model(int view) const {
  const std::vector<int> names = landmarks(view);
  const shape::Model& own = data_->pattern_of(view).shape;
  const double sign = data_->views[view].mirrored ? -1 : 1;
  shape::Model shape = own;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const std::size_t place =
        std::lower_bound(names.begin(), names.end(), data_->name_of(view, static_cast<int>(k))) - names.begin();
    shape.mean[place] = {sign * own.mean[k].x, own.mean[k].y};
    for (std::size_t first = 0; first < own.modes.size(); first += 2 * names.size()) {
      shape.modes[first + 2 * place] = sign * own.modes[first + 2 * k];
      shape.modes[first + 2 * place + 1] = own.modes[first + 2 * k + 1];
    }
  }
  return shape;
}

}  // namespace carshape
