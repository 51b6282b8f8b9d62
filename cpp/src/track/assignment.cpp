// The Hungarian method, by shortest augmenting paths. Each row has a spare column, which stands for no match.
#include "track/assignment.hpp"

#include <algorithm>
#include <cmath>

namespace carshape {

std::vector<int> best_assignment(const std::vector<double>& gains, int rows, int columns) {
  const int width = columns + rows;
  const auto cost = [&](int row, int column) {
    return column < columns ? -std::max(gains[row * columns + column], -1.0) : 0;
  };
  std::vector<double> row_price(rows), column_price(width + 1), slack;
  std::vector<int> owner(width + 1, -1), came_from(width);
  std::vector<char> reached;
  for (int row = 0; row < rows; ++row) {
    slack.assign(width, HUGE_VAL);
    reached.assign(width + 1, 0);
    int column = width;  // a start that belongs to the new row
    owner[column] = row;
    while (owner[column] >= 0) {
      reached[column] = 1;
      const int from = owner[column];
      int nearest = -1;
      for (int c = 0; c < width; ++c) {
        if (reached[c] != 0) continue;
        const double reduced = cost(from, c) - row_price[from] - column_price[c];
        if (reduced < slack[c]) {
          slack[c] = reduced;
          came_from[c] = column;
        }
        if (nearest < 0 || slack[c] < slack[nearest] || (slack[c] == slack[nearest] && owner[c] < 0)) nearest = c;
      }
      const double step = slack[nearest];
      for (int c = 0; c <= width; ++c) {
        if (reached[c] != 0) {
          row_price[owner[c]] += step;
          column_price[c] -= step;
        } else {
          slack[c] -= step;
        }
      }
      column = nearest;
    }
    for (; column != width; column = came_from[column]) owner[column] = owner[came_from[column]];
  }
  std::vector<int> chosen(rows, -1);
  for (int c = 0; c < columns; ++c) {
    if (owner[c] >= 0 && cost(owner[c], c) < 0) chosen[owner[c]] = c;
  }
  return chosen;
}

}  // namespace carshape
