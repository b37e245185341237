#pragma once

// Agglomerative clustering with single, complete, average or Ward linkage, in O(n) memory. Heights are SciPy's.

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>
#include <vector>

#include "denscan/linkage/merges.hpp"
#include "denscan/sources/choose.hpp"
#include "denscan/support/sort.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan {

// The merges of single linkage are the minimum spanning tree. Edges are between input rows.
inline Buffer<Edge> single_merges(const NeighbourSource& source, const Executor& executor) {
  executor.stage("spanning tree");
  Buffer<Edge> edges = source.spanning_tree(Buffer<double>(source.size(), 0.0), nullptr, executor);
  const std::span<const Index> rows = source.rows();
  const Metric& metric = source.metric();
  executor.for_each(edges.size(), [&](Index e) {
    edges[e] = {rows[edges[e].a], rows[edges[e].b], metric.distance(edges[e].weight)};
  });
  return edges;
}

// An edge per merge, between a row of each cluster. A stable sort by height puts them in merge order, and
// linkage_matrix() turns them into SciPy's. Weights are positive, and count as copies of a row.
inline Buffer<Edge> linkage_merges(const Space& space, Linkage linkage, Weights weights, const MergeOptions& options,
                                   const Executor& executor) {
  if (linkage == Linkage::ward && space.metric().kind != MetricKind::euclidean) {
    throw std::invalid_argument("Ward can only work with euclidean distances");
  }
  if (space.has_zero_rows()) throw std::invalid_argument("Cosine affinity cannot be used when X contains zero vectors");
  if (space.size() < 2) return {};
  if (linkage == Linkage::single) return single_merges(*make_source(space, Algorithm::automatic, executor), executor);
  return reducible_merges(space, linkage, weights, options, executor);
}

// Merging stops at the count or at the height, whichever comes first.
struct LinkageCut {
  Index n_clusters = 1;
  double height = infinity;
  bool inclusive = true;  // Whether a merge at exactly that height happens: yes for SciPy, no for scikit-learn.
};

// Flat clusters, numbered by their lowest row. The merges above a finite height are never computed.
inline Buffer<Index> linkage_labels(const Space& space, Linkage linkage, LinkageCut cut, const Executor& executor) {
  if (cut.n_clusters < 1) throw std::invalid_argument("n_clusters must be at least 1");
  if (std::isnan(cut.height)) throw std::invalid_argument("the height of the cut is NaN");
  const Index n = space.size();
  Buffer<Edge> merges = linkage_merges(space, linkage, {}, {.limit = cut.height}, executor);
  if (cut.n_clusters > 1) sort_by_weight(merges, executor);
  UnionFind sets(n);
  executor.in_order(std::clamp<std::ptrdiff_t>(n - cut.n_clusters, 0, std::ssize(merges)), [&](Index e) {
    const auto& [a, b, height] = merges[e];
    if (cut.inclusive ? height <= cut.height : height < cut.height) sets.unite(a, b);
  });
  Buffer<Index> labels(n);
  Index count = 0;
  executor.in_order(n, [&](Index row) {
    const Index first = sets.find(row);
    labels[row] = first == row ? count++ : labels[first];
  });
  return labels;
}

// The labels left by undoing the last merges of a linkage matrix, numbered as scikit-learn numbers them: by their place
// in a max-heap of node ids, in which the top node is replaced by its children until there are n_clusters.
inline Buffer<std::ptrdiff_t> cut_linkage_matrix(std::span<const double> matrix, Index n_clusters,
                                                 const Executor& executor) {
  const Index n = static_cast<Index>(matrix.size() / 4) + 1, root = 2 * n - 2;
  if (n_clusters < 1 || n_clusters > n) throw std::invalid_argument("n_clusters is outside [1, n_samples]");
  const auto child = [&](Index node, int side) {
    const double id = node < n ? -1 : matrix[4 * static_cast<std::size_t>(node - n) + side];
    if (!(id >= 0 && id < node)) throw std::invalid_argument("this is not a linkage matrix");
    return static_cast<Index>(id);
  };
  std::vector<Index> heap{root};
  executor.in_order(n_clusters - 1, [&](Index) {
    const Index sinking = child(heap[0], 1);
    heap.push_back(child(heap[0], 0));
    std::ranges::push_heap(heap);
    std::size_t at = 0;
    for (std::size_t below = 1; below < heap.size(); at = below, below = 2 * at + 1) {
      below += below + 1 < heap.size() && heap[below + 1] > heap[below];
      if (heap[below] < sinking) break;
      heap[at] = heap[below];
    }
    heap[at] = sinking;
  });
  Buffer<Index> of_node(root + 1, noise);
  for (Index label = 0; label < n_clusters; ++label) of_node[heap[label]] = label;
  executor.in_order(n - n_clusters, [&](Index i) {
    const Index node = 2 * n - n_clusters - 1 - i;
    of_node[child(node, 0)] = of_node[child(node, 1)] = of_node[node];
  });
  return {of_node.begin(), of_node.begin() + n};
}

}  // namespace denscan
