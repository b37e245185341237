#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "denscan/mst/kruskal.hpp"
#include "denscan/neighbors/sparse_graph.hpp"
#include "denscan/sources/source.hpp"
#include "denscan/support/weighted_select.hpp"

namespace denscan {

// Neighbours that are listed in a graph, in input order. Pairs that it lacks are infinitely far apart.
class GraphSource : public NeighbourSource {
 public:
  // `longest` stands in for the core distance of a point with too few neighbours.
  GraphSource(SparseGraph graph, Metric metric, bool symmetric = true, double longest = infinity)
      : graph_(std::move(graph)),
        metric_(metric),
        rows_(input_order(graph_.size())),
        symmetric_(symmetric),
        longest_(longest) {}

  std::string name() const override { return "graph"; }
  const Metric& metric() const override { return metric_; }
  std::span<const Index> rows() const override { return rows_; }
  bool is_symmetric() const override { return symmetric_; }
  bool searches() const override { return false; }
  const SparseGraph& graph() const { return graph_; }

  Buffer<double> core_distances(double min_samples, Weights weights, const Executor& executor) const override {
    Buffer<double> core(size());
    executor.for_chunks(size(), 256, [&](Index begin, Index end) {
      std::vector<WeightedValue> near;
      for (Index point = begin; point < end; ++point) {
        near.assign(1, {0, weight_of(weights, point)});
        graph_.for_row(point,
                       [&](Index other, double distance) { near.push_back({distance, weight_of(weights, other)}); });
        core[point] = weighted_select(near, min_samples);
        if (core[point] == infinity) core[point] = longest_;
      }
    });
    return core;
  }

  Buffer<Edge> spanning_tree(std::span<const double> core, const TieRequest*, const Executor& executor) const override {
    UnionFind sets(size());
    Buffer<Edge> forest = spanning_forest(graph_, core, sets, executor);
    if (std::ssize(forest) < size() - 1) bridge(core, sets, forest, executor);
    return forest;
  }

  void visit_balls(std::span<const double> radius, const ArcVisitor& visit, const Executor& executor) const override {
    executor.for_chunks(size(), 128, [&](Index begin, Index end) {
      std::vector<Edge> arcs;
      for (Index point = begin; point < end; ++point) {
        if (radius[point] >= 0) ball(point, radius[point], arcs);
      }
      visit(arcs);
    });
  }

  void ball(Index centre, double radius, std::vector<Edge>& arcs) const override {
    graph_.for_row(centre, [&](Index other, double distance) {
      if (distance <= radius) arcs.push_back({centre, other, distance});
    });
  }

 protected:
  // Completes a forest whose components are `sets`. That takes distances which the graph alone does not have.
  virtual void bridge(std::span<const double> /*core*/, UnionFind& /*sets*/, Buffer<Edge>& forest,
                      const Executor&) const {
    throw std::invalid_argument("HDBSCAN cannot be performed on a disconnected graph: the sparse distance matrix has " +
                                std::to_string(size() - forest.size()) + " connected components");
  }

 private:
  SparseGraph graph_;
  Metric metric_;
  Buffer<Index> rows_;
  bool symmetric_;
  double longest_;
};

}  // namespace denscan
