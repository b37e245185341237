#pragma once

#include <numeric>
#include <span>

#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan::approximate {

inline Buffer<Index> all_points(std::size_t n) {
  Buffer<Index> points(n);
  std::iota(points.begin(), points.end(), 0);
  return points;
}

// Items grouped by a small integer, each group in the items' order.
class Groups {
 public:
  // each(add) calls add(group, item) for every item, and runs twice.
  template <class Each>
  Groups(std::size_t groups, Each&& each) : starts_(groups + 2, 0) {
    each([&](std::size_t group, Index) { ++starts_[group + 2]; });
    for (std::size_t g = 2; g < starts_.size(); ++g) starts_[g] += starts_[g - 1];
    items_.resize(starts_.back());
    each([&](std::size_t group, Index item) { items_[starts_[group + 1]++] = item; });
  }

  std::size_t size() const { return starts_.size() - 2; }
  std::size_t start(std::size_t group) const { return starts_[group]; }
  std::span<const Index> operator[](std::size_t group) const {
    return std::span(items_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
  }

 private:
  Buffer<std::size_t> starts_;
  Buffer<Index> items_;
};

// Calls body(group) for every group. One that holds much of `total` takes all threads in its turn, for the loops in
// its body; the others take one thread each.
template <class Body>
void for_groups(const Groups& groups, std::size_t total, Body&& body, const Executor& executor) {
  const std::size_t large = std::max<std::size_t>(8192, total / (4 * executor.threads()));
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (groups[group].size() > large) body(static_cast<Index>(group));
  }
  const auto if_small = [&](Index group) {
    if (groups[group].size() <= large) body(group);
  };
  executor.for_each(groups.size(), if_small, 1);
}

}  // namespace denscan::approximate
