#pragma once

// The exact index for points that were not there at fit time: nanoflann's kd-tree where it prunes, else blocks.

#include <algorithm>
#include <cmath>
#include <memory>
#include <nanoflann.hpp>
#include <span>
#include <stdexcept>
#include <vector>

#include "denscan/model/queries.hpp"
#include "denscan/neighbors/distance_blocks.hpp"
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
    ++evaluations;
    return rows.metric.reduced(query, &rows.values[row * dim], dim);
  }
  // nanoflann adds these up over the axes. For the maximum norm their mean is a lower bound.
  double accum_dist(double a, double b, std::size_t) const {
    const double part = rows.metric.reduced(&a, &b, 1);
    return rows.metric.norm() == Norm::max ? part / static_cast<double>(rows.dim) : part;
  }

  const NanoflannRows& rows;
  static inline thread_local std::size_t evaluations = 0;
};

struct NanoflannResults {
  using DistanceType = double;

  // nanoflann's test is strict, and the sums in its bounds round in another order than distances do.
  double worstDist() const { return collector.bound * (1 + 1e-9) + std::numeric_limits<double>::min(); }
  bool addPoint(double reduced, std::size_t row) {
    collector.add(static_cast<Index>(row), {&reduced, 1});
    return collector.bound >= 0;
  }
  bool full() const { return true; }
  void sort() {}

  Collector& collector;
};

}  // namespace detail

// It copies the targets. Searches may run concurrently.
class PointIndex {
 public:
  // With `prunable` false no tree is built: for questions that need every distance.
  PointIndex(const Space& space, bool prunable, const Executor& executor)
      : size_(space.size()),
        columns_(space.points().dim()),
        // Room for the axis of zero rows, which only the queries may have.
        dim_(space.metric().kind == MetricKind::cosine ? columns_ + 1 : space.dim()),
        rows_{space.metric(), dim_, {}},
        panels_((size_ + width - 1) / width * width * dim_, 0.0) {
    const std::size_t chunk = 1 + 65536 / dim_;
    executor.for_each(
        size_, [&](Index j) { space.coordinates(j, &panels_[j / width * width * dim_ + j % width], width); }, chunk);
    if (!prunable || dim_ > 64 || size_ <= 64) return;
    executor.stage("building the index");
    rows_.values.resize(size_ * dim_, 0.0);
    executor.for_each(size_, [&](Index j) { space.coordinates(j, &rows_.values[j * dim_]); }, chunk);
    rows_.building = &executor;
    tree_ = std::make_unique<Tree>(dim_, rows_, nanoflann::KDTreeSingleIndexAdaptorParams(16));
    rows_.building = nullptr;
  }
  PointIndex(const PointIndex&) = delete;

  Index size() const { return static_cast<Index>(size_); }
  const Metric& metric() const { return rows_.metric; }

 private:
  friend class IndexQueries;
  using Tree = nanoflann::KDTreeSingleIndexAdaptor<detail::NanoflannMetric, detail::NanoflannRows, -1, std::uint32_t>;
  static constexpr std::size_t width = 32;

  const std::size_t size_, columns_, dim_;
  detail::NanoflannRows rows_;
  Buffer<double> panels_;  // The coordinates of `width` targets at a time, axis by axis.
  std::unique_ptr<Tree> tree_;
};

class IndexQueries final : public Queries {
 public:
  IndexQueries(const PointIndex& index, Points points, const Executor& executor)
      : index_(index), space_(points, is_spherical() ? index.metric() : Metric{}, executor) {
    if (points.dim() != index.columns_) throw std::invalid_argument("the new points have the wrong number of columns");
  }

  Index size() const override { return space_.size(); }
  Index targets() const override { return index_.size(); }
  const Metric& metric() const override { return index_.metric(); }

  void run(const MakeCollector& make, const Executor& executor) const override {
    executor.stage("searching");
    if (index_.tree_ && tree_prunes(make, executor)) {
      executor.for_chunks(size(), 64, [&](std::size_t begin, std::size_t end) {
        std::vector<double> query(index_.dim_);
        for (; begin < end; ++begin) search_tree(static_cast<Index>(begin), query, make, executor)->finish();
      });
    } else {
      executor.for_chunks(size(), 32, [&](std::size_t begin, std::size_t end) { scan(begin, end, make, executor); });
    }
  }

 private:
  bool is_spherical() const { return metric().kind == MetricKind::cosine || metric().kind == MetricKind::haversine; }

  // In the index's scale, which the queries' own space does not share.
  void coordinates(Index row, double* out) const {
    out[index_.dim_ - 1] = 0;
    if (is_spherical()) return space_.coordinates(row, out);
    space_.points().visit([&](const auto* values) {
      for (std::size_t k = 0; k < index_.dim_; ++k) out[k] = values[row * index_.dim_ + k] * metric().scale;
    });
  }

  std::unique_ptr<Collector> search_tree(Index row, std::vector<double>& query, const MakeCollector& make,
                                         const Executor& executor) const {
    if (index_.size_ > 100'000) executor.poll();
    coordinates(row, query.data());
    auto collector = make(row);
    detail::NanoflannResults results{*collector};
    index_.tree_->findNeighbors(results, query.data());
    return collector;
  }

  // A distance costs about twelve times as much in the tree as in a block. A sample shows how many the tree saves.
  bool tree_prunes(const MakeCollector& make, const Executor& executor) const {
    constexpr std::size_t sample = 16;
    if (size() <= Index{sample}) return true;
    std::vector<double> query(index_.dim_);
    detail::NanoflannMetric::evaluations = 0;
    for (std::size_t i = 0; i < sample; ++i)
      search_tree(static_cast<Index>(i * size() / sample), query, make, executor);
    return detail::NanoflannMetric::evaluations * (metric().norm() == Norm::power ? 1 : 12) <= sample * index_.size_;
  }

  void scan(std::size_t begin, std::size_t end, const MakeCollector& make, const Executor& executor) const {
    constexpr std::size_t width = PointIndex::width, stretch = 4 * width;
    const std::size_t count = end - begin, dim = index_.dim_, n = index_.size_;
    const auto measure = kernels<DistanceKernels>(metric().norm());
    Buffer<double> values(count * dim), reduced(count * stretch);
    std::vector<const double*> rows;
    std::vector<std::unique_ptr<Collector>> collectors;
    for (std::size_t i = 0; i < count; ++i) {
      coordinates(static_cast<Index>(begin + i), &values[i * dim]);
      rows.push_back(&values[i * dim]);
      collectors.push_back(make(static_cast<Index>(begin + i)));
    }
    for (std::size_t first = 0; first < n; first += stretch) {
      executor.poll();
      const std::size_t last = std::min(n, first + stretch);
      for (std::size_t j = first; j < last; j += width) {
        measure.block(rows.data(), count, &index_.panels_[j * dim], std::min(width, n - j), width, dim, metric().p,
                      &reduced[j - first], stretch);
      }
      for (std::size_t i = 0; i < count; ++i) {
        collectors[i]->add(static_cast<Index>(first), {&reduced[i * stretch], last - first});
      }
    }
    for (const auto& collector : collectors) collector->finish();
  }

  const PointIndex& index_;
  const Space space_;
};

}  // namespace denscan
