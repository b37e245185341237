#pragma once

// DBSCAN's two passes. Most pairs are settled by their bounds alone, and none is stored.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/neighbors/arcs.hpp"
#include "denscan/neighbors/blocked/lists.hpp"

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
    for_bits(hits.mask, [&](int j) { open |= Mask{screen_one(query, hits.first + j, hits.bounds[j])} << j; });
    return open;
  }

  void measured(Index query, Index point, double distance) {
    if (distance <= radius_) static_cast<Derived*>(this)->inside(query, point);
  }

 protected:
  // Returns whether the pair must be measured.
  bool screen_one(Index query, Index point, Interval bounds) {
    if (margins_.reduced(bounds.high) > radius_) return margins_.reduced(bounds.low) <= radius_;
    static_cast<Derived*>(this)->inside(query, point);
    return false;
  }

 private:
  const Margins& margins_;
  double radius_;
};

// Sums the weight in range of each query, and remembers its first few neighbours.
class Counting : public InRange<Counting> {
 public:
  static constexpr std::size_t remembered = 64;

  // A query stops once it has the weight `enough`.
  Counting(Search& search, std::span<const Index> points, double radius, Weights weights, double enough)
      : InRange(search, radius),
        search_(search),
        weights_(weights),
        enough_(enough),
        totals_(points.size()),
        counts_(points.size()),
        neighbours_(points.size() * remembered) {
    for (Index query = 0; query < search.size(); ++query) add(query, points[query]);
  }

  void inside(Index query, Index point) {
    if (counts_[query]++ < remembered) neighbours_[query * remembered + counts_[query] - 1] = point;
    add(query, point);
  }

  // Takes a query's finished shortlist in place of its search.
  void adopt(Index query, const Shortlist& shortlist) {
    for (const auto& [bounds, point] : shortlist.guesses) {
      if (totals_[query] >= enough_ || !screen_one(query, point, bounds)) continue;
      double distance;
      search_.measure(query, {&point, 1}, &distance);
      measured(query, point, distance);
    }
    search_.set_radius(query, -1);
  }

  double total(Index query) const { return totals_[query]; }
  bool remembers_all(Index query) const { return counts_[query] <= remembered; }
  std::span<const Index> neighbours(Index query) const { return {&neighbours_[query * remembered], counts_[query]}; }

 private:
  void add(Index query, Index point) {
    const bool open = totals_[query] < enough_;
    if ((totals_[query] += weight_of(weights_, point)) >= enough_ && open) search_.set_radius(query, -1);
  }

  Search& search_;
  Weights weights_;
  double enough_;
  std::vector<double> totals_;
  std::vector<std::size_t> counts_;
  Buffer<Index> neighbours_;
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

// Sets is_core, and lists the neighbours of the other points: DBSCAN asks for them next.
inline NeighbourLists find_cores(const BlockIndex& index, double radius, double min_samples, Weights weights,
                                 std::span<std::uint8_t> is_core, const Executor& executor) {
  const double lightest = weights.empty() ? 1 : std::ranges::min(weights),
               enough = lightest < 0 ? infinity : min_samples;
  const auto trial = [&](Search& search, std::span<const Index> points) {
    Counting counting(search, points, radius, weights, enough);
    search.run(counting);
  };
  std::vector<Shortlist> shortlists;
  if (lightest >= 1 && min_samples > 1 && min_samples <= max_ranked && AllPairs::pays(index, trial, executor)) {
    shortlists = AllPairs::shortlists(index, static_cast<std::size_t>(std::ceil(min_samples)) - 1, radius, executor);
  }
  NeighbourLists lists{Buffer<double>(index.size(), 0), Buffer<std::size_t>(index.size() + 1, 0), {}, {}, false};
  std::vector<std::vector<Edge>> batches;
  std::mutex mutex;
  const auto count = [&](Search& search, std::span<const Index> points) {
    Counting counting(search, points, radius, weights, enough);
    for (Index i = 0; i < search.size() && !shortlists.empty(); ++i) {
      if (!shortlists[points[i]].abandoned()) counting.adopt(i, shortlists[points[i]]);
    }
    search.run(counting);
    std::vector<Edge> arcs;
    for (Index i = 0; i < search.size(); ++i) {
      if ((is_core[points[i]] = counting.total(i) >= min_samples) || !counting.remembers_all(i)) continue;
      const std::span<const Index> neighbours = counting.neighbours(i);
      double distances[Counting::remembered];
      if (!neighbours.empty()) search.measure(i, neighbours, distances);
      for (std::size_t j = 0; j < neighbours.size(); ++j) arcs.push_back({points[i], neighbours[j], distances[j]});
      lists.start[points[i] + 1] = neighbours.size(), lists.unlisted[points[i]] = std::nextafter(radius, infinity);
    }
    const std::lock_guard lock(mutex);
    if (!arcs.empty()) batches.push_back(std::move(arcs));
  };
  for_batches(index, points_where(index, [](Index) { return true; }, executor), executor, count);
  std::partial_sum(lists.start.begin(), lists.start.end(), lists.start.begin());
  lists.points.resize(lists.start.back()), lists.distances.resize(lists.start.back());
  executor.for_each(
      batches.size(),
      [&](Index batch) {
        for (std::size_t at = lists.start[batches[batch][0].a]; const Edge& arc : batches[batch]) {
          lists.points[at] = arc.b, lists.distances[at++] = arc.weight;
        }
      },
      16);
  return lists;
}

inline void join_cores(const BlockIndex& index, double radius, CoreGraph& graph, const Executor& executor) {
  const Buffer<Index> cores = points_where(index, [&](Index point) { return graph.is_core[point]; }, executor);
  std::vector<Joining::Leaf> leaves(index.leaves());
  for (const Index point : cores) leaves[point / leaf_size].cores |= Mask{1} << point % leaf_size;
  for_batches(index, cores, executor, [&](Search& search, std::span<const Index> points) {
    Joining joining(search, points, radius, leaves, graph.sets);
    search.run(joining);
  });
}

}  // namespace denscan::blocked
