#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "denscan/sources/source.hpp"

namespace denscan {

// Adds the repeated rows to a source of the distinct ones, so that a heap of copies costs no more than one point.
// The inner source's points keep their numbers, and the further copies of each follow in one run.
class CopiesSource final : public NeighbourSource {
 public:
  // `first` is from first_copies(), and `distinct` holds the rows that are their own first copy.
  CopiesSource(std::unique_ptr<NeighbourSource> distinct, std::span<const Index> first, const Executor& executor)
      : inner_(std::move(distinct)), distinct_(inner_->size()), rows_(first.size()), start_(distinct_ + 1, 0) {
    Buffer<Index> point_of(first.size());
    executor.for_each(distinct_, [&](Index point) { point_of[rows_[point] = inner_->rows()[point]] = point; });
    executor.in_order(first.size(), [&](Index row) { start_[point_of[first[row]] + 1] += first[row] != row; });
    start_[0] = distinct_;
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    Buffer<Index> next = start_;
    executor.in_order(first.size(), [&](Index row) {
      if (first[row] != row) rows_[next[point_of[first[row]]]++] = row;
    });
  }

  std::string name() const override { return inner_->name(); }
  const Metric& metric() const override { return inner_->metric(); }
  std::span<const Index> rows() const override { return rows_; }
  const Space* space() const override { return inner_->space(); }

  Buffer<double> core_distances(double min_samples, Weights weights, const Executor& executor) const override {
    return spread(inner_->core_distances(min_samples, summed(weights, executor), executor), executor);
  }

  // The copy with the least core distance stands for them all, and the others hang from it.
  Buffer<Edge> spanning_tree(std::span<const double> core, const TieRequest* ties,
                             const Executor& executor) const override {
    Buffer<Index> densest(distinct_);
    Buffer<double> least(distinct_);
    executor.for_each(distinct_, [&](Index point) {
      Index& best = densest[point] = point;
      for_copies(point, [&](Index copy) { best = core[copy] < core[best] ? copy : best; });
      least[point] = core[best];
    });
    const auto visit_ties = [&](std::span<const Edge> arcs) {
      const auto is_tie = [&](const Edge& arc) { return arc.weight > std::max(core[arc.a], core[arc.b]); };
      expand(
          arcs, [&](Index centre, double distance) { return distance > core[centre]; }, is_tie, ties->visit, executor);
    };
    const TieRequest inner_ties{ties ? ties->widen : nullptr, visit_ties};
    Buffer<Edge> edges = inner_->spanning_tree(least, ties ? &inner_ties : nullptr, executor);
    if (ties) {  // The heaviest edge of a path may be one by which a copy hangs.
      Buffer<double> reach(distinct_, -1);
      executor.for_each(distinct_, [&](Index point) {
        for_copies(point, [&](Index copy) {
          if (core[copy] > least[point] && core[copy] < infinity)
            reach[point] = std::max(reach[point], ties->widen(core[copy]));
        });
      });
      inner_->visit_balls(reach, visit_ties, executor);
    }
    for (Edge& edge : edges) edge.a = densest[edge.a], edge.b = densest[edge.b];
    edges.reserve(size() - 1);
    executor.in_order(distinct_, [&](Index point) {
      for_copies(point, [&](Index copy) {
        if (copy != densest[point]) edges.push_back({densest[point], copy, core[copy]});
      });
    });
    return edges;
  }

  void visit_balls(std::span<const double> radius, const ArcVisitor& visit, const Executor& executor) const override {
    Buffer<double> widest(distinct_, -1);
    const auto visit_all = [&](std::span<const Edge> arcs) {
      const auto reaches = [&](Index centre, double distance) { return distance <= radius[centre]; };
      expand(arcs, reaches, [](const Edge& arc) { return arc.a != arc.b; }, visit, executor);
    };
    executor.for_chunks(distinct_, 256, [&](std::size_t begin, std::size_t end) {
      std::vector<Edge> loops;
      for (auto point = static_cast<Index>(begin); point < static_cast<Index>(end); ++point) {
        for_copies(point, [&](Index copy) { widest[point] = std::max(widest[point], radius[copy]); });
        if (start_[point] < start_[point + 1]) loops.push_back({point, point, 0});
      }
      visit_all(loops);
    });
    inner_->visit_balls(widest, visit_all, executor);
  }

  void ball(Index centre, double radius, std::vector<Edge>& arcs) const override {
    if (radius < 0) return;
    const auto point =
        centre < distinct_ ? centre : static_cast<Index>(std::ranges::upper_bound(start_, centre) - start_.begin() - 1);
    std::vector<Edge> found{{point, point, 0}};
    inner_->ball(point, radius, found);
    for (const Edge& arc : found) {
      for_copies(arc.b, [&](Index copy) {
        if (copy != centre) arcs.push_back({centre, copy, arc.weight});
      });
    }
  }

  CoreGraph core_graph(double radius, double min_samples, Weights weights, const Executor& executor) const override {
    CoreGraph inner = inner_->core_graph(radius, min_samples, summed(weights, executor), executor);
    CoreGraph graph{spread(std::move(inner.is_core), executor), ConcurrentUnionFind(size())};
    executor.for_each(distinct_, [&](Index point) {
      if (graph.is_core[point]) for_copies(point, [&](Index copy) { graph.sets.unite(copy, inner.sets.find(point)); });
    });
    return graph;
  }

 private:
  // The point itself comes first.
  template <class Body>
  void for_copies(Index point, const Body& body) const {
    body(point);
    for (Index copy = start_[point]; copy < start_[point + 1]; ++copy) body(copy);
  }

  Buffer<double> summed(Weights weights, const Executor& executor) const {
    Buffer<double> sums(distinct_, 0);
    executor.for_each(distinct_, [&](Index point) {
      for_copies(point, [&](Index copy) { sums[point] += weight_of(weights, copy); });
    });
    return sums;
  }

  template <class T>
  Buffer<T> spread(Buffer<T> values, const Executor& executor) const {
    values.resize(size());
    executor.for_each(distinct_, [&](Index point) {
      std::fill(values.begin() + start_[point], values.begin() + start_[point + 1], values[point]);
    });
    return values;
  }

  // Visits the arcs between the copies of each arc's ends for which from(centre, distance) and keep(arc) hold.
  template <class From, class Keep>
  void expand(std::span<const Edge> arcs, const From& from, const Keep& keep, const ArcVisitor& visit,
              const Executor& executor) const {
    std::vector<Edge> batch;
    for (const Edge& arc : arcs) {
      for_copies(arc.a, [&](Index centre) {
        if (!from(centre, arc.weight)) return;
        for_copies(arc.b, [&](Index other) {
          if (const Edge copy{centre, other, arc.weight}; keep(copy)) batch.push_back(copy);
          if (batch.size() == 4096) visit(batch), batch.clear(), executor.poll();
        });
      });
    }
    if (!batch.empty()) visit(batch);
  }

  std::unique_ptr<NeighbourSource> inner_;
  Index distinct_;
  Buffer<Index> rows_, start_;  // The further copies of point p are start_[p] to start_[p + 1] - 1.
};

}  // namespace denscan
