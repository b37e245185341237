#pragma once

// The parts of the density-based clustering validation index, DBCV (Moulavi et al. 2014), and medoids.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "denscan/model/queries.hpp"
#include "denscan/sources/row_source.hpp"

namespace denscan {

namespace detail {

// (mean over the other points of distance^-dim)^(-1/dim), leaving out copies of the point. Taken relative to the
// nearest distance, the powers cannot overflow.
inline double all_points_core_distance(std::span<double> distances, std::size_t dim) {
  double nearest = infinity, sum = 0;
  for (const double distance : distances) nearest = distance > 0 ? std::min(nearest, distance) : nearest;
  if (nearest == infinity) return std::ranges::max(distances);
  for (double& value : distances) value = value > 0 ? nearest / value : 0;
  for (const double ratio : distances) {
    double power = 1, square = ratio;
    for (std::size_t bits = dim; bits > 0; bits >>= 1, square *= square) power *= bits & 1 ? square : 1;
    sum += power;
  }
  return nearest * std::pow(sum / static_cast<double>(distances.size()), -1 / static_cast<double>(dim));
}

class Separation final : public Collector {
 public:
  Separation(std::span<const Index> labels, std::span<const double> core, Index point, const Metric& metric,
             std::atomic<double>& least)
      : labels_(labels), core_(core), point_(point), metric_(metric), least_(least) {
    narrow();
  }

  void add(Index target, std::span<const double> reduced) override {
    for (const double value : reduced) {
      if (value <= bound && labels_[target] != labels_[point_]) {
        const double reach = std::max({core_[point_], core_[target], metric_.distance(value)});
        for (double held = least_; reach < held && !least_.compare_exchange_weak(held, reach);) {
        }
        narrow();
      }
      ++target;
    }
  }

 private:
  void narrow() {
    const double least = least_;
    bound = core_[point_] < least ? metric_.reduce(least) * (1 + 1e-9) : -1;
  }

  const std::span<const Index> labels_;
  const std::span<const double> core_;
  const Index point_;
  const Metric& metric_;
  std::atomic<double>& least_;
};

class DistanceSum final : public Collector {
 public:
  DistanceSum(std::span<const double> weights, const Metric& metric, double& sum)
      : weights_(weights), metric_(metric), sum_(sum = 0) {}

  void add(Index target, std::span<const double> reduced) override {
    double sum = sum_;
    for (const double value : reduced) sum += weights_[target++] * metric_.distance(value);
    sum_ = sum;
  }

 private:
  const std::span<const double> weights_;
  const Metric& metric_;
  double& sum_;
};

}  // namespace detail

struct Sparseness {
  double value;
  Buffer<double> core_distances;
  Buffer<std::uint8_t> is_inner;  // Of two points, the first stands in.
};

// One cluster's density sparseness: the heaviest edge between inner nodes of its own mutual-reachability spanning tree,
// or of all its edges if there is none such. The tree has ties and the result depends on them, so this is not the
// general Prim: as in the hdbscan package it grows from row 0, and the lowest row wins at both ends of an edge.
inline Sparseness density_sparseness(const RowSource& source, std::size_t dim, const Executor& executor) {
  const Index n = source.size();
  if (n < 2) throw std::invalid_argument("a cluster needs two points");
  const Metric metric = source.metric();
  Buffer<double> core(n);
  const auto find_core = [&](std::span<const Edge> arcs) {
    std::vector<double> distances(arcs.size());
    std::ranges::transform(arcs, distances.begin(), [&](const Edge& arc) { return metric.distance(arc.weight); });
    core[arcs[0].a] = detail::all_points_core_distance(distances, dim);
  };
  source.visit_balls(Buffer<double>(n, infinity), find_core, executor);

  std::vector<Edge> arcs, waiting, edges;
  std::vector<Index> degree(n);
  for (Index point = 1; point < n; ++point) waiting.push_back({0, point, infinity});
  for (Index last = 0; !waiting.empty(); last = edges.back().b) {
    executor.poll();
    arcs.clear();
    source.ball(last, infinity, arcs);
    auto best = waiting.begin();
    for (auto edge = waiting.begin(); edge != waiting.end(); ++edge) {
      const double distance = metric.distance(arcs[edge->b - (edge->b > last)].weight);
      const double reach = std::max(std::max(core[last], core[edge->b]), distance);
      if (reach < edge->weight || (reach == edge->weight && last < edge->a)) edge->a = last, edge->weight = reach;
      if (edge->weight < best->weight) best = edge;
    }
    edges.push_back(*best);
    ++degree[best->a], ++degree[best->b];
    waiting.erase(best);
  }

  Buffer<std::uint8_t> inner(n);
  for (Index point = 0; point < n; ++point) inner[point] = degree[point] > 1 || (n == 2 && point == 0);
  double heaviest = 0, heaviest_inner = -1;
  for (const auto& [a, b, weight] : edges) {
    heaviest = std::max(heaviest, weight);
    if (inner[a] && inner[b]) heaviest_inner = std::max(heaviest_inner, weight);
  }
  return {heaviest_inner < 0 ? heaviest : heaviest_inner, std::move(core), std::move(inner)};
}

// Lowers least[label] to the least mutual reachability from a query with that label to a target with another. Query q
// is target first + q.
inline void density_separation(const Queries& queries, Index first, std::span<const Index> labels,
                               std::span<const double> core, std::span<double> least, const Executor& executor) {
  std::vector<std::atomic<double>> shared(least.begin(), least.end());
  const auto make = [&](Index q) {
    return std::make_unique<detail::Separation>(labels, core, first + q, queries.metric(), shared[labels[first + q]]);
  };
  queries.run(make, 0, executor);
  std::ranges::copy(shared, least.begin());
}

// Each query's weighted sum of distances to all targets, which must come in order: from a matrix or an unpruned index.
inline Buffer<double> distance_sums(const Queries& queries, std::span<const double> weights, const Executor& executor) {
  Buffer<double> sums(queries.size());
  queries.run([&](Index q) { return std::make_unique<detail::DistanceSum>(weights, queries.metric(), sums[q]); }, 0,
              executor);
  return sums;
}

}  // namespace denscan
