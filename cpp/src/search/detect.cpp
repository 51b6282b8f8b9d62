#include "search/detect.hpp"

#include "network/heads.hpp"

namespace carshape {
namespace {

constexpr double kWeakestProposal = -3.5, kWeakestVerdict = -2.5;  // logits
constexpr int kContext = 32;                                       // px that neighbouring tiles share on each side

struct Stretch {
  int first, length, core_first, core_end;
};

std::vector<Stretch> cut(int length, int longest) {
  if (length <= longest) return {{0, length, 0, length}};
  const int pieces = (length - 1) / (longest - 2 * kContext) + 1, core = round_up((length - 1) / pieces + 1, kTile);
  std::vector<Stretch> stretches;
  for (int start = 0; start < length; start += core) {
    const int first = std::max(0, start - kContext);
    stretches.push_back(
        {first, std::min(length, start + core + kContext) - first, start - first, start + core - first});
  }
  return stretches;
}

}  // namespace

std::vector<Tile> pyramid(const ImageView& image, double min_size, Size largest) {
  std::vector<Tile> tiles;
  const double smallest_side = kScoutSide / std::sqrt(kScoutLevelRatio);
  for (int level = 0;; ++level) {
    const double step = min_size / smallest_side * std::pow(kScoutLevelRatio, level);
    if (std::max(image.width, image.height) < 0.9 * smallest_side * step ||
        std::min(image.width, image.height) < 8 * step)
      break;
    const auto side = [&](int pixels) { return round_up(static_cast<int>(std::ceil(pixels / step)), kTile); };
    const Size whole{side(image.width), side(image.height)};
    const Affine frame = Affine::scaling(step, step).pinned(whole.box().centre(), extent(image).centre());
    for (const Stretch& y : cut(whole.height, largest.height)) {
      for (const Stretch& x : cut(whole.width, largest.width)) {
        tiles.push_back({frame * Affine::scaling(1, 1, {1.0 * x.first, 1.0 * y.first}),
                         {x.length, y.length},
                         {1.0 * x.core_first, 1.0 * y.core_first, 1.0 * x.core_end - x.core_first,
                          1.0 * y.core_end - y.core_first}});
      }
    }
  }
  std::reverse(tiles.begin(), tiles.end());
  return tiles;
}

void scout(const ModelData& model, const ImageView& image, const Tile& tile, double weakest,
           std::vector<Proposal>& proposals) {
  const Network& network = model.scout.network;
  const auto output = forward(Plan(network, tile.size), network.parameters, 0,
                              cell_features(warp(image, tile.image_from_window, tile.size)));
  for (int row = 0; row < output.layout.rows; ++row) {
    for (int column = 0; column < output.layout.columns; ++column) {
      const double logit = output.real(output.cell(column, row)[ObjectHead::kPresent]);
      if (logit < weakest || !contains(tile.core, kScoutHead.anchor(column, row).centre())) continue;
      proposals.push_back({bounds(tile.image_from_window(side_middles(kScoutHead.box(output, column, row)))), logit});
    }
  }
}

void suppress(std::vector<Proposal>& proposals) {
  constexpr int kMost = 1000;
  std::stable_sort(proposals.begin(), proposals.end(),
                   [](const Proposal& a, const Proposal& b) { return a.logit > b.logit; });
  std::vector<Proposal> kept;
  for (const Proposal& proposal : proposals) {
    if (count(kept) == kMost) break;
    if (std::none_of(kept.begin(), kept.end(),
                     [&](const Proposal& better) { return overlap(better.box, proposal.box) > 0.55; }))
      kept.push_back(proposal);
  }
  proposals = std::move(kept);
}

std::vector<Proposal> propose(const ModelData& model, const ImageView& image, double min_size, double weakest) {
  std::vector<Proposal> proposals;
  for (const Tile& tile : pyramid(image, min_size)) scout(model, image, tile, weakest, proposals);
  suppress(proposals);
  return proposals;
}

std::optional<Detection> verify(const ModelData& model, const ImageView& image, const Proposal& proposal) {
  const Verdict first = judge(model, image, proposal.box);
  if (first.present < kWeakestVerdict) return std::nullopt;
  const Verdict second = judge(model, image, first.box);
  const double present = (first.present + second.present) / 2;
  if (present < kWeakestVerdict) return std::nullopt;
  Detection detection{align_judged(model, image, second.box, second, {}), {}, 0};
  // The landmarks give the better box where they are sure; the judge, where the object is cut off or odd.
  Box& box = detection.alignment.box;
  const double trust = 0.7 * sigmoid(detection.alignment.object[kVisible] - 1);
  const auto blend = [&](double Box::* side) { return trust * box.*side + (1 - trust) * second.box.*side; };
  box = {blend(&Box::x), blend(&Box::y), blend(&Box::width), blend(&Box::height)};
  std::copy(detection.alignment.object.begin(), detection.alignment.object.end(), detection.clues.begin());
  detection.clues[kClues] = proposal.logit;
  detection.clues[kClues + 1] = present;
  detection.score = chance(model.detection, detection.clues);
  return detection;
}

bool same_object(const Box& a, const Box& b) {
  return overlap(a, b) > 0.45 || std::max(share_inside(a, b), share_inside(b, a)) > 0.8;
}

void check(const DetectOptions& options) {
  require(options.threshold >= 0 && options.threshold <= 1, "threshold must be from 0 to 1");
  require(options.min_size >= 16 && options.min_size <= kMaxImageSide, "min_size must be from 16 to 65536");
}

std::vector<Detection> detect(const ModelData& model, const ImageView& image, const DetectOptions& options) {
  check_image(image);
  check(options);
  std::vector<Detection> found, kept;
  const auto repeats = [](const std::vector<Detection>& others, const Box& box, double least_score) {
    return std::any_of(others.begin(), others.end(),
                       [&](const Detection& d) { return d.score >= least_score && same_object(d.alignment.box, box); });
  };
  for (const Proposal& proposal : propose(model, image, options.min_size, kWeakestProposal)) {
    if (repeats(found, proposal.box, 0.99)) continue;
    std::optional<Detection> detection = verify(model, image, proposal);
    if (detection && detection->score >= options.threshold) found.push_back(std::move(*detection));
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  for (Detection& detection : found) {
    if (!repeats(kept, detection.alignment.box, 0)) kept.push_back(std::move(detection));
  }
  return kept;
}

std::vector<Fit> Model::detect(const ImageView& image, const DetectOptions& options) const {
  std::vector<Fit> fits;
  for (const Detection& detection : carshape::detect(*data_, image, options)) {
    fits.push_back(to_fit(*data_, detection.alignment, image));
    fits.back().score = detection.score;
  }
  return fits;
}

}  // namespace carshape
