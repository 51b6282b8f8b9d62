#include "training/workshop.hpp"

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
std::optional<Loan> offer(const ModelData& model, const Example& lender, bool mirrored, const Pattern& borrower) {
  const Affine flip = mirror_if(mirrored, lender.photo.size());
  Example example;
  example.points.resize(borrower.landmarks.size());
  example.labels.resize(borrower.landmarks.size());
  PointPairs from_mean, from_box;
  int shared = 0;
  for (int k = 0; k < count(lender.points); ++k) {
    const int name = model.patterns[lender.pattern].landmarks[k];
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
  example.photo.boxes = {bounds(from_box.affine(0.001)(side_middles({0, 0, 1, 1})))};
  return unlikeness < kMostUnlike * kStandardDiagonal ? std::optional(Loan{unlikeness, &lender, mirrored, example})
                                                      : std::nullopt;
}

}  // namespace

void Workshop::borrow_examples() {
  constexpr int kMostLoans = 600;
  for (int view = 0; view < count(model.views); ++view) {
    if (model.views[view].mirrored) continue;
    const int pattern = model.views[view].pattern;
    std::vector<Loan> loans;
    for (const Example& lender : corpus.examples.items) {
      for (const bool mirrored : {false, true}) {
        if (lender.pattern == pattern ||
            (mirrored && (lender.mirrored_view < 0 || lender.mirrored_view == lender.view)))
          continue;
        if (std::optional<Loan> loan = offer(model, lender, mirrored, model.patterns[pattern]))
          loans.push_back(std::move(*loan));
      }
    }
    std::stable_sort(loans.begin(), loans.end(),
                     [](const Loan& a, const Loan& b) { return a.unlikeness < b.unlikeness; });
    const auto own = static_cast<double>(std::count_if(corpus.examples.items.begin(), corpus.examples.items.end(),
                                                       [&](const Example& e) { return e.pattern == pattern; }));
    for (int n = 0; n < std::min(count(loans), kMostLoans); ++n) {
      Example& example = loans[n].example;
      const Photo& photo = loans[n].lender->photo;
      const Affine flip = mirror_if(true, photo.size());
      example.photo.picture =
          loans[n].mirrored ? photo.picture.window(mesh_of(photo.size(), flip), photo.size()) : photo.picture;
      std::tie(example.pattern, example.view) = std::pair(pattern, view);
      // The fewer objects a pattern has, the more a loan is worth; never as much as one of its own.
      corpus.borrowed.add(std::move(example),
                          corpus.examples.totals.back() / count(corpus.examples.items) * std::min(0.4, 80 / own));
    }
  }
}

}  // namespace carshape
