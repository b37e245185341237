#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "denscan/neighbors/blocked/margins.hpp"

namespace denscan::blocked {

// The points that may be among the k nearest of one point, for a k of at most max_ranked, by their bounds alone.
class Shortlist {
 public:
  struct Guess {
    Interval bounds;
    Index point;
  };

  Shortlist() { highs_.fill(ceiling); }

  // No point whose lower bound is above this is needed.
  float ceiling = std::numeric_limits<float>::infinity();
  std::vector<Guess> guesses;

  // Adds the points first + j for the bits j of the mask. With a k of 0 the ceiling is left to the caller.
  void add(Index first, Mask mask, const Interval* bounds, std::size_t k, const Kernels& kernels) {
    if (k > 0) ceiling = std::min(ceiling, kernels.rank(highs_.data(), k, bounds, mask));
    for_bits(mask, [&](int j) {
      if (bounds[j].low <= ceiling) guesses.push_back({bounds[j], first + j});
    });
  }

  // For a point whose bounds cannot tell its candidates apart.
  void abandon() { ceiling = -1, guesses = std::vector<Guess>(); }
  bool abandoned() const { return ceiling < 0; }

  void prune() {
    std::size_t kept = 0;
    for (const Guess guess : guesses) guesses[kept] = guess, kept += guess.bounds.low <= ceiling;
    guesses.resize(kept);
  }

 private:
  std::array<float, max_ranked> highs_;  // The least upper bounds, in order.
};

}  // namespace denscan::blocked
