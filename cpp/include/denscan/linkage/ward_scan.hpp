#pragma once

// Ward's nearest clusters in too many dimensions for a tree. Blocks of distances between all rounded centroids pick the
// candidates, and the precise centroids decide.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/linkage/centroids.hpp"
#include "denscan/linkage/kernels.hpp"
#include "denscan/linkage/reciprocal.hpp"
#include "denscan/neighbors/distance_blocks.hpp"

namespace denscan {

class WardScan final : public ClusterSearch {
 public:
  WardScan(const Space& space, std::span<const Index> rows, std::span<const double> weights, const Criterion& criterion,
           const Executor& executor)
      : centroids_(space, rows, weights, executor),
        kernels_(LinkageKernels::of(criterion)),
        distances_(kernels<DistanceKernels>(Norm::l2)),
        dim_(space.dim()),
        names_(rows.size()),
        column_of_(rows.size()),
        weights_((rows.size() + width - 1) / width * width, 0.0),
        panels_(weights_.size() * dim_) {
    executor.for_each(rows.size(), [&](Index c) { place(c, c); }, 8 * width);
  }

  std::size_t batch() const override { return column_of_.size(); }

  void find_nearest(std::span<Edge> queries, const Executor& executor) override {
    executor.for_chunks(queries.size(), 32, [&](std::size_t begin, std::size_t end) {
      scan(queries.subspan(begin, end - begin), executor);
    });
  }

  // The last column fills each gap, so only live clusters are ever measured.
  void merge(std::span<const Edge> pairs, const Executor& executor) override {
    const auto merge_pair = [&](Index i) {
      const Index a = pairs[i].a, b = pairs[i].b;
      centroids_.join(a, b);
      place(a, column_of_[a]);
      place(names_.back(), column_of_[b]);
      names_.pop_back();
    };
    executor.in_order(pairs.size(), merge_pair, 1024);
  }

 private:
  static constexpr std::size_t width = 32, stretch = 4 * width;

  void place(Index c, std::size_t column) {
    names_[column] = c, column_of_[c] = static_cast<Index>(column), weights_[column] = centroids_.weight(c);
    double* values = &panels_[column / width * width * dim_ + column % width];
    for (std::size_t k = 0; k < dim_; ++k) values[k * width] = centroids_.centre(c, k);
  }

  void scan(std::span<Edge> queries, const Executor& executor) const {
    Buffer<double> centres(queries.size() * dim_), squared(queries.size() * stretch, 0.0);
    std::vector<const double*> rows;
    std::vector<double> slack, limit(queries.size(), infinity);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      double size = 0;
      for (std::size_t k = 0; k < dim_; ++k)
        size += std::abs(centres[i * dim_ + k] = centroids_.centre(queries[i].a, k));
      rows.push_back(&centres[i * dim_]);
      // How far the rounding of this centre and of one near it can move the root of their value.
      slack.push_back(std::sqrt(2 * centroids_.weight(queries[i].a)) * 2 * size *
                      std::numeric_limits<double>::epsilon());
    }
    for (std::size_t first = 0, live = names_.size(); first < live; first += stretch) {
      if (first % (64 * stretch) == 0) executor.poll();
      const std::size_t count = std::min(stretch, live - first);
      for (std::size_t j = 0; j < count; j += width) {
        distances_.block(rows.data(), rows.size(), &panels_[(first + j) * dim_], std::min(width, count - j), width,
                         dim_, 2, &squared[j], stretch);
      }
      for (std::size_t i = 0; i < queries.size(); ++i) {
        Edge& query = queries[i];
        const auto candidate = [&](std::size_t from) {
          return kernels_.next_below(&squared[i * stretch], &weights_[first], from, count, centroids_.weight(query.a),
                                     limit[i]);
        };
        for (std::size_t j = candidate(0); j < count; j = candidate(j + 1)) {
          const Index other = names_[first + j];
          const double value = other == query.a ? infinity : centroids_.ward(query.a, other);
          if (!(value < query.weight)) continue;
          query.b = other, query.weight = value;
          limit[i] = std::pow(std::sqrt(value) + slack[i], 2) * (1 + bound_margin);
        }
      }
    }
  }

  Centroids centroids_;
  const LinkageKernels kernels_;
  const DistanceKernels distances_;
  const std::size_t dim_;
  std::vector<Index> names_, column_of_;  // The live cluster in each column, and back.
  Buffer<double> weights_, panels_;       // By column. A panel holds `width` columns, axis by axis.
};

}  // namespace denscan
