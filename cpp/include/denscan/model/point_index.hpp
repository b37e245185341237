#pragma once

// The exact index for points that were not there at fit time: nanoflann's kd-tree in few dimensions, the blocked
// source in many, and every distance where neither saves enough.

#include <algorithm>
#include <cmath>
#include <memory>
#include <nanoflann.hpp>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "denscan/model/queries.hpp"
#include "denscan/neighbors/distance_blocks.hpp"
#include "denscan/sources/blocked_source.hpp"
#include "denscan/space/space.hpp"

namespace denscan {

namespace detail {

// Rows of coordinates, as nanoflann reads them. Its build has no other hook for cancellation.
struct NanoflannRows {
  std::size_t kdtree_get_point_count() const { return values.size() / dim; }
  double kdtree_get_pt(std::size_t row, std::size_t axis) const {
    if (building && ++reads % (1 << 20) == 0) building->poll();
    return values[row * dim + axis];
  }
  template <class Box>
  bool kdtree_get_bbox(Box&) const {
    return false;
  }

  Metric metric;
  std::size_t dim;
  Buffer<double> values;
  const Executor* building = nullptr;
  mutable std::size_t reads = 0;
};

struct NanoflannMetric {
  using ElementType = double;
  using DistanceType = double;

  explicit NanoflannMetric(const NanoflannRows& rows) : rows(rows) {}

  double evalMetric(const double* query, std::size_t row, std::size_t dim) const {
    return rows.metric.reduced(query, &rows.values[row * dim], dim);
  }
  // nanoflann adds these up over the axes. For the maximum norm their mean is a lower bound.
  double accum_dist(double a, double b, std::size_t) const {
    const double part = rows.metric.reduced(&a, &b, 1);
    return rows.metric.norm() == Norm::max ? part / static_cast<double>(rows.dim) : part;
  }

  const NanoflannRows& rows;
};

struct NanoflannResults {
  using DistanceType = double;

  // nanoflann's test is strict, and the sums in its bounds round in another order than distances do.
  double worstDist() { return ++nodes, collector.bound * (1 + 1e-9) + std::numeric_limits<double>::min(); }
  bool addPoint(double reduced, std::size_t place) {
    collector.add(targets[place], {&reduced, 1});
    return collector.bound >= 0;
  }
  bool full() const { return true; }
  void sort() {}

  Collector& collector;
  std::span<const Index> targets;  // By place in the tree.
  std::size_t nodes = 0;           // That the search has opened.
};

}  // namespace detail

// The space's points must outlive it. Searches may run concurrently.
class PointIndex {
 public:
  // With `prunable` false nothing is built: for questions that need every distance.
  PointIndex(const Space& space, bool prunable, const Executor& executor)
      : space_(space), rows_{space.metric(), space.dim(), {}} {
    const std::size_t dim = space.dim();
    if (!prunable || space.size() <= 64) return;
    if (dim > 3 && space.metric().norm() == Norm::l2) {
      blocked_ = std::make_unique<BlockedSource>(space, executor);
    } else if (dim <= 64) {
      executor.stage("building the index");
      rows_.values.resize(space.size() * dim);
      executor.for_each(space.size(), [&](Index row) { space.coordinates(row, &rows_.values[row * dim]); });
      rows_.building = &executor;
      tree_ = std::make_unique<Tree>(dim, rows_, nanoflann::KDTreeSingleIndexAdaptorParams(16));
      rows_.building = nullptr;
      // A leaf's points are stored together, or each would miss the cache.
      targets_.assign(tree_->vAcc_.begin(), tree_->vAcc_.end());
      executor.for_each(space.size(), [&](Index place) {
        space.coordinates(targets_[place], &rows_.values[place * dim]);
        tree_->vAcc_[place] = place;
      });
    }
  }
  PointIndex(const PointIndex&) = delete;

 private:
  friend class IndexQueries;
  using Tree = nanoflann::KDTreeSingleIndexAdaptor<detail::NanoflannMetric, detail::NanoflannRows, -1, std::uint32_t>;

  const Space space_;
  detail::NanoflannRows rows_;
  std::unique_ptr<Tree> tree_;
  Buffer<Index> targets_;
  std::unique_ptr<BlockedSource> blocked_;
};

class IndexQueries final : public Queries {
 public:
  IndexQueries(const PointIndex& index, Points points, const Executor& executor)
      : index_(index), dim_(index.space_.dim()), space_(points, is_spherical() ? metric() : Metric{}, executor) {
    if (points.dim() != index.space_.points().dim()) {
      throw std::invalid_argument("the new points have the wrong number of columns");
    }
  }

  Index size() const override { return space_.size(); }
  Index targets() const override { return index_.space_.size(); }
  const Metric& metric() const override { return index_.space_.metric(); }

