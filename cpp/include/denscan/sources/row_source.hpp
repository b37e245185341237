#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>

#include "denscan/mst/prim.hpp"
#include "denscan/neighbors/distance_rows.hpp"
#include "denscan/sources/source.hpp"
#include "denscan/support/weighted_select.hpp"

namespace denscan {

// Looks at every pair, in input order. It serves precomputed matrices, sparse features, metrics that are not norms, and
// mst="prim".
class RowSource : public NeighbourSource {
 public:
  RowSource(std::unique_ptr<const DistanceRows> distances, bool symmetric)
      : distances_(std::move(distances)), rows_(input_order(distances_->size())), symmetric_(symmetric) {}

  RowSource(const Space& space, const Executor& executor)
      : distances_(std::make_unique<SpaceRows>(space, executor)),
        rows_(input_order(space.size())),
        symmetric_(true),
        space_(space),
        metric_(space.metric()) {}

  std::string name() const override { return "dense"; }
  const Metric& metric() const override { return metric_; }
  std::span<const Index> rows() const override { return rows_; }
  const Space* space() const override { return space_ ? &*space_ : nullptr; }
  bool is_symmetric() const override { return symmetric_; }
  bool searches() const override { return false; }

  Buffer<double> core_distances(double min_samples, Weights weights, const Executor& executor) const override {
    Buffer<double> core(size());
    for_rows(
        executor, [](Index) { return true; },
        [&](Index point, const double* distance) {
          // Only a distance below the answer so far can lower it, and soon few are.
          std::vector<WeightedValue> near{{0, weight_of(weights, point)}};
          double bound = infinity;
          const auto tighten = [&] {
            bound = std::min(bound, weighted_select(near, min_samples));
            std::erase_if(near, [&](const WeightedValue& item) { return item.value >= bound; });
          };
          for (std::size_t other = 0, review = 32; other < rows_.size(); ++other) {
            if (!(distance[other] < bound) || other == static_cast<std::size_t>(point)) continue;
            near.push_back({distance[other], weight_of(weights, static_cast<Index>(other))});
            if (near.size() >= review) tighten(), review = 2 * near.size() + 16;
          }
          tighten();
          core[point] = bound;
        });
    return core;
  }

  Buffer<Edge> spanning_tree(std::span<const double> core, const TieRequest*, const Executor& executor) const override {
    return prim(*distances_, core, executor);
  }

  void visit_balls(std::span<const double> radius, const ArcVisitor& visit, const Executor& executor) const override {
    for_rows(
        executor, [&](Index point) { return radius[point] >= 0; },
        [&](Index point, const double* distance) {
          std::vector<Edge> arcs;
          append_arcs(point, distance, radius[point], arcs);
          visit(arcs);
        });
  }

  void ball(Index centre, double radius, std::vector<Edge>& arcs) const override {
    Buffer<double> distance(size());
    distances_->read({centre, 1, 0, size()}, distance.data());
    append_arcs(centre, distance.data(), radius, arcs);
  }

  // In one pass, since rows can be dear: of two core points, the one that is found later sees the other.
  CoreGraph core_graph(double radius, double min_samples, Weights weights, const Executor& executor) const override {
    CoreGraph graph{Buffer<std::uint8_t>(size(), false), ConcurrentUnionFind(size()), Buffer<Edge>{}};
    std::mutex mutex;
    for_rows(
        executor, [](Index) { return true; },
        [&](Index point, const double* distance) {
          std::vector<Edge> arcs;
          append_arcs(point, distance, radius, arcs);
          double total = weight_of(weights, point);
          for (const Edge& arc : arcs) total += weight_of(weights, arc.b);
          if (total >= min_samples) {
            std::atomic_ref(graph.is_core[point]).store(true);
            for (const Edge& arc : arcs) {
              if (std::atomic_ref(graph.is_core[arc.b]).load()) graph.sets.unite(point, arc.b);
            }
            return;
          }
          const std::lock_guard lock(mutex);
          if (graph.other_arcs && graph.other_arcs->size() > 16 * rows_.size()) graph.other_arcs.reset();
          if (graph.other_arcs) graph.other_arcs->insert(graph.other_arcs->end(), arcs.begin(), arcs.end());
        });
    return graph;
  }

 protected:
  const DistanceRows& distances() const { return *distances_; }

 private:
  void append_arcs(Index centre, const double* distance, double radius, std::vector<Edge>& arcs) const {
    for (Index other = 0, n = size(); other < n; ++other) {
      if (distance[other] <= radius && other != centre) arcs.push_back({centre, other, distance[other]});
    }
  }

  // Calls use(point, its distances) for each wanted point.
  template <class Wanted, class Use>
  void for_rows(const Executor& executor, const Wanted& wanted, const Use& use) const {
    const Index n = size();
    const Executor serial = Executor::inside(executor);
    const bool threaded = distances_->columns_per_task() > 0;
    const Index rows = threaded ? std::clamp(65536 / n, 4, 256) : std::clamp((1 << 22) / n, 1, 256);
    (threaded ? executor : serial).for_chunks(n, rows, [&](Index begin, Index end) {
      while (begin < end && !wanted(begin)) ++begin;
      while (begin < end && !wanted(end - 1)) --end;
      if (begin == end) return;
      Buffer<double> block(static_cast<std::size_t>(end - begin) * n);
      distances_->read({begin, end - begin, 0, n}, block.data());
      for (Index point = begin; point < end; ++point) {
        if (wanted(point)) use(point, &block[static_cast<std::size_t>(point - begin) * n]);
      }
    });
  }

  std::unique_ptr<const DistanceRows> distances_;
  Buffer<Index> rows_;
  bool symmetric_;
  std::optional<Space> space_;
  Metric metric_{MetricKind::precomputed};
};

}  // namespace denscan
