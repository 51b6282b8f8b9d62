// What the papers' observers share: a set number of rounds, each with a shorter reach.
#pragma once

#include <span>

#include "align/search.hpp"

namespace carshape {

/// In standard px. Unlabelled edges mislead more over a long reach, so theirs shrinks sooner.
inline constexpr double kPatchReaches[] = {32, 18, 12, 8}, kLabelReaches[] = {80, 62, 46, 34, 26, 22},
                        kEdgeReaches[] = {45, 28, 16, 10, 6};

/// `look(shape, reach)` gives one round's observations.
template <class Look>
ObserverPointer narrowing(Search& search, std::span<const double> reaches, Look look) {
  struct Narrowing final : LandmarkObserver {
    Narrowing(Search& shared, std::span<const double> rounds, Look once)
        : search(shared), reaches(rounds), look(std::move(once)) {}

    std::optional<shape::Observations> observe(const Points& shape, int round) override {
      if (round + search.rounds_ahead >= count(reaches)) return std::nullopt;
      search.measurements.clear();
      return look(shape, reaches[round + search.rounds_ahead]);
    }

    Search& search;
    std::span<const double> reaches;
    Look look;
  };
  return std::make_unique<Narrowing>(search, reaches, std::move(look));
}

}  // namespace carshape
