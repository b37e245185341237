#pragma once

#include <algorithm>
#include <span>

#include "denscan/space/space.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// The weight and centroid of each cluster. A centroid is kept as its offset from the point that names the cluster, so
// the gaps between centroids stay precise far from the origin.
class Centroids {
 public:
  // Cluster i starts as row rows[i], with weights[i].
  Centroids(const Space& space, std::span<const Index> rows, std::span<const double> weights, const Executor& executor)
      : dim_(space.dim()), points_(rows.size() * (dim_ + 1)), offsets_(points_.size()) {
    const auto start = [&](Index c) {
      space.coordinates(rows[c], &points_[at(c)]);
      std::fill_n(&offsets_[at(c)], dim_, 0.0);
      points_[at(c) + dim_] = offsets_[at(c) + dim_] = weights[c];
    };
    executor.for_each(rows.size(), start, 1 + 32768 / dim_);
  }

  // The coordinates of a point and then its weight. Those of the next point follow.
  const double* point(Index c) const { return &points_[at(c)]; }
  // 0 once another cluster has taken it in.
  double weight(Index c) const { return offsets_[at(c) + dim_]; }

  // The centroid as a plain coordinate, which is rounded unless it is the point's.
  double centre(Index c, std::size_t k) const { return points_[at(c) + k] + offsets_[at(c) + k]; }
  bool is_rounded(Index c, std::size_t k) const { return offsets_[at(c) + k] != 0; }

  double squared_gap(Index a, Index b) const {
    double squared = 0;
    for (std::size_t k = 0; k < dim_; ++k) squared += gap(a, b, k) * gap(a, b, k);
    return squared;
  }
  double ward(Index a, Index b) const {
    return 2 * weight(a) * weight(b) / (weight(a) + weight(b)) * squared_gap(a, b);
  }

  void join(Index a, Index b) {
    const double total = weight(a) + weight(b), share = weight(b) / total;
    for (std::size_t k = 0; k < dim_; ++k) offsets_[at(a) + k] += share * gap(a, b, k);
    offsets_[at(a) + dim_] = total, offsets_[at(b) + dim_] = 0;
  }

 private:
  std::size_t at(Index c) const { return c * (dim_ + 1); }
  double gap(Index a, Index b, std::size_t k) const {
    return (points_[at(b) + k] - points_[at(a) + k]) + (offsets_[at(b) + k] - offsets_[at(a) + k]);
  }

  const std::size_t dim_;
  Buffer<double> points_, offsets_;
};

}  // namespace denscan
