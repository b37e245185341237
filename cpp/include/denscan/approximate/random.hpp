#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

#include "denscan/support/types.hpp"

namespace denscan::approximate {

// SplitMix64 (Steele, Lea and Flood 2014). The standard library's distributions differ between implementations.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // An independent stream for each task, whichever thread runs it.
  Random fork(std::uint64_t task) const { return Random(Random(state_ ^ Random(task).next()).next()); }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::size_t below(std::size_t limit) { return next() % limit; }
  // Never 0 or 1.
  double uniform() { return (static_cast<double>(next() >> 12) + 0.5) * 0x1p-52; }
  double cauchy() { return std::tan(std::numbers::pi * (uniform() - 0.5)); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  // min(count, n) different numbers below n, in rising order: one from each of that many equal ranges.
  std::vector<Index> sample(std::size_t n, std::size_t count) {
    std::vector<Index> picks(std::min(count, n));
    for (std::size_t i = 0; i < picks.size(); ++i) {
      const std::size_t begin = i * n / picks.size(), end = (i + 1) * n / picks.size();
      picks[i] = static_cast<Index>(begin + below(end - begin));
    }
    return picks;
  }

  std::vector<Index> sample(std::span<const Index> points, std::size_t count) {
    std::vector<Index> picks = sample(points.size(), count);
    for (Index& pick : picks) pick = points[pick];
    return picks;
  }

 private:
  std::uint64_t state_;
};

}  // namespace denscan::approximate
