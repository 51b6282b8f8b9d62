#include "training/weights.hpp"

namespace carshape {
namespace {

constexpr double kViewBalance = 0.4, kKindBalance = 0.3;  // 0 keeps the shares, and 1 makes them equal
constexpr double kBestSmall = 0.5;  // the resolution at which an object teaches the small network most

template <class Weight>
WeightedSampler<int> balanced(const std::vector<Example>& examples, int view_models, const Weight& weight) {
  std::vector<double> totals(view_models);
  for (const Example& example : examples) totals[example.view_model] += example.worth == 1 ? weight(example) : 0;
  const double most = std::ranges::max(totals);
  std::ranges::replace(totals, 0.0, most);  // a view that has only borrowed examples is not made up to the others
  WeightedSampler<int> sampler;
  for (int i = 0; i < count(examples); ++i)
    sampler.add(i, examples[i].worth * weight(examples[i]) * std::pow(totals[examples[i].view_model], -kViewBalance));
  return sampler;
}

}  // namespace

double detail_in(const ImageView& image, const Box& box) {
  const Box region = intersection(box, extent(image));
  const Size size{std::max(2, static_cast<int>(region.width)), std::max(2, static_cast<int>(region.height))};
  Grey grey = warp(image, Affine{}.pinned({}, {std::round(region.x), std::round(region.y)}), size);
  double total = 0;
  for (int y = 1; y < size.height; ++y) {
    const std::uint8_t *row = grey.row(y), *above = grey.row(y - 1);
    int sum = 0;
    for (int x = 1; x < size.width; ++x) sum += std::abs(row[x] - row[x - 1]) + std::abs(row[x] - above[x]);
    total += sum;
  }
  return total / area(size.box());
}

void rate_sharpness(std::vector<Example>& examples) {
  if (examples.empty()) return;
  std::vector<double> resolutions, details;
  for (const Example& example : examples) resolutions.push_back(example.resolution());
  std::ranges::sort(resolutions);
  const double best = resolutions[resolutions.size() * 9 / 10];
  for (const Example& example : examples) {
    if (example.resolution() >= best) details.push_back(example.detail);
  }
  const double ample = 0.8 * median(details) + 1e-9;
  for (Example& example : examples) {
    const auto number = [&](Label label) { return static_cast<double>(std::ranges::count(example.labels, label)); };
    const double shown = (number(kShown) + 1) / (number(kShown) + number(kHidden) + 1);
    const double pixels = std::min(1.0, example.resolution() / best), contrast = std::min(1.0, example.detail / ample);
    example.sharpness = 1e-3 + std::pow(pixels, 5) * square(contrast) * shown;
  }
}

void favour_sharpest(Corpus& corpus, int view_models) {
  corpus.by_sharpness =
      balanced(corpus.examples, view_models, [](const Example& e) { return std::pow(e.sharpness, 5); });
}

void weigh(Corpus& corpus, int view_models, int kinds) {
  const std::vector<Example>& all = corpus.examples;
  corpus.by_sharpness = balanced(all, view_models, [](const Example& e) { return e.sharpness; });
  corpus.by_resolution = balanced(all, view_models, [](const Example& e) { return e.resolution(); });
  corpus.by_smallness =
      balanced(all, view_models, [](const Example& e) { return std::min(e.resolution(), kBestSmall); });
  std::vector<double> totals(kinds);
  for (const Scene& scene : corpus.scenes.items) {
    for (const LabelledBox& object : scene.objects) ++totals[object.kind];
  }
  for (int s = 0; s < count(corpus.scenes.items); ++s) {
    for (const LabelledBox& object : corpus.scenes.items[s].objects) {
      const double visibility = std::min(1.0, std::pow(longer_side(object.box) / 24, 4));
      corpus.objects.add({s, object}, visibility * std::pow(totals[object.kind], -kKindBalance));
    }
  }
}

}  // namespace carshape
