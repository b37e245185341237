#pragma once

// Nearest clusters from rows of distances: for many dimensions, and for any metric.
//
// A cluster's row holds, for each other cluster, the largest or the weighted sum of the distances between their
// members. Both combine on a merge, by rows and by columns. Columns are merged only when a row is next read, from a
// log, so memory is never walked across rows. As many rows are kept as a fixed budget holds; the others are measured
// again.

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "denscan/linkage/kernels.hpp"
#include "denscan/linkage/reciprocal.hpp"

namespace denscan {

// Writes the reduced distances from from[i] to all points to out + i * stride. Only the calling thread calls it.
using MeasureRows =
    std::function<void(std::span<const Index> from, double* out, std::size_t stride, const Executor& executor)>;

class RowSearch final : public ClusterSearch {
 public:
  RowSearch(MeasureRows measure, std::span<const double> weights, const Criterion& criterion, std::size_t budget)
      : measure_(std::move(measure)),
        criterion_(criterion),
        kernels_(LinkageKernels::of(criterion)),
        n_(weights.size()),
        stride_((n_ + LinkageKernels::lanes - 1) / LinkageKernels::lanes * LinkageKernels::lanes),
        capacity_(std::min(n_, std::max<std::size_t>(32, budget / sizeof(double) / stride_))),
        batch_(std::min<std::size_t>(256, capacity_ == n_ ? n_ : capacity_ / 4)),
        point_weights_(stride_, 1.0),
        scatters_(stride_, 0.0),
        clusters_(n_),
        values_(capacity_ * stride_),
        block_(std::min(batch_, block_rows) * stride_, 0.0),
        free_(capacity_) {
    std::ranges::copy(weights, point_weights_.begin());
    weights_ = point_weights_;
    for (std::size_t c = 0; c < n_; ++c) clusters_[c].last = static_cast<Index>(c);
    std::iota(free_.rbegin(), free_.rend(), 0);
  }

  std::size_t batch() const override { return batch_; }

  void find_nearest(std::span<Edge> queries, const Executor& executor) override {
    for (const Edge& query : queries) want(query.a);
    measure_missing(executor);
    const auto search = [&](Index q) {
      const Index a = queries[q].a;
      queries[q] = kernels_.least(current_row(a), a, weights_.data(), scatters_.data(), stride_);
    };
    executor.for_each(queries.size(), search, rows_per_chunk());
  }

  void merge(std::span<const Edge> pairs, const Executor& executor) override {
    for (const Edge& pair : pairs) want(pair.a), want(pair.b);
    measure_missing(executor);
    const auto combine = [&](Index i) {
      double* kept = current_row(pairs[i].a);
      const double* taken = current_row(pairs[i].b);
      with_join([&](auto join) { std::transform(kept, kept + stride_, taken, kept, join); });
    };
    executor.for_each(pairs.size(), combine, rows_per_chunk());
    for (const auto& [a, b, value] : pairs) {
      log_.emplace_back(a, b);
      weights_[a] += weights_[b];
      if (criterion_.linkage() == Linkage::ward) scatters_[a] += scatters_[b] + value / 2;
      clusters_[a].size += clusters_[b].size;
      clusters_[std::exchange(clusters_[a].last, clusters_[b].last)].next = b;
      drop_row(b);
    }
  }

 private:
  static constexpr std::size_t block_rows = 64;

  struct Cluster {
    Index next = none, last = none, size = 1;  // Its members are a list that starts at itself.
    Index row = none;
    Index merges_applied = 0;
    std::size_t worth = 0, wanted_in = 0;
  };

  std::size_t rows_per_chunk() const { return 1 + 16384 / stride_; }
  double* row(Index c) { return values_.data() + clusters_[c].row * stride_; }

  template <class Use>
  void with_join(Use use) const {
    if (criterion_.linkage() == Linkage::complete) return use([](double x, double y) { return std::max(x, y); });
    use(std::plus<double>());
  }

  double* current_row(Index c) {
    double* values = row(c);
    with_join([&](auto join) {
      for (const auto& [a, b] : std::span(log_).subspan(clusters_[c].merges_applied)) {
        values[a] = join(values[a], std::exchange(values[b], infinity));
      }
    });
    clusters_[c].merges_applied = static_cast<Index>(log_.size());
    return values;
  }

  // GreedyDual (Young 1994): a row is worth what it costs to measure, plus the worth of the last row evicted before its
  // latest use. So small clusters go first, and a large one only after it has long been idle.
  void want(Index c) {
    clusters_[c].worth = evicted_worth_ + clusters_[c].size;
    clusters_[c].wanted_in = call_;
    if (clusters_[c].row == none) missing_.push_back(c);
  }

  void drop_row(Index c) { free_.push_back(std::exchange(clusters_[c].row, none)); }

  void evict(std::size_t count) {
    std::vector<std::pair<std::size_t, Index>> idle;
    for (std::size_t c = 0; c < n_; ++c) {
      if (clusters_[c].row != none && clusters_[c].wanted_in != call_) idle.emplace_back(clusters_[c].worth, c);
    }
    std::partial_sort(idle.begin(), idle.begin() + count, idle.end());
    for (const auto& [worth, c] : std::span(idle).first(count)) {
      evicted_worth_ = std::max(evicted_worth_, worth);
      drop_row(c);
    }
  }

  void measure_missing(const Executor& executor) {
    if (missing_.size() > free_.size()) evict(missing_.size() - free_.size());
    std::vector<Index> points, owners;
    for (const Index c : missing_) {
      clusters_[c].row = free_.back();
      clusters_[c].merges_applied = 0;
      free_.pop_back();
      for (Index point = c; point != none; point = clusters_[point].next) points.push_back(point), owners.push_back(c);
    }
    for (std::size_t first = 0, step = block_.size() / stride_; first < points.size(); first += step) {
      const std::size_t count = std::min(step, points.size() - first);
      measure_(std::span(points).subspan(first, count), block_.data(), stride_, executor);
      executor.for_chunks(stride_, 1024, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = 0; i < count; ++i) fold(points[first + i], owners[first + i], i, begin, end);
      });
    }
    for (const Index c : missing_) {
      row(c)[c] = infinity;
      std::fill(row(c) + n_, row(c) + stride_, infinity);
    }
    missing_.clear();
    ++call_;
  }

  void fold(Index point, Index owner, std::size_t block_row, std::size_t begin, std::size_t end) {
    double *reduced = block_.data() + block_row * stride_, *values = row(owner);
    if (point == owner) std::fill(values + begin, values + end, 0.0);
    if (criterion_.is_curved()) {
      for (std::size_t j = begin; j < std::min(end, n_); ++j) reduced[j] = criterion_.term(reduced[j]);
    }
    kernels_.fold(values + begin, reduced + begin, point_weights_[point], point_weights_.data() + begin, end - begin);
  }

  const MeasureRows measure_;
  const Criterion criterion_;
  const LinkageKernels kernels_;
  const std::size_t n_, stride_, capacity_, batch_;
  Buffer<double> point_weights_, weights_;
  Buffer<double> scatters_;  // For ward, each cluster's weighted sum of squares about its centroid.
  std::vector<Cluster> clusters_;
  Buffer<double> values_, block_;
  std::vector<Index> free_, missing_;
  std::vector<std::pair<Index, Index>> log_;
  std::size_t evicted_worth_ = 0, call_ = 1;
};

}  // namespace denscan
