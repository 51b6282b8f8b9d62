// Non-maximum suppression, in a time that grows with the number of boxes and not with its square.
#pragma once

#include <map>

#include "base/plane.hpp"
#include "base/support.hpp"

namespace carshape {

/// Boxes, filed under the squares of a grid that they touch.
class BoxGrid {
 public:
  explicit BoxGrid(double pitch) : pitch_(pitch) {}

  void add(const Box& box, int index) {
    for_each_square(box, [&](Square square) { squares_[square].push_back(index); });
  }
  /// The lowest index of a box nearby that passes the test, or -1.
  template <class Test>
  int first_near(const Box& box, const Test& test) const {
    int first = -1;
    for_each_square(box, [&](Square square) {
      const auto found = squares_.find(square);
      if (found == squares_.end()) return;
      const auto passed = std::ranges::find_if(found->second, test);
      if (passed != found->second.end() && (first < 0 || *passed < first)) first = *passed;
    });
    return first;
  }

 private:
  using Square = std::pair<int, int>;

  template <class Visit>
  void for_each_square(const Box& box, const Visit& visit) const {
    const auto place = [&](double coordinate) { return static_cast<int>(std::clamp(coordinate / pitch_, 0.0, 255.0)); };
    for (int y = place(box.y); y <= place(box.y + box.height); ++y) {
      for (int x = place(box.x); x <= place(box.x + box.width); ++x) visit(Square{x, y});
    }
  }

  double pitch_;
  std::map<Square, std::vector<int>> squares_;
};

/// Sorts items by their `logit`, best first, and drops each whose `box` is the `same` as a better one's.
/// `absorb(kept, dropped)` sees every one that goes.
template <class Item, class Same, class Absorb>
void suppress(std::vector<Item>& items, const Same& same, const Absorb& absorb) {
  std::stable_sort(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.logit > b.logit; });
  double reach = 0;
  for (const Item& item : items) reach = std::max({reach, item.box.x, item.box.y});
  BoxGrid grid(std::max(256.0, reach / 64));
  std::vector<Item> kept;
  for (Item& item : items) {
    const int better = grid.first_near(item.box, [&](int k) { return same(kept[k].box, item.box); });
    if (better >= 0) {
      absorb(kept[better], item);
    } else {
      grid.add(item.box, count(kept));
      kept.push_back(std::move(item));
    }
  }
  items = std::move(kept);
}

template <class Item, class Same>
void suppress(std::vector<Item>& items, const Same& same) {
  suppress(items, same, [](Item& /*kept*/, const Item& /*dropped*/) {});
}

}  // namespace carshape
