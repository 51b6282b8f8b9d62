// Files of versions 1 to 4, and the constants that their weights were trained with. Nothing else knows of them.
#include "model/codec.hpp"
#include "model/file.hpp"

namespace carshape {
namespace {

class EarlyReader {
 public:
  EarlyReader(std::string_view body, std::uint64_t version) : reader_{body}, version_(version) {}

  template <class... T>
  void read(T&... values) {
    transfer_all(reader_, values...);
  }

  template <class... T>
  void read_since(std::uint64_t version, T&... values) {
    if (version_ >= version) read(values...);
  }

  void read_views(LandmarkModel& model) {
    transfer_list(reader_, model.views, [&](View& view) { read(view.name, view.view_model, view.mirrored); });
    transfer_list(reader_, model.view_models, [&](ViewModel& own) {
      read(own.landmarks, own.shape, own.in_box, own.anchors, own.margins, model.voters.emplace_back(),
           model.classifiers.emplace_back(), model.wires.emplace_back(), model.profiles.emplace_back());
      read_since(2, own.sides);
      read_since(4, own.midpoints);
    });
  }

  void read_network(Network& network) {
    read(network.window, network.variants, network.layers);
    transfer_list(reader_, network.parameters, [&](FixedParameters& own) {
      read(own.weights, own.bias, own.scales);
      read_since(4, own.fits_16_bits);
    });
    read_since(2, network.with_chroma);
  }

  bool at_end() const { return reader_.rest.empty(); }

 private:
  Reader reader_;
  std::uint64_t version_;
};

/// Their proposers answer for one size, so the pyramid is dense, and their detections lean on the landmarks.
void set_detection_constants(Detector& detector) {
  detector.nominal_side = 56;
  detector.pyramid = {.smallest_side = 56 / std::sqrt(1.41),
                      .largest_side = 0,
                      .level_ratio = 1.41,
                      .context = 32,
                      .default_min_sizes = {80, 80}};
  detector.box_context = 1.25;
  detector.weakest_proposal = -3.5;
  detector.weakest_verdict = -2.5;
  detector.proposal_overlap = 0.55;
  detector.passes = 2;
  detector.verifier_share = 1;
  detector.same_overlap = 0.45;
  detector.same_inside = 0.8;
  detector.presence_power = 0;
}

}  // namespace

ModelData convert_early_body(std::string_view body, std::uint64_t version) {
  ModelData model;
  model.kinds = {"object"};
  set_detection_constants(model.detector);
  LandmarkModel& own = model.landmarks;
  own.settings = {.box_context = 1.25, .panel_zoom = 1.6, .hidden_slack = 4};
  EarlyReader reader(body, version);
  reader.read(own.names, own.mirror, own.skeleton);
  reader.read_views(own);
  for (Network* network : {&model.detector.proposer, &model.detector.verifier.network, &own.coarse.network,
                           &own.fine.network, &own.close.network})
    reader.read_network(*network);
  for (const char* method :
       {"robust", "fast", "bpsi", "btsm", "asm", "pgh", "grey_profile", "strongest_edge", "nearest_edge"})
    reader.read(own.calibrations[method]);
  own.calibrations["votes"] = own.calibrations["both"] = own.calibrations["robust"];
  own.settings.votes_by_default = own.calibrations["robust"].point[kVoteMass] != 0;
  model.detector.weights[0] = 0;
  reader.read(model.confirmation.emplace(Confirmation{.box_share = 0.7}).weights, model.detector.weights[1],
              model.detector.weights[2]);
  reader.read_since(3, own.settings.hidden_slack, own.settings.votes_by_default);
  reader.read_since(4, own.settings.sharp_variance);
  require(reader.at_end(), "bytes are left over");
  return model;
}

}  // namespace carshape
