#include "track/assignment.hpp"

#include <gtest/gtest.h>

#include <set>

#include "base/support.hpp"

namespace carshape {
namespace {

double brute_force(const std::vector<double>& gains, int columns, int first, unsigned taken) {
  if (first == count(gains)) return 0;
  double best = brute_force(gains, columns, first + columns, taken);
  for (int c = 0; c < columns; ++c) {
    if ((taken >> c & 1U) == 0)
      best = std::max(best, gains[first + c] + brute_force(gains, columns, first + columns, taken | 1U << c));
  }
  return best;
}

TEST(Assignment, GainsAsMuchAsBruteForce) {
  Random random(0);
  for (int n = 0; n < 200; ++n) {
    const int rows = random.below(6), columns = 1 + random.below(6);
    std::vector<double> gains(static_cast<std::size_t>(rows) * columns);
    for (double& gain : gains) gain = std::max(0.0, random.uniform(-1, 2));
    const std::vector<int> chosen = best_assignment(gains, rows, columns);
    std::set<int> taken;
    double total = 0;
    for (int row = 0; row < rows; ++row) {
      if (chosen[row] < 0) continue;
      EXPECT_TRUE(taken.insert(chosen[row]).second && gains[row * columns + chosen[row]] > 0);
      total += gains[row * columns + chosen[row]];
    }
    EXPECT_NEAR(total, brute_force(gains, columns, 0, 0), 1e-9);
  }
}

}  // namespace
}  // namespace carshape
