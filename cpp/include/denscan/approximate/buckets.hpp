#pragma once

// Splits points into buckets of likely neighbours, and joins all pairs of each bucket.
//
// A bucket that is too large draws some of its own members as directions, and each point goes to the one that it is
// nearest to, which is the one on which its centred projection is most extreme. Such directions follow the data: on
// Fashion-MNIST one table finds 35% of the neighbours, where Gaussian directions find 14% with as many pairs.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "denscan/approximate/gauge.hpp"
#include "denscan/approximate/groups.hpp"
#include "denscan/approximate/random.hpp"

namespace denscan::approximate {

class Buckets {
 public:
  // Takes a bucket, and the number of points in the buckets before it. It is called from several threads at once.
  using Visit = std::function<void(std::span<const Index>, std::size_t)>;

  // `total` is the number of points in all.
  Buckets(const Gauge& gauge, std::size_t total, std::size_t capacity, Visit visit, const Executor& executor)
      : gauge_(gauge), total_(total), capacity_(capacity), visit_(std::move(visit)), executor_(executor) {}

  void split(std::span<const Index> points, Random random, std::size_t before = 0, int depth = 0) const {
    if (points.size() <= capacity_ || depth == max_depth) {
      for (std::size_t i = 0; i < points.size(); i += capacity_) visit_(slice(points, i, capacity_), before + i);
      return;
    }
    const std::vector<Index> leaders = random.sample(points, std::min(max_leaders, 2 * points.size() / capacity_ + 1));
    Buffer<std::uint8_t> nearest(points.size());
    executor_.for_chunks(points.size(), 2048, [&](std::size_t begin, std::size_t end) {
      const auto assign = [&](const float* estimates, std::span<const Index> rows) {
        kernels_.nearest(estimates, rows.size(), leaders.size(), &nearest[rows.data() - points.data()]);
      };
      Scanner(gauge_, executor_).scan(leaders, points.subspan(begin, end - begin), assign);
    });
    const Groups parts(leaders.size(), [&](auto add) {
      for (std::size_t i = 0; i < points.size(); ++i) add(nearest[i], points[i]);
    });
    split(parts, random, before, depth + 1);
  }

  void split(const Groups& parts, Random random, std::size_t before = 0, int depth = 0) const {
    const auto split_part = [&](Index part) {
      split(parts[part], random.fork(part), before + parts.start(part), depth);
    };
    for_groups(parts, total_, split_part, executor_);
  }

 private:
  static constexpr std::size_t max_leaders = 64;
  // Points that the estimates cannot tell apart never split.
  static constexpr int max_depth = 24;

  const Gauge& gauge_;
  const std::size_t total_, capacity_;
  const Visit visit_;
  const Executor& executor_;
  const ListKernels kernels_ = kernels<ListKernels>();
};

// Joins all pairs of each bucket of `points`, which are a span or Groups. Buckets are formed under `splitter`, and the
// lists get the estimates of `gauge`. Returns the number of pairs.
template <class Members>
std::size_t join_buckets(const Gauge& splitter, const Gauge& gauge, const Members& points, std::size_t capacity,
                         NeighbourLists& lists, Random random, const Executor& executor) {
  std::atomic<std::size_t> pairs = 0;
  const auto join = [&](std::span<const Index> bucket, std::size_t) {
    if (bucket.size() > 1) join_all(gauge, bucket, lists, executor);
    pairs += bucket.size() * bucket.size() / 2;
  };
  Buckets(splitter, lists.size(), capacity, join, executor).split(points, random);
  return pairs;
}

// All n points, bucket by bucket.
inline Buffer<Index> bucket_order(const Gauge& gauge, std::size_t n, Random random, const Executor& executor) {
  Buffer<Index> order(n);
  const auto place = [&](std::span<const Index> bucket, std::size_t before) {
    std::ranges::copy(bucket, &order[before]);
  };
  Buckets(gauge, n, 512, place, executor).split(all_points(n), random);
  return order;
}

}  // namespace denscan::approximate
