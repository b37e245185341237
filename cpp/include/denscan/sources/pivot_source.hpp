#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "denscan/sources/row_source.hpp"
#include "denscan/sources/tree_source.hpp"
#include "denscan/space/frame.hpp"

namespace denscan {

// Rows of distances that obey the triangle inequality, to a relative error of 2^-23. Two points are then at least as
// far apart as their distances to any pivot differ, so a Chebyshev tree over those finds a superset of each ball.
class PivotSource final : public RowSource {
 public:
  PivotSource(std::unique_ptr<const DistanceRows> rows, const Executor& executor) : RowSource(std::move(rows), true) {
    if (size() < 16 * probes) return;
    Buffer<double> row(size());
    to_pivots_.resize(pivots * size());
    for (std::size_t k = 0; k < pivots; ++k) {
      distances().read({sampled_row(k, pivots, size()), 1, 0, size()}, row.data());
      executor.for_each(size(), [&](Index point) { to_pivots_[pivots * point + k] = row[point]; });
    }
    const Points points(to_pivots_.data(), size(), pivots);
    if (std::isfinite(points.magnitude(0, size())))
      tree_.emplace(Space(points, {MetricKind::chebyshev}, executor), executor);
  }

  void visit_balls(std::span<const double> radius, const ArcVisitor& visit, const Executor& executor) const override {
    if (!prunes([&](Index point) { return radius[point]; })) return RowSource::visit_balls(radius, visit, executor);
    const std::span<const Index> row_of = tree_->rows();
    Buffer<double> wider(size());
    executor.for_each(size(), [&](Index i) { wider[i] = tree_->metric().reduce(widen(row_of[i], radius[row_of[i]])); });
    const auto check = [&](std::span<const Edge> candidates) {
      std::vector<Edge> arcs;
      for (const Edge& candidate : candidates) {
        Edge arc{row_of[candidate.a], row_of[candidate.b], 0};
        distances().read({arc.a, 1, arc.b, 1}, &arc.weight);
        if (arc.weight <= radius[arc.a]) arcs.push_back(arc);
      }
      visit(arcs);
    };
    tree_->visit_balls(wider, check, executor);
  }

  CoreGraph core_graph(double radius, double min_samples, Weights weights, const Executor& executor) const override {
    return prunes([&](Index) { return radius; }) ? NeighbourSource::core_graph(radius, min_samples, weights, executor)
                                                 : RowSource::core_graph(radius, min_samples, weights, executor);
  }

 private:
  static constexpr std::size_t pivots = 8;
  static constexpr Index probes = 32;

  // The radius among the pivots' distances that covers this one, with room for rounding and underflow.
  double widen(Index point, double radius) const {
    const double farthest = *std::max_element(&to_pivots_[pivots * point], &to_pivots_[pivots * point] + pivots);
    return radius < 0 ? -1 : radius + 0x1p-20 * (radius + farthest) + 1e-150;
  }

  // A pair that the tree finds costs some fifty of those in a whole row.
  template <class Radius>
  bool prunes(const Radius& radius) const {
    if (!tree_) return false;
    Index passed = 0;
    for (Index i = 0; i < probes; ++i) {
      const Index a = sampled_row(i, probes, size());
      const double reach = widen(a, radius(a));
      for (Index j = 0; j < 16 * probes; ++j) {
        const Index b = sampled_row(j, 16 * probes, size());
        passed += tree_->metric().reduced(&to_pivots_[pivots * a], &to_pivots_[pivots * b], pivots) <= reach;
      }
    }
    return 50 * passed < 16 * probes * probes;
  }

  Buffer<double> to_pivots_;
  std::optional<TreeSource> tree_;
};

}  // namespace denscan
