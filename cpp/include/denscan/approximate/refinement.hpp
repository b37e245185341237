#pragma once

// A neighbour's neighbour is a likely neighbour (Dong, Charikar and Li 2011). Fetching a scattered row costs as much
// as comparing it with 16 points, so cells of 16 close points search together, and remember whom they have met.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "denscan/approximate/gauge.hpp"
#include "denscan/approximate/groups.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan::approximate {

// An order in which linked points tend to be adjacent: chains are joined along the best links, short chains first.
inline Buffer<Index> chain_order(const NeighbourLists& lists, const Executor& executor) {
  const Index n = lists.size();
  constexpr std::size_t ranks = 3;
  Buffer<Index> links(ranks * n);
  executor.for_each(n, [&](Index point) {
    for (std::size_t r = 0; r < ranks; ++r) links[r * n + point] = r < lists.length() ? lists.at(point, r).point : none;
  });
  UnionFind chains(n);
  Buffer<Index> next(n, none), tail = all_points(n), length(n, 1);
  for (const auto& [limit, rank] : {std::pair{8, 0}, {16, 0}, {16, 1}, {32, 2}, {128, 1}, {1024, 2}, {n, 1}}) {
    executor.in_order(n, [&](Index point) {
      const Index partner = links[rank * static_cast<std::size_t>(n) + point];
      if (partner == none) return;
      const auto [first, second] = std::minmax({chains.find(point), chains.find(partner)});
      if (first == second || length[first] + length[second] > limit) return;
      chains.unite(first, second);
      next[tail[first]] = second;
      tail[first] = tail[second];
      length[first] += length[second];
    });
  }
  Buffer<Index> order;
  order.reserve(n);
  executor.in_order(n, [&](Index head) {
    for (Index point = chains.find(head) == head ? head : none; point != none; point = next[point])
      order.push_back(point);
  });
  return order;
}

class Refinement {
 public:
  Refinement(const Gauge& gauge, NeighbourLists& lists, const Executor& executor)
      : gauge_(gauge),
        lists_(lists),
        executor_(executor),
        order_(chain_order(lists, executor)),
        met_((lists.size() + panel_lanes - 1) / panel_lanes) {}

  Buffer<Index> order() && { return std::move(order_); }

  // One round over each point's best `width` neighbours, and as many of the points that list it. Returns the pairs
  // that it estimated.
  std::size_t run(std::size_t width) {
    width = std::min(width, lists_.length());
    const Buffer<Index> links = frozen_links(width);
    const auto links_of = [&](Index point) { return std::span(links).subspan(point * 2 * width, 2 * width); };
    std::atomic<std::size_t> pairs = 0;
    executor_.for_chunks(met_.size(), 32 + met_.size() / 256, [&](std::size_t begin, std::size_t end) {
      Scanner scanner(gauge_, executor_);
      PointSet near(lists_.size()), met(lists_.size());
      for (std::size_t c = begin; c < end; ++c) {
        const auto cell = slice(std::span<const Index>(order_), c * panel_lanes, panel_lanes);
        for (const Index point : cell) near.add(links_of(point));
        for (const Index point : near.points()) __builtin_prefetch(links_of(point).data());
        met.assign(met_[c]);
        met.add(cell);
        for (const Index point : near.points()) met.add(links_of(point));
        const auto fresh = met.points().subspan(met_[c].size());
        scanner.join(cell, fresh, lists_);
        pairs += fresh.size() * panel_lanes;
        met_[c].assign(met.points().begin(), met.points().end());
        near.clear(), met.clear();
      }
    });
    return pairs;
  }

 private:
  class PointSet {
   public:
    explicit PointSet(std::size_t n) : held_(n, false) {}
    std::span<const Index> points() const { return points_; }

    // Most are held already. Looking them up together, before any store, lets the loads overlap.
    void add(std::span<const Index> points) {
      for (std::size_t first = 0; first < points.size(); first += 64) {
        const auto batch = slice(points, first, 64);
        std::uint64_t absent = 0;
        for (std::size_t i = batch.size(); i-- > 0;) absent = 2 * absent + (held_[batch[i]] ^ 1);
        for (; absent; absent &= absent - 1) {
          const Index point = batch[std::countr_zero(absent)];
          if (!std::exchange(held_[point], true)) points_.push_back(point);
        }
      }
    }
    // For points that differ, while the set is empty.
    void assign(std::span<const Index> points) {
      points_.assign(points.begin(), points.end());
      for (const Index point : points) held_[point] = true;
    }
    void clear() {
      std::uint8_t* held = held_.data();
      for (const Index point : points_) held[point] = false;
      points_.clear();
    }

   private:
    Buffer<std::uint8_t> held_;
    std::vector<Index> points_;
  };

  // A round reads a copy, so that no cell depends on how far another thread has come. A point fills its spare places.
  Buffer<Index> frozen_links(std::size_t width) const {
    const Index n = lists_.size();
    NeighbourLists reverse(n, width, executor_);
    const auto invert = [&](Index i) {
      const Index point = order_[i];
      lists_.for_list(point, [&](Neighbour to) { reverse.offer(to.point, {point, to.estimate}); }, width);
    };
    executor_.for_each(n, invert, 2048);
    Buffer<Index> links(2 * width * n);
    const auto copy = [&](Index point) {
      Index *out = &links[2 * width * point], *end = out + 2 * width;
      lists_.for_list(point, [&](Neighbour to) { *out++ = to.point; }, width);
      reverse.for_list(point, [&](Neighbour from) { *out++ = from.point; });
      std::fill(out, end, point);
    };
    executor_.for_each(n, copy, 2048);
    return links;
  }

  const Gauge& gauge_;
  NeighbourLists& lists_;
  const Executor& executor_;
  Buffer<Index> order_;
  std::vector<std::vector<Index>> met_;
};

}  // namespace denscan::approximate
