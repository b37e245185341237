#pragma once

// From lists of estimates to a symmetric graph of true distances.

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/approximate/geometry.hpp"
#include "denscan/neighbors/sparse_graph.hpp"
#include "denscan/support/sort.hpp"

namespace denscan::approximate {

// Leaves each pair once, with its lower end first and in order of that.
inline void drop_repeats(std::vector<Edge>& edges, const Executor& executor) {
  executor.for_each(edges.size(), [&](Index e) {
    if (edges[e].a > edges[e].b) std::swap(edges[e].a, edges[e].b);
  });
  const auto ends = [](const Edge& edge) { return std::uint64_t(edge.a) << 32 | edge.b; };
  sort_by_key(std::span(edges), ends, executor);
  edges.erase(std::ranges::unique(edges, {}, ends).begin(), edges.end());
}

// The edges hold no pair twice. Each row is in the order of the edges.
inline SparseGraph symmetric_graph(std::size_t n, std::span<const std::span<const Edge>> batches,
                                   const Executor& executor) {
  // Each task owns a range of rows and reads all edges, which is cheaper than an atomic count per end.
  const std::size_t range = std::max<std::size_t>(4096, n / std::min(executor.threads(), 8) + 1);
  const auto for_arcs = [&](const auto& visit) {
    executor.for_chunks(n, range, [&](std::size_t begin, std::size_t end) {
      for (const auto& edges : batches) {
        executor.poll();
        for (const auto& [a, b, weight] : edges) {
          if (a - begin < end - begin) visit(a, b, weight);
          if (b - begin < end - begin) visit(b, a, weight);
        }
      }
    });
  };
  SparseGraph graph{Buffer<std::int64_t>(n + 2, 0), {}, {}};
  for_arcs([&](Index from, Index, double) { ++graph.start[from + 2]; });
  std::partial_sum(graph.start.begin(), graph.start.end(), graph.start.begin());
  graph.neighbour.resize(graph.start.back()), graph.distance.resize(graph.start.back());
  for_arcs([&](Index from, Index to, double weight) {
    const std::int64_t at = graph.start[from + 1]++;
    graph.neighbour[at] = to, graph.distance[at] = weight;
  });
  graph.start.pop_back();
  return graph;
}

inline std::vector<std::span<const Edge>> in_batches(std::span<const Edge> edges) {
  std::vector<std::span<const Edge>> batches;
  for (std::size_t e = 0; e < edges.size(); e += 65536) batches.push_back(slice(edges, e, 65536));
  return batches;
}

// The listed pairs and the `extra` ones, each measured once. Every listed pair was offered to both of its lists.
// Points that are adjacent in `order` share neighbours, whose rows are then in the cache.
inline SparseGraph measured_graph(const Geometry& geometry, const NeighbourLists& lists, std::span<const Index> order,
                                  std::vector<Edge> extra, double radius, const Executor& executor) {
  executor.stage("measuring neighbours");
  const std::size_t chunk = 1 + 16384 / lists.length();
  std::vector<std::vector<Edge>> listed((order.size() + chunk - 1) / chunk);
  executor.for_chunks(order.size(), chunk, [&](std::size_t begin, std::size_t end) {
    std::vector<Edge> edges;
    edges.reserve((end - begin) * lists.length());
    std::vector<Index> others;
    std::vector<double> reduced(lists.length());
    for (const Index point : order.subspan(begin, end - begin)) {
      if (point % 16 == 0) executor.poll();
      others.clear();
      lists.for_list(point, [&](Neighbour to) {
        if (point < to.point || !lists.kept(to.point, {point, to.estimate})) others.push_back(to.point);
      });
      for (std::size_t first = 0; first < others.size();) {
        const auto batch = slice(std::span<const Index>(others), first, radius < infinity ? 8 + first : others.size());
        geometry.measure(point, batch, reduced.data());
        for (std::size_t j = 0; j < batch.size(); ++j) {
          if (reduced[j] <= radius) edges.push_back({point, batch[j], reduced[j]});
        }
        // The list is in order of estimate, so after eight in a row beyond the radius the rest is beyond it too.
        const auto last = std::span(reduced).first(batch.size()).last(std::min<std::size_t>(8, batch.size()));
        first = std::ranges::min(last) > radius ? others.size() : first + batch.size();
      }
    }
    listed[begin / chunk].assign(edges.begin(), edges.end());
  });

  drop_repeats(extra, executor);
  const auto measure = [&](Index e) {
    auto& [a, b, weight] = extra[e];
    weight = -1;
    if (!lists.holds(a, b) && !lists.holds(b, a)) geometry.measure(a, {&b, 1}, &weight);
  };
  executor.for_each(extra.size(), measure, 256);
  std::erase_if(extra, [](const Edge& edge) { return edge.weight < 0; });

  std::vector<std::span<const Edge>> batches = in_batches(extra);
  batches.insert(batches.end(), listed.begin(), listed.end());
  return symmetric_graph(lists.size(), batches, executor);
}

}  // namespace denscan::approximate
