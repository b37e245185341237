#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "denscan/sources/source.hpp"
#include "denscan/support/labels.hpp"
#include "denscan/support/sort.hpp"

namespace denscan {

// Clusters are numbered by their lowest core row, and a border point joins the lowest-numbered one that reaches it.
// That is what the classic expansion in row order gives, in a form that needs no order.
struct Dbscan {
  Buffer<std::ptrdiff_t> labels;
  Buffer<std::ptrdiff_t> core_rows;  // Ascending.
};

namespace detail {

inline Buffer<std::ptrdiff_t> labelled_rows(std::span<const std::ptrdiff_t> labels, const Executor& executor) {
  const auto labelled = [&](Index row, std::ptrdiff_t& item) { return labels[item = row] != noise; };
  return collect<std::ptrdiff_t>(labels.size(), labelled, executor);
}

// Where reaching is one-way there are no components, only the classic expansion. Such sources are in input order.
inline void expand_clusters(const NeighbourSource& source, double radius, const Buffer<std::uint8_t>& is_core,
                            std::span<std::ptrdiff_t> labels, const Executor& executor) {
  std::ranges::fill(labels, noise);
  std::vector<Index> waiting;
  std::vector<Edge> arcs;
  for (Index seed = 0, label = 0; seed < source.size(); ++seed) {
    if (!is_core[seed] || labels[seed] != noise) continue;
    labels[seed] = label++;
    for (waiting.assign(1, seed); !waiting.empty(); arcs.clear()) {
      executor.poll();
      source.ball(waiting.back(), radius, arcs);
      waiting.pop_back();
      for (const Edge& arc : arcs) {
        if (labels[arc.b] != noise) continue;
        labels[arc.b] = labels[seed];
        if (is_core[arc.b]) waiting.push_back(arc.b);
      }
    }
  }
}

}  // namespace detail

// DBSCAN (Ester et al. 1996) in linear memory. min_samples counts the point itself; weights are per input row.
inline Dbscan dbscan(const NeighbourSource& source, double eps, double min_samples, Weights weights,
                     const Executor& executor) {
  if (!(eps >= 0)) throw std::invalid_argument("eps must not be negative");
  const Index n = source.size();
  const std::span<const Index> rows = source.rows();
  const double radius = source.metric().reduce(eps);
  executor.stage("core points");
  CoreGraph graph = source.core_graph(radius, min_samples, in_source_order(weights, rows, executor), executor);

  // Zero rows under cosine share a position, but are at distance 1 from each other too.
  const Space* apart = source.space() && source.space()->has_zero_rows() && eps < 1 ? source.space() : nullptr;
  Dbscan result{Buffer<std::ptrdiff_t>(n), {}};
  Buffer<std::ptrdiff_t>& labels = result.labels;
  Buffer<double> border_radius(n);
  executor.for_each(n, [&](Index point) {
    const Index row = rows[point];
    const bool alone = apart && apart->is_zero_row(row);
    const bool is_core = alone ? weight_of(weights, row) >= min_samples : graph.is_core[point];
    labels[row] = !is_core ? noise : alone ? point : graph.sets.find(point);
    border_radius[point] = is_core || alone ? -1 : radius;
  });
  result.core_rows = detail::labelled_rows(labels, executor);

  executor.stage("border points");
  if (!source.is_symmetric()) {
    detail::expand_clusters(source, radius, graph.is_core, labels, executor);
    return result;
  }
  number_by_first_row(labels, n, executor);
  const auto adopt = [&](std::span<const Edge> arcs) {
    for (const Edge& arc : arcs) {
      if (!graph.is_core[arc.b]) continue;
      std::ptrdiff_t& label = labels[rows[arc.a]];
      label = std::min<std::size_t>(label, labels[rows[arc.b]]);  // Noise is the largest, without its sign.
    }
  };
  graph.other_arcs && !apart ? adopt(*graph.other_arcs) : source.visit_balls(border_radius, adopt, executor);
  return result;
}

}  // namespace denscan
