#pragma once

// DBSCAN's two passes. Most pairs are settled by their bounds alone, and none is stored.

#include <algorithm>
#include <atomic>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/search.hpp"
#include "denscan/sources/source.hpp"

namespace denscan::blocked {

// A goal that only asks which points are in range, and hears of each through inside(query, point).
template <class Derived>
class InRange : public Goal {
 public:
  InRange(Search& search, double radius) : margins_(search.margins()), radius_(radius) {
    for (Index query = 0; query < search.size(); ++query) search.set_radius(query, radius);
  }

  Mask screen(Index query, const Hits& hits) {
    Mask open = 0;
    for_bits(hits.mask, [&](int j) {
      if (margins_.reduced(hits.bounds[j].high) <= radius_)
        return static_cast<Derived*>(this)->inside(query, hits.first + j);
      open |= Mask{margins_.reduced(hits.bounds[j].low) <= radius_} << j;
    });
    return open;
  }

  void measured(Index query, Index point, double distance) {
    if (distance <= radius_) static_cast<Derived*>(this)->inside(query, point);
  }

 private:
  const Margins& margins_;
  double radius_;
};

class Counting : public InRange<Counting> {
 public:
  // A query stops once it has the weight `enough`.
  Counting(Search& search, std::span<const Index> points, double radius, Weights weights, double enough)
      : InRange(search, radius), search_(search), weights_(weights), enough_(enough), totals_(points.size()) {
    for (Index query = 0; query < search.size(); ++query) inside(query, points[query]);
  }

  void inside(Index query, Index point) {
    const bool open = totals_[query] < enough_;
    if ((totals_[query] += weight_of(weights_, point)) >= enough_ && open) search_.set_radius(query, -1);
  }

  double total(Index query) const { return totals_[query]; }

 private:
  Search& search_;
  Weights weights_;
  double enough_;
  std::vector<double> totals_;
};

// Joins core points to those in their own and earlier leaves, leaving out all that are in their set already.
class Joining : public InRange<Joining> {
 public:
  struct Leaf {
    Mask cores = 0;
    std::atomic<bool> united = false;  // Its cores are known to be one set.
  };

  Joining(Search& search, std::span<const Index> points, double radius, std::span<Leaf> leaves,
          ConcurrentUnionFind& sets)
      : InRange(search, radius), points_(points), leaves_(leaves), sets_(sets) {}

  bool skips(std::size_t leaf) {
    if (leaf > points_.back() / leaf_size || !leaves_[leaf].cores) return true;
    while (united_ < points_.size() && sets_.find(points_[united_]) == sets_.find(points_[0])) ++united_;
    return united_ == points_.size() && !wanted(0, leaf);
  }

  Mask wanted(Index query, std::size_t leaf) {
    const Index root = sets_.find(points_[query]);
    if (root != seen_root_ || leaf != seen_leaf_) seen_root_ = root, seen_leaf_ = leaf, outside_ = outside(root, leaf);
    return outside_;
  }

  void inside(Index query, Index point) { sets_.unite(points_[query], point); }

 private:
  Mask outside(Index root, std::size_t leaf) {
    const Mask cores = leaves_[leaf].cores;
    const auto root_of = [&](int j) { return sets_.find(static_cast<Index>(leaf * leaf_size + j)); };
    const Index first = root_of(std::countr_zero(cores));
    if (leaves_[leaf].united.load(std::memory_order_relaxed)) return first == root ? 0 : cores;
    Mask others = 0;
    bool united = true;
    for_bits(cores, [&](int j) {
      const Index found = root_of(j);
      others |= Mask{found != root} << j, united &= found == first;
    });
    if (united) leaves_[leaf].united.store(true, std::memory_order_relaxed);
    return others;
  }

  std::span<const Index> points_;
  std::span<Leaf> leaves_;
  ConcurrentUnionFind& sets_;
  std::size_t united_ = 0;  // So many queries are known to be one set.
  Index seen_root_ = none;
  std::size_t seen_leaf_ = 0;
  Mask outside_ = 0;
};

inline CoreGraph core_graph(const BlockIndex& index, double radius, double min_samples, Weights weights,
                            const Executor& executor) {
  CoreGraph graph{Buffer<std::uint8_t>(index.size()), ConcurrentUnionFind(index.size())};
  const double enough = std::ranges::any_of(weights, [](double weight) { return weight < 0; }) ? infinity : min_samples;
  const auto count = [&](Search& search, std::span<const Index> points) {
    Counting counting(search, points, radius, weights, enough);
    search.run(counting);
    for (Index query = 0; query < search.size(); ++query)
      graph.is_core[points[query]] = counting.total(query) >= min_samples;
  };
  for_batches(index, points_where(index, [](Index) { return true; }, executor), executor, count);

  const Buffer<Index> cores = points_where(index, [&](Index point) { return graph.is_core[point]; }, executor);
  std::vector<Joining::Leaf> leaves(index.leaves());
  for (const Index point : cores) leaves[point / leaf_size].cores |= Mask{1} << point % leaf_size;
  for_batches(index, cores, executor, [&](Search& search, std::span<const Index> points) {
    Joining joining(search, points, radius, leaves, graph.sets);
    search.run(joining);
  });
  return graph;
}

}  // namespace denscan::blocked
