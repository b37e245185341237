#pragma once

#include <algorithm>
#include <span>

#include "denscan/neighbors/sparse_graph.hpp"
#include "denscan/support/sort.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan {

// Appends to `forest` those of `edges` that join two of `sets`, lightest first. Sorts `edges`.
inline void kruskal(std::span<Edge> edges, UnionFind& sets, Buffer<Edge>& forest, const Executor& executor) {
  sort_by_weight(edges, executor);
  executor.in_order(edges.size(), [&](Index e) {
    if (sets.unite(edges[e].a, edges[e].b)) forest.push_back(edges[e]);
  });
}

// The minimum spanning forest of a symmetric graph under mutual reachability. `sets` ends up as its components.
inline Buffer<Edge> spanning_forest(const SparseGraph& graph, std::span<const double> core, UnionFind& sets,
                                    const Executor& executor) {
  // One round of Borůvka first: it leaves few edges between components, and only those are stored and sorted.
  const Index n = graph.size();
  const auto for_edges = [&](Index a, const auto& visit) {
    graph.for_row(a, [&](Index b, double distance) { visit(Edge{a, b, std::max({distance, core[a], core[b]})}); });
  };
  Buffer<Edge> edges(n), forest;
  executor.for_each(
      n,
      [&](Index point) {
        Edge& best = edges[point] = {point, point, infinity};
        for_edges(point, [&](const Edge& edge) {
          if (edge.weight < best.weight) best = edge;
        });
      },
      1024);
  forest.reserve(n);
  kruskal(edges, sets, forest, executor);

  Buffer<Index> component(n);
  executor.in_order(n, [&](Index point) { component[point] = sets.find(point); });
  const auto for_crossing = [&](Index point, const auto& visit) {
    for_edges(point, [&](const Edge& edge) {
      if (component[edge.a] < component[edge.b]) visit(edge);
    });
  };
  Buffer<std::size_t> start(n + 1, 0);
  executor.for_each(n, [&](Index point) { for_crossing(point, [&](const Edge&) { ++start[point + 1]; }); }, 1024);
  std::partial_sum(start.begin(), start.end(), start.begin());
  if (start.back() > 2 * max_points) throw std::invalid_argument("the graph has more than 2,000,000,000 edges");
  edges.resize(start.back());
  executor.for_each(
      n, [&](Index point) { for_crossing(point, [&](const Edge& edge) { edges[start[point]++] = edge; }); }, 1024);
  kruskal(edges, sets, forest, executor);
  return forest;
}

}  // namespace denscan
