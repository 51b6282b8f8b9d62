#include "detect/detector.hpp"

#include "detect/suppress.hpp"

namespace carshape {

int Detector::deepest_stride() const {
  std::vector<int> strides{kCellStep};
  for (const Layer& layer : proposer.layers) strides.push_back(std::min(strides[layer.input] * layer.stride, 128));
  return std::max(kTile, std::ranges::max(strides));
}

void Detector::prepare(int view_count, int kind_count) {
  std::tie(views, kinds) = std::pair(view_count, kind_count);
  const auto within = [](double value, double low, double high) { return value >= low && value <= high; };
  require(within(pyramid.smallest_side, 8, 64) && within(pyramid.largest_side, 0, 256) &&
              within(pyramid.level_ratio, 1.2, 8) && within(pyramid.handover_side, 8, 256) &&
              within(pyramid.context, 0, 128) && within(pyramid.default_min_sizes[0], 16, 4096) &&
              within(pyramid.default_min_sizes[1], pyramid.default_min_sizes[0], 4096) &&
              within(nominal_side, 8, 256) && within(box_context, 1, 4) && within(passes, 1, 4) &&
              within(verifier_share, 0, 1) && presence_power >= 0,
          "the detector's constants are impossible");
  const Schedule sweeping = checked_schedule(proposer);
  for (const Layer& layer : proposer.layers)
    require(layer.kernel != 0 && !layer.placed_bias, "the proposer does not fit every size of image");
  verifier.schedule = checked_schedule(verifier.network);
  const int spare = kinds == 1 ? 1 : 0;  // a single kind needs no channel
  require(sweeping.maps.back().channels >= proposer_head(sweeping).channels() - spare &&
              verifier.schedule.maps.back().channels >= verifier_head(verifier.network.window).channels() - spare,
          "the detector lacks outputs");
}

ObjectHead Detector::proposer_head(const Schedule& schedule) const {
  const double pitch = 1.0 * kCellStep * schedule.maps.front().columns / schedule.maps.back().columns;
  return {{pitch, pitch}, {nominal_side, nominal_side}, 0, kinds};
}

ObjectHead Detector::verifier_head(Size window) const {
  const Point size{1.0 * window.width, 1.0 * window.height};
  return {size, (1 / box_context) * size, views, kinds};
}

std::vector<Tile> Detector::tiles(Size image, double min_size) const {
  return pyramid.tiles(image, min_size > 0 ? min_size : pyramid.default_min_size(image), deepest_stride(),
                       Pyramid::kLargestTile);
}

void Detector::sweep(const ImageView& image, const Tile& tile, double weakest, std::vector<Proposal>& proposals) const {
  const Schedule schedule(proposer, tile.size);
  const ObjectHead head = proposer_head(schedule);
  const Output output =
      forward(schedule, proposer, 0, window_features(image, tile.image_from_window, tile.size, proposer.with_chroma));
  for (int row = 0; row < output.layout.rows; ++row) {
    for (int column = 0; column < output.layout.columns; ++column) {
      const std::int16_t* cell = output.cell(column, row);
      const double logit = Output::real(cell[ObjectHead::kPresent]);
      if (logit < weakest || !contains(tile.core, head.anchor(column, row).centre())) continue;
      const Box box = head.box(output, column, row), in_image = mapped(tile.image_from_window, box);
      if (longer_side(box) < tile.smallest || longer_side(box) > tile.largest || tile.cuts(box)) continue;
      proposals.push_back({in_image, logit, chances(cell + head.first_kind(), kinds), square(sigmoid(logit))});
    }
  }
}

void Detector::merge(std::vector<Proposal>& proposals) const {
  suppress(
      proposals, [&](const Box& a, const Box& b) { return overlap(a, b) > proposal_overlap; },
      [&](Proposal& kept, const Proposal& dropped) {
        if (verifier_share == 1) return;  // then the box only aims the verifier
        kept.votes += dropped.votes;
        kept.box = blend(kept.box, dropped.box, dropped.votes / (kept.votes + 1e-30));
      });
}

std::vector<Proposal> Detector::propose(const ImageView& image, double min_size, double weakest) const {
  std::vector<Proposal> proposals;
  for (const Tile& tile : tiles({image.width, image.height}, min_size)) sweep(image, tile, weakest, proposals);
  merge(proposals);
  return proposals;
}

Verdict Detector::inspect(const ImageView& image, const Box& box) const {
  const Size size = verifier.network.window;
  const ObjectHead head = verifier_head(size);
  const Affine frame = frame_around(box, size, box_context);
  const Output output = verifier.run(window_features(image, frame, size, verifier.network.with_chroma));
  const std::int16_t* cell = output.cell(0, 0);
  return {Output::real(cell[ObjectHead::kPresent]), mapped(frame, head.box(output, 0, 0)),
          chances(cell + ObjectHead::kFirstView, views), chances(cell + head.first_kind(), kinds)};
}

std::optional<Detection> Detector::verify(const ImageView& image, const Proposal& proposal) const {
  Verdict verdict{0, proposal.box, {}, {}};
  double present = 0;
  for (int pass = 1; pass <= passes; ++pass) {
    verdict = inspect(image, verdict.box);
    present += (verdict.present - present) / pass;
    if (present < weakest_verdict) return std::nullopt;
  }
  Detection found{blend(proposal.box, verdict.box, verifier_share),
                  0,
                  {1, proposal.logit, present},
                  std::move(verdict.views),
                  std::move(verdict.kinds)};
  found.logit = logit_of(weights, found.features);
  for (int k = 0; k < kinds; ++k) found.kinds[k] = (found.kinds[k] + proposal.kinds[k]) / 2;
  return found;
}

bool Detector::same_object(const Box& a, const Box& b) const {
  return overlap(a, b) > same_overlap || std::max(share_inside(a, b), share_inside(b, a)) > same_inside + 1e-9;
}

}  // namespace carshape
