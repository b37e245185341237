#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "denscan/sources/source.hpp"

namespace denscan {

// The reachability that a processed point offers to a neighbour, exactly as scikit-learn computes it: rounded to 15
// decimal places, which decides its ties.
class Offers {
 public:
  // Core distances above max_eps may be given as any value above it.
  Offers(const Metric& metric, Buffer<double> reduced_core, double max_eps, const Executor& executor)
      : metric_(metric), limit_(metric.reduce(max_eps)), reduced_(std::move(reduced_core)), core_(reduced_.size()) {
    const double largest = metric.largest_reduced(max_eps),
                 beyond = std::nextafter(std::max(largest, limit_), infinity);
    // That rounding would flatten very small data.
    const double visible = metric.reduce(1e-12);
    rounds_ = metric.scale <= 1 &&
              (std::ranges::any_of(reduced_, [&](double core) { return core > visible && core <= largest; }) ||
               std::ranges::none_of(reduced_, [&](double core) { return core > 0 && core <= largest; }));
    executor.for_each(core_.size(), [&](Index point) {
      const bool is_core = reduced_[point] <= largest;
      core_[point] = is_core ? rounded(reduced_[point]) : infinity;
      if (!is_core) reduced_[point] = beyond;
    });
  }

  // The reduced max_eps.
  double limit() const { return limit_; }
  // Rounded, and infinite for a point that offers nothing.
  std::span<const double> core() const { return core_; }
  std::span<const double> reduced_core() const { return reduced_; }

  double along(const Edge& arc) const { return std::max(core_[arc.a], rounded(arc.weight)); }

  // At least the largest reduced distance that rounds as this one does.
  double widen(double reduced) const {
    const double distance = metric_.distance(reduced), wider = distance * (1 + 0x1p-48) + (rounds_ ? 1.1e-15 : 0);
    return std::max({metric_.reduce(wider), metric_.reduce(distance), reduced * (1 + 0x1p-48)});
  }

 private:
  double rounded(double reduced) const {
    const double distance = metric_.distance(reduced), scaled = distance * 1e15;
    if (!rounds_ || scaled == infinity) return distance;
    return (scaled < 0x1p52 ? scaled + 0x1p52 - 0x1p52 : scaled) / 1e15;  // The sum rounds to the nearest integer.
  }

  Metric metric_;
  double limit_;
  bool rounds_;
  Buffer<double> reduced_, core_;
};

}  // namespace denscan
