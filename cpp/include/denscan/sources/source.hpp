#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "denscan/neighbors/arcs.hpp"
#include "denscan/space/space.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan {

// What every method asks of the data. A source numbers the points in an order of its own, in which near points tend
// to be near: all indices and arrays here are in that order, and all distances are reduced (see Metric). No result may
// depend on the thread count or the instruction set.
class NeighbourSource {
 public:
  virtual ~NeighbourSource() = default;

  virtual std::string name() const = 0;
  virtual const Metric& metric() const = 0;
  // The input row of each point.
  virtual std::span<const Index> rows() const = 0;
  // The coordinates behind the source, if it has any.
  virtual const Space* space() const { return nullptr; }

  // False if b can be near a without a being near b, as in a caller's k-nearest-neighbour graph.
  virtual bool is_symmetric() const { return true; }
  // False if ball() just reads a stored row, which nothing could save. Such a source is never asked for ties.
  virtual bool searches() const { return true; }

  Index size() const { return static_cast<Index>(rows().size()); }

  // For each point the least radius that holds a weight of min_samples, its own included; infinity if none does.
  virtual Buffer<double> core_distances(double min_samples, Weights weights, const Executor& executor) const = 0;

  // The size() - 1 edges, in any order, of a minimum spanning tree under max(core[a], core[b], distance). Core
  // distances may be any non-negative values: zeros give the tree of single linkage.
  virtual Buffer<Edge> spanning_tree(std::span<const double> core, const TieRequest* ties,
                                     const Executor& executor) const = 0;

  // Visits each arc from a point to another at a distance of at most radius[point]. A negative radius has none.
  virtual void visit_balls(std::span<const double> radius, const ArcVisitor& visit, const Executor& executor) const = 0;

  // Appends the same arcs for one point. Safe to call concurrently.
  virtual void ball(Index centre, double radius, std::vector<Edge>& arcs) const = 0;

  // Weights may be negative here. This version reads every ball twice and stores none.
  virtual CoreGraph core_graph(double radius, double min_samples, Weights weights, const Executor& executor) const {
    CoreGraph graph{Buffer<std::uint8_t>(size()), ConcurrentUnionFind(size())};
    Buffer<double> radii(size(), radius), total(size());
    executor.for_each(size(), [&](Index point) { total[point] = weight_of(weights, point); });
    const auto count = [&](std::span<const Edge> arcs) {
      for (const Edge& arc : arcs) total[arc.a] += weight_of(weights, arc.b);
    };
    visit_balls(radii, count, executor);
    executor.for_each(size(), [&](Index point) {
      if (!(graph.is_core[point] = total[point] >= min_samples)) radii[point] = -1;
    });
    const auto join = [&](std::span<const Edge> arcs) {
      for (const Edge& arc : arcs) {
        if (graph.is_core[arc.b]) graph.sets.unite(arc.a, arc.b);
      }
    };
    visit_balls(radii, join, executor);
    return graph;
  }

 protected:
  static Buffer<Index> input_order(Index n) {
    Buffer<Index> rows(n);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }
};

// Values that are given per input row, in the source's order. Empty for none.
template <class T>
Buffer<T> in_source_order(std::span<const T> values, std::span<const Index> rows, const Executor& executor) {
  Buffer<T> ordered(values.empty() ? 0 : rows.size());
  executor.for_each(ordered.size(), [&](Index point) { ordered[point] = values[rows[point]]; });
  return ordered;
}

// Zero rows under cosine share a position, but are at distance 1 from each other (see Space). Raising their core
// distances to that makes every reachability right.
inline void part_zero_rows(const NeighbourSource& source, std::span<double> core, const Executor& executor) {
  const Space* space = source.space();
  if (!space || !space->has_zero_rows()) return;
  const std::span<const Index> rows = source.rows();
  executor.for_each(core.size(), [&](Index point) {
    if (space->is_zero_row(rows[point])) core[point] = std::max(core[point], source.metric().reduce(1));
  });
}

inline Buffer<double> true_core_distances(const NeighbourSource& source, double min_samples, Weights weights,
                                          const Executor& executor) {
  executor.stage("core distances");
  Buffer<double> core = source.core_distances(min_samples, weights, executor);
  part_zero_rows(source, core, executor);
  return core;
}

}  // namespace denscan