  void run(const MakeCollector& make, std::size_t likely_targets, const Executor& executor) const override {
    executor.stage("searching");
    Buffer<Index> waiting;
    executor.in_order(
        size(),
        [&](Index query) {
          const std::optional<double> reduced = distance_to_all(query);
          if (!reduced) return waiting.push_back(query);
          executor.poll();
          const auto collector = make(query);
          collector->add(0, std::vector<double>(targets(), *reduced));
          collector->finish();
        },
        1 + 65536 / dim_);
    if (index_.tree_ && tree_prunes(waiting, make, executor)) {
      return executor.for_chunks(waiting.size(), 64, [&](std::size_t begin, std::size_t end) {
        for (std::vector<double> query(dim_); begin < end; ++begin) {
          const auto collector = make(waiting[begin]);
          search_tree(waiting[begin], query, *collector, executor);
          collector->finish();
        }
      });
    }
    const std::size_t longest = index_.blocked_ && likely_targets > 0 ? targets() / 32 : 0;
    for (std::size_t k = likely_targets + 1; k <= longest && !waiting.empty(); k *= 8) {
      waiting = try_nearest(waiting, k, make, executor);
    }
    const std::size_t chunk = std::clamp<std::size_t>(waiting.size() / (4 * executor.threads()), 16, 256);
    executor.for_chunks(waiting.size(), chunk, [&](std::size_t begin, std::size_t end) {
      scan(std::span(waiting).subspan(begin, end - begin), make, executor);
    });
  }

 private:
  bool is_spherical() const { return metric().kind == MetricKind::cosine || metric().kind == MetricKind::haversine; }

  // For a query that has no coordinates among the targets: a zero row that they have no axis for, or one so far that
  // its squares overflow.
  std::optional<double> distance_to_all(Index row) const {
    if (space_.is_zero_row(row) && !index_.space_.has_zero_rows()) return 2;
    if (!is_spherical() && space_.points().magnitude(row, row + 1) * metric().scale > 0x1p500) return infinity;
    return std::nullopt;
  }

  // In the targets' scale and with their axes, which the queries' own space need not share.
  void coordinates(Index row, double* out) const {
    if (is_spherical()) {
      std::vector<double> own(std::max(dim_, space_.dim()));
      space_.coordinates(row, own.data());
      std::copy_n(own.begin(), dim_, out);
      return;
    }
    space_.points().visit([&](const auto* values) {
      for (std::size_t k = 0; k < dim_; ++k) out[k] = values[row * dim_ + k] * metric().scale;
    });
  }

  // Returns how many nodes it opened.
  std::size_t search_tree(Index row, std::vector<double>& query, Collector& collector, const Executor& executor) const {
    if (targets() > 100'000) executor.poll();
    coordinates(row, query.data());
    detail::NanoflannResults results{collector, index_.targets_};
    index_.tree_->findNeighbors(results, query.data());
    return results.nodes;
  }

  // A node takes about four distances, each twelve times as dear as in a block. A sample shows how many the tree saves.
  bool tree_prunes(std::span<const Index> rows, const MakeCollector& make, const Executor& executor) const {
    constexpr std::size_t sample = 16;
    if (rows.size() <= sample) return true;
    std::vector<double> query(dim_);
    std::size_t nodes = 0;
    for (std::size_t i = 0; i < sample; ++i) {
      const Index row = rows[i * rows.size() / sample];
      nodes += search_tree(row, query, *make(row), executor);
    }
    return 4 * nodes * (metric().norm() == Norm::power ? 1 : 12) <= sample * targets();
  }

  // Answers each query from its k nearest targets, and returns those that may need more.
  Buffer<Index> try_nearest(std::span<const Index> rows, std::size_t k, const MakeCollector& make,
                            const Executor& executor) const {
    const std::span<const Index> target_rows = index_.blocked_->rows();
    Buffer<Index> unsettled(rows.begin(), rows.end());
    for (std::size_t first = 0, step = 1 + (1 << 22) / (k + dim_ / 16); first < rows.size(); first += step) {
      const std::size_t count = std::min(step, rows.size() - first);
      const auto locate = [&](std::size_t i, double* out) { coordinates(rows[first + i], out); };
      const Buffer<Edge> arcs = index_.blocked_->nearest(count, locate, k, executor);
      const auto answer = [&](Index i) {
        const auto collector = make(rows[first + i]);
        for (const Edge& arc : std::span(arcs).subspan(i * k, k)) collector->add(target_rows[arc.b], {&arc.weight, 1});
        if (arcs[i * k + k - 1].weight <= collector->bound) return;
        collector->finish();
        unsettled[first + i] = none;
      };
      executor.for_each(count, answer, 1 + 4096 / k);
    }
    std::erase(unsettled, none);
    return unsettled;
  }

  void scan(std::span<const Index> rows, const MakeCollector& make, const Executor& executor) const {
    constexpr Index stretch = 128;
    Buffer<double> values(rows.size() * dim_), reduced(rows.size() * stretch);
    std::vector<const double*> queries;
    std::vector<std::unique_ptr<Collector>> collectors;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      coordinates(rows[i], &values[i * dim_]);
      queries.push_back(&values[i * dim_]);
      collectors.push_back(make(rows[i]));
    }
    PackedPoints packed(index_.space_);
    std::vector<Index> part;
    for (Index first = 0; first < targets(); first += stretch) {
      executor.poll();
      part.resize(std::min(stretch, targets() - first));
      std::iota(part.begin(), part.end(), first);
      packed.pack(part);
      packed.distances(queries, reduced.data(), stretch);
      for (std::size_t i = 0; i < rows.size(); ++i) collectors[i]->add(first, {&reduced[i * stretch], part.size()});
    }
    for (const auto& collector : collectors) collector->finish();
  }

  const PointIndex& index_;
  const std::size_t dim_;
  const Space space_;
};

}  // namespace denscan
