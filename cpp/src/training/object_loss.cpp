#include "training/object_loss.hpp"

namespace carshape {
namespace {

constexpr double kBoxWeight = 2.5;
constexpr double kRounding = 0.02;       // of the box's size: errors are squared below it, and absolute above
constexpr double kViewSmoothing = 0.03;  // views shade into each other, so no label is certain
constexpr int kCellsPerObject = 7;

/// Cross-entropy of the softmax of some neighbouring channels.
double class_loss(const std::int16_t* logits, int classes, int right, double smoothing, double weight,
                  float* gradient) {
  const std::vector<double> chance = chances(logits, classes);
  double loss = 0;
  for (int c = 0; c < classes; ++c) {
    const double wanted = smoothing / classes + (c == right ? 1 - smoothing : 0);
    gradient[c] += static_cast<float>(weight * (chance[c] - wanted));
    loss -= weight * wanted * std::log(chance[c] + 1e-300);
  }
  return loss;
}

/// Huber's loss of the centre and of the logs of the sides, all as shares of the true box's size.
double box_loss(const std::int16_t* cell, const Box& anchor, const Box& box, double weight, float* gradient) {
  const Point shift = box.centre() - anchor.centre();
  const std::array wanted{shift.x / anchor.width, shift.y / anchor.height, std::log(box.width / anchor.width),
                          std::log(box.height / anchor.height)};
  const std::array gains{anchor.width / std::max(box.width, 12.0), anchor.height / std::max(box.height, 12.0), 0.7,
                         0.7};
  double loss = 0;
  for (int i = 0; i < 4; ++i) {
    const double miss = gains[i] * (ObjectHead::kUnit * Output::real(cell[ObjectHead::kOffsetX + i]) - wanted[i]);
    const double slope = std::clamp(miss / kRounding, -1.0, 1.0);
    gradient[ObjectHead::kOffsetX + i] += static_cast<float>(weight * slope * gains[i] * ObjectHead::kUnit);
    loss += weight * slope * (miss - slope * kRounding / 2);
  }
  return loss;
}

/// Calls visit(column, row) for each cell whose centre lies in the box.
template <class Visit>
void for_each_cell(const MapLayout& map, const ObjectHead& head, const Box& box, const Visit& visit) {
  const auto place = [](double coordinate, double pitch, int cells) {
    return static_cast<int>(std::clamp(std::ceil((coordinate + 0.5) / pitch - 0.5), 0.0, 1.0 * cells));
  };
  for (int row = place(box.y, head.pitch.y, map.rows); row < place(box.y + box.height, head.pitch.y, map.rows); ++row) {
    for (int column = place(box.x, head.pitch.x, map.columns);
         column < place(box.x + box.width, head.pitch.x, map.columns); ++column)
      visit(column, row);
  }
}

struct Claim {
  int cell, object;
  double overlap, merit;
};

/// The cells that answer best for an object, best first.
std::vector<Claim> claims_of(const Output& output, const ObjectHead& head, const Box& box, int object) {
  const Box middle = box_around(box.centre(), std::clamp(0.6 * box.width, 2 * head.pitch.x, 7 * head.pitch.x),
                                std::clamp(0.6 * box.height, 2 * head.pitch.y, 7 * head.pitch.y));
  std::vector<Claim> claims;
  for_each_cell(output.layout, head, middle, [&](int column, int row) {
    const Point shift = head.anchor(column, row).centre() - box.centre();
    const double nearness = std::exp(-2 * (square(shift.x / middle.width) + square(shift.y / middle.height)));
    const double fit = overlap(head.box(output, column, row), box) + 0.01;
    const double score = sigmoid(Output::real(output.cell(column, row)[ObjectHead::kPresent]));
    claims.push_back(
        {row * output.layout.columns + column, object, fit, nearness * std::sqrt(score) * square(square(fit))});
  });
  std::stable_sort(claims.begin(), claims.end(), [](const Claim& a, const Claim& b) { return a.merit > b.merit; });
  claims.resize(std::min(count(claims), kCellsPerObject));
  return claims;
}

}  // namespace

double object_loss(const Output& output, const ObjectHead& head, const ObjectTarget& target, float* gradient) {
  const std::int16_t* cell = output.cell(target.column, target.row);
  float* change = gradient + output.layout.place(target.column, target.row);
  const double logit = Output::real(cell[ObjectHead::kPresent]), weight = target.presence;
  const double odds = std::exp(static_cast<float>(std::min(logit, 30.0)));
  change[ObjectHead::kPresent] += static_cast<float>(odds / (1 + odds) - weight);
  double loss = (odds < 1e-3 ? odds : std::log1p(odds)) - weight * logit;
  if (weight == 0) return loss;
  const LabelledBox& object = target.object;
  loss += box_loss(cell, head.anchor(target.column, target.row), object.box, kBoxWeight * weight, change);
  loss += class_loss(cell + head.first_kind(), head.kinds, object.kind, 0, weight, change + head.first_kind());
  if (object.view < 0) return loss;
  return loss + class_loss(cell + ObjectHead::kFirstView, head.views, object.view, kViewSmoothing, weight,
                           change + ObjectHead::kFirstView);
}

double dense_loss(const Output& output, const ObjectHead& head, const std::vector<LabelledBox>& objects,
                  const std::vector<Box>& ignored, float* gradient) {
  const MapLayout& map = output.layout;
  std::vector<Claim> owners(map.cells(), {0, -1, 0, 0});  // where two objects claim a cell, the better box wins
  for (int object = 0; object < count(objects); ++object) {
    for (const Claim& claim : claims_of(output, head, objects[object].box, object)) {
      if (claim.overlap > owners[claim.cell].overlap) owners[claim.cell] = claim;
    }
  }
  std::vector<Claim> bests(objects.size(), {0, 0, 0, 1e-300});
  for (const Claim& claim : owners) {
    if (claim.object < 0) continue;
    bests[claim.object].overlap = std::max(bests[claim.object].overlap, claim.overlap);
    bests[claim.object].merit = std::max(bests[claim.object].merit, claim.merit);
  }
  std::vector<std::uint8_t> skipped(map.cells());
  for (const Box& region : ignored) {
    if (area(region) == 0) continue;
    const Box grown = box_around(region.centre(), region.width + head.pitch.x, region.height + head.pitch.y);
    for_each_cell(map, head, grown, [&](int column, int row) { skipped[row * map.columns + column] = 1; });
  }
  double loss = 0;
  for (int cell = 0; cell < map.cells(); ++cell) {
    const Claim& claim = owners[cell];
    ObjectTarget target{cell % map.columns, cell / map.columns};
    if (claim.object >= 0) {
      const Claim& best = bests[claim.object];
      target.presence = claim.merit / best.merit * std::clamp(best.overlap, 0.3, 1.0);
      target.object = objects[claim.object];
    }
    if (claim.object >= 0 || skipped[cell] == 0) loss += object_loss(output, head, target, gradient);
  }
  return loss;
}

}  // namespace carshape
