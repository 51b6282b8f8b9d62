#include "training/trainer.hpp"

#include "training/adaptation.hpp"
#include "training/appearance.hpp"
#include "training/samples.hpp"
#include "training/view_models.hpp"
#include "training/weights.hpp"

namespace carshape {
namespace {

bool has_colour(const ImageView& image) {
  constexpr Size kGlance{64, 64};
  const Colours colours = sample_colours(image, mesh_of(kGlance, map_between(kGlance.box(), extent(image))), kGlance);
  return std::ranges::any_of(colours.cells,
                             [](const Colour& c) { return std::abs(c[0] - c[1]) + std::abs(c[1] - c[2]) > 12; });
}

}  // namespace

Scheme scheme_of(const Model& model) {
  const LandmarkModel& own = model.data().landmarks;
  Scheme scheme{model.kinds(), own.names, own.mirror, own.skeleton, own.views, {}, {}, 0, own.fine.network.window};
  for (const ViewModel& view_model : own.view_models) {
    scheme.landmarks.push_back(view_model.landmarks);
    scheme.midpoints.push_back(view_model.midpoints);
  }
  return scheme;
}

Trainer::Trainer(const Scheme& scheme, const std::filesystem::path& pixels, std::uint64_t seed, int threads)
    : store_(pixels), seed_(seed), threads_(threads) {
  LandmarkModel& own = model_.landmarks;
  std::tie(model_.kinds, own.names, own.mirror, own.skeleton, own.views) =
      std::tie(scheme.kinds, scheme.names, scheme.mirror, scheme.skeleton, scheme.views);
  for (int v = 0; v < count(scheme.landmarks); ++v) {
    ViewModel& view_model = own.view_models.emplace_back();
    std::tie(view_model.landmarks, view_model.midpoints) = std::tie(scheme.landmarks[v], scheme.midpoints.at(v));
  }
  own.fine.network.window = scheme.fine_window;
  model_.detector.views = count(scheme.views);
  model_.detector.kinds = count(scheme.kinds);
  corpus_.roll = scheme.roll;
}

void Trainer::start_from(const Model& model, bool continued) {
  start_ = model;
  continued_ = continued;
  if (!continued) return;
  const ModelData wanted = std::exchange(model_, model.data());
  LandmarkModel& own = model_.landmarks;
  std::tie(model_.kinds, own.names, own.mirror, own.skeleton) =
      std::tie(wanted.kinds, wanted.landmarks.names, wanted.landmarks.mirror, wanted.landmarks.skeleton);
  model_.detector.kinds = count(model_.kinds);
  for (int v = 0; v < count(own.view_models); ++v)
    own.view_models[v].landmarks = wanted.landmarks.view_models.at(v).landmarks;
  if (own.names != model.names()) make_room_for_landmarks(model_);
}

void Trainer::add_scene(const ImageView& image, std::vector<LabelledBox> objects, std::vector<Box> ignored,
                        double weight) {
  corpus_.scenes.add({store_.add(image), std::move(objects), std::move(ignored)}, weight);
  coloured_ += has_colour(image) ? 1 : -1;
}

void Trainer::add_example(const ImageView& crop, const LabelledBox& object, Points points,
                          std::vector<std::uint8_t> labels, bool held_out) {
  const int view_model = model_.landmarks.views.at(object.view).view_model;
  (held_out ? held_out_ : corpus_.examples)
      .push_back(
          {object, store_.add(crop), view_model, std::move(points), std::move(labels), detail_in(crop, object.box)});
  coloured_ += has_colour(crop) ? 1 : -1;
}

void Trainer::learn_shape(int view_model) {
  ViewModel& own = model_.landmarks.view_models[view_model];
  std::vector<Example*> examples;
  for (Example& example : corpus_.examples) {
    if (example.view_model == view_model) examples.push_back(&example);
  }
  Random random(seed_, view_model);
  if (!start_ || !continued_) return learn_geometry(own, examples, model_.landmarks.fine.network.window, random);
  const ViewModel& old = start_->data().landmarks.view_models[view_model];
  if (own.landmarks != old.landmarks) extend_geometry(own, old, examples, random);
  follow_moved_landmarks(own.shape, examples);
  for (Example* example : examples) complete(*example, own);
}

void Trainer::learn_shapes() {
  LandmarkModel& own = model_.landmarks;
  rate_sharpness(corpus_.examples);
  rate_sharpness(held_out_);
  parallel_for(count(own.view_models), threads_, [&](int v) { learn_shape(v); });
  for (Example& example : held_out_) complete(example, own.view_models[example.view_model]);
  for (Example& loan : borrow_examples(own, corpus_.examples, store_)) corpus_.examples.push_back(std::move(loan));
  weigh(corpus_, count(own.view_models), count(model_.kinds));
}

Layer Trainer::head_of(Role role, int input) const {
  int targets = 1;
  for (const ViewModel& own : model_.landmarks.view_models)
    targets = role == Role::kClose ? 1 : std::max(targets, own.targets());
  const ObjectHead objects{{}, {}, role == Role::kVerifier ? model_.detector.views : 0, model_.detector.kinds};
  const bool landmarks = finds_landmarks(role);
  return {.input = input,
          .channels = round_up(landmarks ? LandmarkHead::kQuantities * targets : objects.channels(), kLanes),
          .kernel = 1,
          .rectify = false,
          .own_weights = landmarks};
}

std::unique_ptr<Learner> Trainer::learner(Role role, std::vector<Layer> trunk, Size window, const Course& course,
                                          std::optional<Role> parent) const {
  constexpr float kFewObjects = -4.5;  // the logit that the proposer starts from
  const LandmarkModel& own = model_.landmarks;
  const int view_models = count(own.view_models);
  trunk.push_back(head_of(role, count(trunk)));
  // Networks that saw colour only on pasted occluders would take any colour for one.
  const Network design{
      window,
      role == Role::kClose    ? own.first_close_variant(view_models)
      : finds_landmarks(role) ? view_models
                              : 1,
      std::move(trunk),
      {},
      start_ ? network_of(start_->data(), role == Role::kSmall ? Role::kFine : role).with_chroma : coloured_ > 0};
  const ObjectHead dense = model_.detector.proposer_head(Schedule(design, window));
  const auto source = [this, &own, role, window, dense](Random& random) {
    if (role == Role::kProposer) return proposer_sample(corpus_, model_.detector.pyramid, dense, window, random);
    if (role == Role::kVerifier) return verifier_sample(corpus_, model_.detector, window, random);
    if (role == Role::kCoarse) return coarse_sample(corpus_, own, window, random);
    if (role == Role::kClose) return close_sample(corpus_, own, random);
    return fine_sample(corpus_, own, window, role == Role::kSmall, random);
  };
  auto learner = std::make_unique<Learner>(design, source, course, Random(seed_, static_cast<int>(role)).next());
  if (role == Role::kProposer) learner->set_output_bias(ObjectHead::kPresent, kFewObjects);
  const int channels = design.layers.back().channels;
  if (parent) {
    learner->start_from(network_of(model_, *parent),
                        {multiples(design.variants, 1), std::vector(design.variants, multiples(channels, 1))});
  } else if (start_) {
    learner->start_from(network_of(start_->data(), role),
                        continued_ ? inheritance_of(start_->data(), model_, role, channels) : Inheritance{});
  }
  return learner;
}

void Trainer::install(Role role, const Learner& learner) {
  if (role == Role::kProposer) {
    model_.detector.proposer = learner.network();
    return;
  }
  stage_of(model_, role) = {learner.network(), checked_schedule(learner.network())};
  if (role == Role::kSmall) model_.landmarks.settings.small_diagonal = kSmallDiagonal;
}

void Trainer::favour_sharpest() { carshape::favour_sharpest(corpus_, count(model_.landmarks.view_models)); }

void Trainer::mine_hard_negatives(int first, int end) {
  constexpr int kPerScene = 30;
  constexpr double kFaint = -5;  // the proposer has learnt these scenes, so even its faint suspicions are worth having
  std::vector<std::vector<Proposal>> found(std::max(0, std::min(end, count(corpus_.scenes.items)) - first));
  parallel_for(count(found), threads_, [&](int i) {
    const Scene& scene = corpus_.scenes.items[first + i];
    const Size size = scene.picture.size;
    const std::vector<std::uint8_t> pixels = scene.picture.whole().in_colour();
    found[i] = model_.detector.propose({pixels.data(), size.width, size.height, 3L * size.width, 3}, 0, kFaint);
    std::erase_if(found[i], [&](const Proposal& proposal) { return !scene.is_background(proposal.box, 0.35); });
    found[i].resize(std::min(kPerScene, count(found[i])));
  });
  for (int i = 0; i < count(found); ++i) {
    for (const Proposal& proposal : found[i])
      corpus_.hard_negatives.add({first + i, {proposal.box}}, std::sqrt(sigmoid(proposal.logit)));
  }
}

void Trainer::add_voter(int view_model, int panels) {
  LandmarkModel& own = model_.landmarks;
  own.voters.resize(own.view_models.size());
  std::vector<forest::Forest>& voters = own.voters.at(view_model);
  voters.push_back(grow_voter(corpus_, own, view_model, count(voters), panels, seed_, threads_));
}

void Trainer::add_edges(const pgh::Wire& wire, const std::vector<int>& examples) {
  std::vector<const Example*> chosen(examples.size());
  std::ranges::transform(examples, chosen.begin(), [&](int index) { return &example(index); });
  model_.landmarks.wires.push_back(wire);
  model_.landmarks.profiles.push_back(learn_profiles(model_.landmarks, wire, chosen));
}

std::pair<Grey, Points> Trainer::standard_view(int index) const {
  return carshape::standard_view(model_.landmarks, example(index));
}

Trial Trainer::trial(int example, int copy, bool hard) const {
  const Example& chosen = held_out(example);
  Random random(seed_ + example, copy);
  Trial out{chosen.picture.whole(), chosen.box, {}, chosen.points, chosen.labels, chosen.view};
  if (hard) {
    const Distortion distortion(chosen.box, 1, 0, random);
    const Rendering rendering =
        render(corpus_, chosen, distortion, {}, chosen.picture.size,
               {.occluders = random_occluders(chosen.box, 0.7, random), .truncation = 0, .neighbour = 0.3}, random);
    out.image = rendering.window;
    out.box = distortion.copy_from_photo(chosen.box);
    out.points = distortion.copy_from_photo(chosen.points);
    out.labels = rendering.relabel(out.points, chosen.labels);
  }
  out.rough_box = roughened(out.box, 0.04, random);
  return out;
}

}  // namespace carshape
