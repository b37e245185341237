#pragma once

#include <algorithm>
#include <span>

#include "denscan/support/types.hpp"

namespace denscan {

struct WeightedValue {
  double value, weight;
};

// The least value such that the items up to it weigh at least `wanted`, or infinity. Reorders the items; linear time.
inline double weighted_select(std::span<WeightedValue> items, double wanted) {
  double answer = infinity;
  while (!items.empty()) {
    // Exact at once for unit weights, and never so lopsided that the time is no longer linear.
    const double size = static_cast<double>(items.size());
    const auto guess = static_cast<std::size_t>(std::clamp(wanted - 1, 0.0, (size - 1) * 0.75));
    const std::size_t middle = answer == infinity ? std::max(guess, items.size() / 16) : items.size() / 2;
    std::ranges::nth_element(items, items.begin() + middle, {}, &WeightedValue::value);
    double before = 0;
    for (const WeightedValue& item : items.first(middle)) before += item.weight;
    if (before + items[middle].weight < wanted) {
      wanted -= before + items[middle].weight;
      items = items.subspan(middle + 1);
    } else {
      answer = items[middle].value;
      items = items.first(before < wanted ? 0 : middle);
    }
  }
  return answer;
}

}  // namespace denscan
