#include "training/view_models.hpp"

namespace carshape {
namespace {

constexpr double kMostUnlike = 0.08;  // the mean distance from the borrower's mean shape, in diagonals

struct Loan {
  double unlikeness;
  const Example* lender;
  bool mirrored;
  Example example;  // without its pixels
};

/// The lender's landmarks as `borrower` names them, with the box that they would have in its view.
std::optional<Loan> offer(const LandmarkModel& model, const Example& lender, bool mirrored, const ViewModel& borrower) {
  const Affine flip = mirror_if(mirrored, lender.picture.size);
  Example example;
  example.points.resize(borrower.landmarks.size());
  example.labels.resize(borrower.landmarks.size());
  PointPairs from_mean, from_box;
  int shared = 0;
  for (int k = 0; k < count(lender.points); ++k) {
    const int name = model.view_models[lender.view_model].landmarks[k];
    const auto place =
        std::find(borrower.landmarks.begin(), borrower.landmarks.end(), mirrored ? model.mirror[name] : name) -
        borrower.landmarks.begin();
    if (place == count(borrower.landmarks) || lender.labels[k] == kUnlabelled) continue;
    example.points[place] = flip(lender.points[k]);
    example.labels[place] = lender.labels[k];
    from_mean.add(borrower.shape.mean[place], example.points[place]);
    from_box.add(borrower.in_box[place], example.points[place]);
    ++shared;
  }
  if (shared < std::max(4.0, 0.7 * count(borrower.landmarks))) return std::nullopt;
  const Affine rigid = from_mean.similarity(), free = from_mean.affine(0.01);
  double unlikeness = 0;
  for (int k = 0; k < count(example.points); ++k) {
    if (example.labels[k] == kUnlabelled) example.points[k] = free(borrower.shape.mean[k]);
    unlikeness += norm(rigid.inverse()(example.points[k]) - borrower.shape.mean[k]) / shared;
  }
  example.box = mapped(from_box.affine(0.001), {0, 0, 1, 1});
  return unlikeness < kMostUnlike * kStandardDiagonal ? std::optional(Loan{unlikeness, &lender, mirrored, example})
                                                      : std::nullopt;
}

StoredPicture add_mirrored(const StoredPicture& picture, PictureStore& store) {
  const std::vector<std::uint8_t> pixels = picture.whole().in_colour();
  const std::ptrdiff_t stride = 3L * picture.size.width;
  ImageView image(pixels.data() + stride - 3, picture.size.width, picture.size.height, stride, 3);
  image.pixel_stride = -3;
  return store.add(image);
}

}  // namespace

std::vector<Example> borrow_examples(const LandmarkModel& model, const std::vector<Example>& examples,
                                     PictureStore& store) {
  constexpr int kMostLoans = 600;
  constexpr double kLeastSharpness = 0.5;
  std::vector<Example> borrowed;
  for (int view = 0; view < count(model.views); ++view) {
    if (model.views[view].mirrored) continue;
    const int view_model = model.views[view].view_model;
    std::vector<Loan> loans;
    double own = 0;
    for (const Example& lender : examples) {
      if (lender.view_model == view_model) own += lender.sharpness;
      if (lender.view_model == view_model || lender.kind != model.views[view].kind ||
          lender.sharpness < kLeastSharpness)
        continue;
      for (const bool mirrored : {false, true}) {
        if (mirrored && (lender.mirrored_view < 0 || lender.mirrored_view == lender.view)) continue;
        if (std::optional<Loan> loan = offer(model, lender, mirrored, model.view_models[view_model]))
          loans.push_back(std::move(*loan));
      }
    }
    std::stable_sort(loans.begin(), loans.end(),
                     [](const Loan& a, const Loan& b) { return a.unlikeness < b.unlikeness; });
    for (int n = 0; n < std::min(count(loans), kMostLoans); ++n) {
      const Example& lender = *loans[n].lender;
      Example& example = borrowed.emplace_back(std::move(loans[n].example));
      example.picture = loans[n].mirrored ? add_mirrored(lender.picture, store) : lender.picture;
      std::tie(example.view_model, example.kind, example.sharpness) =
          std::tie(view_model, lender.kind, lender.sharpness);
      example.worth = std::min(0.4, 80 / own);  // the fewer objects a view has of its own, the more
    }
  }
  return borrowed;
}

}  // namespace carshape
