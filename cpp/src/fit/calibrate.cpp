// Gathers clear objects from frames, for pose/road.hpp to make a camera of.
#include "fit/fit.hpp"
#include "pose/road.hpp"

namespace carshape {
namespace {

constexpr double kLeastScore = 0.7, kLeastShown = 0.6, kLeastConfidence = 0.85;
constexpr double kLeastSide = 36;      // px
constexpr double kSameObject = 0.4;    // the overlap with a box of the frame before
constexpr double kFreshOverlap = 0.6;  // an object is taken again only once it has moved off its last box this far
constexpr int kMostFrames = 12, kMostWitnesses = 1000, kGap = 5;

/// An object that has been in view lately.
struct Recent {
  Box box;
  int witness = -1, frame = 0;
};

}  // namespace

struct CameraCalibrator::State {
  void consider(const ImageView& frame, const Found& found, Recent& object) {
    const ModelData& data = model.data();
    const Solid* solid = data.solid_of(found.kind());
    if (solid == nullptr || !solid->is_metric() || longer_side(found.box) < kLeastSide) return;
    if (object.witness >= 0) {
      const std::vector<Evidence>& taken = witnesses[object.witness].frames;
      if (count(taken) == kMostFrames || overlap(taken.back().box, found.box) > kFreshOverlap) return;
    }
    Located located =
        locate(data, frame, found.box, views_of_kind(data.landmarks, found.views, found.kind()), {}, nullptr);
    const bool whole = std::ranges::count(located.evidence.sides, true) == 4;
    if (!whole || !located.solid || located.alignment.shown_share() < kLeastShown ||
        sigmoid(logit_of(solid->confidence, located.features)) < kLeastConfidence)
      return;
    if (object.witness < 0) {
      object.witness = count(witnesses);
      witnesses.push_back({solid, {}});
    }
    witnesses[object.witness].frames.push_back(std::move(located.evidence));
  }

  Model model;
  KnownCamera known;
  Size size{};
  std::vector<Witness> witnesses{};
  std::vector<Recent> recent{};
  int frames = 0;
};

CameraCalibrator::CameraCalibrator(Model model, KnownCamera known)
    : state_(std::make_unique<State>(State{std::move(model), std::move(known)})) {
  const KnownCamera& held = state_->known;
  const double focal = held.focal.value_or(1000);
  Camera{focal, focal, 0, 0, {}, held.height, held.pitch.value_or(0), held.roll.value_or(0)}.check();
  require(!held.distance || held.distance->second > 0, "the known distance must be positive");
  require(!(held.distance && held.height) && !(held.intrinsics && held.focal),
          "give a height or a distance, and a camera or a focal length, but not both");
  if (std::ranges::none_of(state_->model.data().solids, &Solid::is_metric))
    throw CalibrationError("this model has no 3D shape of a known size");
}

CameraCalibrator::CameraCalibrator(CameraCalibrator&& other) noexcept = default;
CameraCalibrator& CameraCalibrator::operator=(CameraCalibrator&& other) noexcept = default;
CameraCalibrator::~CameraCalibrator() = default;

bool CameraCalibrator::is_full() const { return count(state_->witnesses) >= kMostWitnesses; }

void CameraCalibrator::add(const ImageView& frame) {
  check_image(frame);
  State& state = *state_;
  if (state.frames++ == 0) state.size = {frame.width, frame.height};
  require(state.size.width == frame.width && state.size.height == frame.height,
          "the frames of one camera must all be of one size");
  if (is_full()) return;
  const ModelData& data = state.model.data();
  std::erase_if(state.recent, [&](const Recent& object) { return object.frame + kGap < state.frames; });
  for (const Found& found : confirm(data, frame, data.detector.propose(frame, 0, data.detector.weakest_proposal),
                                    {.threshold = kLeastScore})) {
    const auto nearness = [&](const Recent& object) {
      return object.frame < state.frames ? overlap(object.box, found.box) : 0;
    };
    const auto nearest = std::ranges::max_element(state.recent, {}, nearness);
    Recent& object =
        nearest != state.recent.end() && nearness(*nearest) > kSameObject ? *nearest : state.recent.emplace_back();
    std::tie(object.box, object.frame) = std::tie(found.box, state.frames);
    state.consider(frame, found, object);
  }
}

CameraEstimate CameraCalibrator::solve() const {
  const KnownCamera& known = state_->known;
  const auto [width, height] = state_->size;
  if (width == 0) throw CalibrationError("calibration needs frames, and has none");
  const double focal = known.focal.value_or(width);
  Camera camera =
      known.intrinsics.value_or(Camera{focal, focal, (width - 1) / 2.0, (height - 1) / 2.0}).for_image(width, height);
  camera.height.reset();
  camera.object_scale = 1;
  return estimate_camera(state_->witnesses, camera, known);
}

}  // namespace carshape
