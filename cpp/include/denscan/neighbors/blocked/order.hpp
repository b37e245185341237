#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "denscan/neighbors/blocked/axes.hpp"

namespace denscan::blocked {

inline constexpr std::size_t max_sketch_dim = 64;

// Orders points so that each leaf and each group is compact, by splitting them again and again at the mean of an axis.
class Order {
 public:
  static Buffer<Index> of(std::span<const float> points, std::size_t dim, const Executor& executor) {
    Order order(points, dim, executor);
    std::vector<Range> ranges{order.items_};
    while (std::erase_if(ranges, [](Range range) { return range.size() <= leaf_size; }), !ranges.empty()) {
      std::vector<Range> halves(2 * ranges.size());
      const auto divide = [&](Index r) {
        const std::size_t left = order.split(ranges[r]);
        halves[2 * r] = ranges[r].first(left), halves[2 * r + 1] = ranges[r].subspan(left);
      };
      executor.for_each(ranges.size(), divide, 1 + ranges.size() / 64);
      ranges = std::move(halves);
    }
    Buffer<Index> result(order.items_.size());
    std::ranges::transform(order.items_, result.begin(), &Item::point);
    return result;
  }

 private:
  struct Item {
    float key;
    Index point;
  };
  using Range = std::span<Item>;

  Order(std::span<const float> points, std::size_t dim, const Executor& executor)
      : points_(points.data()), dim_(dim), items_(points.size() / dim) {
    executor.for_each(items_.size(), [&](Index i) { items_[i].point = i; });
  }

  const float* at(const Item& item) const { return points_ + item.point * dim_; }

  // The axis along which a sample strays furthest from its mean, and that mean.
  std::pair<std::size_t, float> widest_axis(Range range) const {
    const std::size_t count = std::clamp<std::size_t>(range.size() / 8, 48, 512);
    const auto sample = [&](std::size_t i) { return at(range[sampled_row(i, count, range.size())]); };
    std::array<float, max_sketch_dim> mean{}, spread{};
    for (std::size_t i = 0; i < count; ++i) {
      const float* point = sample(i);
      for (std::size_t k = 0; k < dim_; ++k) mean[k] += point[k] * (1.f / count);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const float* point = sample(i);
      for (std::size_t k = 0; k < dim_; ++k) spread[k] += std::abs(point[k] - mean[k]);
    }
    const std::size_t axis = std::ranges::max_element(spread) - spread.begin();
    return {axis, mean[axis]};
  }

  // Returns the size of the left part: whole groups or else whole leaves, and balanced enough to bound the depth.
  std::size_t split(Range range) const {
    const auto [axis, mean] = widest_axis(range);
    std::size_t below = 0;
    for (Item& item : range) below += (item.key = at(item)[axis]) <= mean;
    const std::size_t unit = range.size() > fan * leaf_size ? fan * leaf_size : leaf_size;
    const std::size_t units = (range.size() + unit - 1) / unit, least = 1 + units / 8;
    const std::size_t left = unit * std::clamp((below + unit / 2) / unit, least, units - least);
    std::ranges::nth_element(range, range.begin() + left, {}, &Item::key);
    return left;
  }

  const float* points_;
  std::size_t dim_;

  Buffer<Item> items_;
};

}  // namespace denscan::blocked
