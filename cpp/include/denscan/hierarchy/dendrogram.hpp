#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>

#include "denscan/support/sort.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan {

// SciPy's linkage matrix, row after row, from n - 1 edges that join points 0 to n - 1. Sorts the edges; equal ones
// keep their order. Row i makes node n + i from two nodes, the smaller first, and holds their height and point count.
inline Buffer<double> linkage_matrix(std::span<Edge> edges, const Executor& executor) {
  const Index n = static_cast<Index>(edges.size()) + 1;
  sort_by_weight(edges, executor);
  struct Top {
    Index node, count;
  };
  Buffer<Top> top(n);
  executor.for_each(n, [&](Index point) { top[point] = {point, 1}; });
  UnionFind sets(n);
  Buffer<double> matrix(4 * edges.size());
  executor.in_order(edges.size(), [&](Index e) {
    const Index a = sets.find(edges[e].a), b = sets.find(edges[e].b);
    if (!sets.unite(a, b)) throw std::invalid_argument("the edges are not a spanning tree");
    const Top merged{n + e, top[a].count + top[b].count};
    double* row = &matrix[4 * static_cast<std::size_t>(e)];
    row[0] = std::min(top[a].node, top[b].node), row[1] = std::max(top[a].node, top[b].node);
    row[2] = edges[e].weight, row[3] = merged.count;
    top[std::min(a, b)] = merged;
  });
  return matrix;
}

}  // namespace denscan
