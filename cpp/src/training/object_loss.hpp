// The losses of the object head. Each adds its derivative to `gradient`, laid out like the output.
#pragma once

#include "network/heads.hpp"
#include "training/corpus.hpp"

namespace carshape {

/// What one cell should say.
struct ObjectTarget {
  int column = 0, row = 0;
  double presence = 0;  // from 0 to 1. It also weighs the other terms, so background has none.
  LabelledBox object{};
};

double object_loss(const Output& output, const ObjectHead& head, const ObjectTarget& target, float* gradient);

/// For a whole map. Each object is given to the few cells near its centre that answer best for it already (task-aligned
/// assignment), and they learn to score as well as their boxes fit. So overlapping objects settle on different cells.
double dense_loss(const Output& output, const ObjectHead& head, const std::vector<LabelledBox>& objects,
                  const std::vector<Box>& ignored, float* gradient);

}  // namespace carshape
