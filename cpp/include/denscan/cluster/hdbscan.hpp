#pragma once

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "denscan/hierarchy/selection.hpp"
#include "denscan/sources/choose.hpp"
#include "denscan/sources/source.hpp"

namespace denscan {

struct SpanningTree {
  Buffer<Index> rows;
  Buffer<double> core;
  Buffer<Edge> edges;
  Buffer<double> weights;

  SpanningTreeView view() const { return {rows, core, edges, weights}; }
};

// The minimum spanning tree under max(core a, core b, distance / alpha). Weights are positive, one per input row.
inline SpanningTree mutual_reachability_tree(const NeighbourSource& source, double min_samples, double alpha,
                                             Weights weights, const Executor& executor) {
  const double total = weights.empty() ? source.size() : std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!(min_samples > 0 && min_samples <= total)) throw std::invalid_argument("min_samples is outside [1, n_samples]");
  if (!(alpha > 0 && alpha < infinity)) throw std::invalid_argument("alpha must be positive and finite");
  const Metric metric = source.metric();
  SpanningTree tree;
  tree.weights = in_source_order(weights, source.rows(), executor);
  Buffer<double> reduced = true_core_distances(source, min_samples, tree.weights, executor);
  if (alpha != 1) {
    // Dividing the distances by alpha orders the edges as multiplying the core distances by it does.
    tree.core.resize(reduced.size());
    executor.for_each(reduced.size(), [&](Index point) {
      reduced[point] = metric.largest_reduced(tree.core[point] = metric.distance(reduced[point]), alpha);
    });
  }
  executor.stage("spanning tree");
  tree.edges = source.spanning_tree(reduced, nullptr, executor);
  if (alpha == 1) {
    tree.core = std::move(reduced);
    executor.for_each(tree.core.size(), [&](Index point) { tree.core[point] = metric.distance(tree.core[point]); });
    executor.for_each(tree.edges.size(),
                      [&](Index e) { tree.edges[e].weight = metric.distance(tree.edges[e].weight); });
  } else {
    executor.for_each(tree.edges.size(), [&](Index e) {
      auto& [a, b, weight] = tree.edges[e];
      const double length = weight > std::max(reduced[a], reduced[b]) ? metric.distance(weight) / alpha : 0;
      weight = std::max({length, tree.core[a], tree.core[b]});
    });
  }
  tree.rows.assign(source.rows().begin(), source.rows().end());
  return tree;
}

struct Hdbscan {
  CondensedTree condensed;
  FlatClusters flat;
};

// The merge tree does not depend on the selection, so one serves many.
inline Hdbscan extract_clusters(const SpanningTreeView& tree, const MergeTree& merges, std::size_t input_rows,
                                const Selection& selection, const Executor& executor) {
  Hdbscan result{condense(tree, merges, input_rows, selection.min_cluster_size, executor), {}};
  result.flat = flatten(result.condensed, selection, executor);
  return result;
}

inline Hdbscan extract_clusters(const SpanningTreeView& tree, std::size_t input_rows, const Selection& selection,
                                const Executor& executor) {
  executor.stage("hierarchy");
  return extract_clusters(tree, MergeTree(tree.edges, tree.core, executor), input_rows, selection, executor);
}

// HDBSCAN* from points to labels. min_samples counts the point itself.
inline Hdbscan hdbscan(const Space& space, double min_samples, const Selection& selection, const Executor& executor) {
  const SpanningTree tree =
      mutual_reachability_tree(*make_source(space, Algorithm::automatic, executor), min_samples, 1, {}, executor);
  return extract_clusters(tree.view(), tree.rows.size(), selection, executor);
}

}  // namespace denscan
