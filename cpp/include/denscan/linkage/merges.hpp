#pragma once

// The merges of ward, complete and average linkage, as edges between rows: a row of each cluster, and the height.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

#include "denscan/linkage/centroid_search.hpp"
#include "denscan/linkage/row_search.hpp"
#include "denscan/linkage/ward_scan.hpp"
#include "denscan/neighbors/distance_blocks.hpp"
#include "denscan/neighbors/kd_tree.hpp"
#include "denscan/sources/source.hpp"
#include "denscan/space/duplicates.hpp"

namespace denscan {

struct MergeOptions {
  enum class Search { automatic, centroids, scan, rows };

  double limit = infinity;  // Merges above this height are left out.
  Search search = Search::automatic;
  std::size_t row_budget = std::size_t{1} << 28;  // Bytes.
};

namespace detail {

// Weights times a power of two that brings their sum below 1.
struct ScaledWeights {
  ScaledWeights(Weights weights, Index n) : values(n) {
    const double total = weights.empty() ? n : std::reduce(weights.begin(), weights.end());
    // Products of two weights must not underflow.
    if (!(total > 1e-100 && total < 1e100) ||
        std::ranges::any_of(weights, [&](double w) { return w < total * 1e-100; })) {
      throw std::invalid_argument("weights must be positive, and within a factor of 1e100 of each other and of 1");
    }
    scale = std::ldexp(1.0, -1 - std::ilogb(total));
    for (Index i = 0; i < n; ++i) values[i] = weight_of(weights, i) * scale;
  }

  Buffer<double> values;
  double scale;
};

inline Buffer<Edge> merge_rows(MeasureRows measure, Weights weights, const Criterion& criterion,
                               const MergeOptions& options, const Executor& executor) {
  RowSearch search(std::move(measure), weights, criterion, options.row_budget);
  return ReciprocalMerger(static_cast<Index>(weights.size()), criterion, options.limit).run(search, 1, executor);
}

inline Buffer<Edge> merge_space_rows(const Space& space, std::span<const Index> rows, Weights weights,
                                     const Criterion& criterion, const MergeOptions& options,
                                     const Executor& executor) {
  const std::size_t dim = space.dim(), width = 32 * (1 + 256 / dim);
  std::vector<PackedPoints> panels((rows.size() + width - 1) / width, PackedPoints(space));
  executor.for_chunks(rows.size(), width, [&](std::size_t begin, std::size_t end) {
    panels[begin / width].pack(rows.subspan(begin, end - begin));
  });
  const auto measure = [&](std::span<const Index> from, double* out, std::size_t stride, const Executor&) {
    Buffer<double> coordinates(from.size() * dim);
    std::vector<const double*> starts(from.size());
    for (std::size_t i = 0; i < from.size(); ++i) {
      space.coordinates(rows[from[i]], &coordinates[i * dim]);
      starts[i] = &coordinates[i * dim];
    }
    executor.for_each(panels.size(), [&](Index j) { panels[j].distances(starts, out + j * width, stride); }, 1);
  };
  return merge_rows(measure, weights, criterion, options, executor);
}

inline Buffer<Edge> merge_centroids(const Space& space, std::span<const Index> rows, Weights weights,
                                    const Criterion& criterion, const MergeOptions& options, const Executor& executor) {
  // The last merges of average linkage would measure the same large clusters again and again, so a matrix takes over:
  // it measures each pair of points once. Below a limit most pairs need no measuring at all, so there it comes later.
  const double n = static_cast<double>(rows.size()), most = options.limit < infinity ? 64 : 1024;
  const bool average = criterion.linkage() == Linkage::average;
  const auto remaining = static_cast<std::size_t>(average ? std::clamp(std::cbrt(n * n) / 2, 1.0, most) : 1);
  CentroidSearch search(space, rows, weights, criterion, executor);
  ReciprocalMerger merger(static_cast<Index>(rows.size()), criterion, options.limit);
  Buffer<Edge> merges = merger.run(search, remaining, executor);
  if (const std::size_t m = rows.size() - merges.size(); m == 1 || m > remaining) return merges;

  const CentroidSearch::Remainder left = search.remainder(executor);
  const std::size_t m = left.names.size();
  const auto measure = [&](std::span<const Index> from, double* out, std::size_t stride, const Executor&) {
    for (std::size_t i = 0; i < from.size(); ++i) std::copy_n(&left.values[from[i] * m], m, out + i * stride);
  };
  for (const Edge& edge : merge_rows(measure, left.weights, criterion.of_terms(), options, executor)) {
    merges.push_back({left.names[edge.a], left.names[edge.b], edge.weight});
  }
  return merges;
}

// Turns values into heights. Rounding must not put a merge below those that made its parts.
inline void set_heights(std::span<Edge> merges, std::size_t n, const Criterion& criterion, const Executor& executor) {
  Buffer<double> height(n, 0.0);
  executor.in_order(merges.size(), [&](Index i) {
    auto& [a, b, value] = merges[i];
    value = height[a] = std::max({criterion.height(value), height[a], height[b]});
  });
}

inline MergeOptions::Search choose_search(const Space& space, Linkage linkage, std::size_t n,
                                          MergeOptions::Search asked) {
  using enum MergeOptions::Search;
  // Below p = 1 distance is not convex, and centroids bound nothing.
  if (space.metric().kind == MetricKind::minkowski && space.metric().p < 1) return rows;
  if (asked != automatic) return asked == scan && linkage != Linkage::ward ? rows : asked;
  // The others cost n per search, and the tree about 1.5^dim on data that fills all its dimensions. Ward's scan is the
  // quickest rival, and the tree's bounds are loosest for complete linkage.
  const double slack = linkage == Linkage::ward ? -3.5 : linkage == Linkage::complete ? -1 : 0;
  if (static_cast<double>(space.dim()) <= std::max(3.0, 1.7 * (std::log2(n) - 7) + slack)) return centroids;
  // The scan holds three copies of the points, and measures anew at each search.
  return linkage == Linkage::ward && space.dim() <= 256 ? scan : rows;
}

inline Buffer<Edge> merge_by_scan(const Space& space, std::span<const Index> rows, Weights weights,
                                  const Criterion& criterion, const MergeOptions& options, const Executor& executor) {
  WardScan search(space, rows, weights, criterion, executor);
  return ReciprocalMerger(static_cast<Index>(rows.size()), criterion, options.limit).run(search, 1, executor);
}

// Puts `rows` in the order of a kd-tree's leaves, whose blocks of eight are those of a CentroidTree.
inline void order_in_space(const Space& space, Buffer<Index>& rows, const Executor& executor) {
  const std::size_t dim = space.dim();
  Buffer<double> coordinates(rows.size() * dim);
  executor.for_each(rows.size(), [&](Index i) { space.coordinates(rows[i], &coordinates[i * dim]); });
  const KdTree tree(Space({coordinates.data(), rows.size(), dim}, {}, executor), executor);
  rows = in_source_order<Index>(rows, tree.rows(), executor);
}

}  // namespace detail

// Both give each merge after those that made its parts, and no lower than them. Weights must be positive.
inline Buffer<Edge> reducible_merges(MeasureRows measure, Index n, const Metric& metric, Linkage linkage,
                                     Weights weights, const MergeOptions& options, const Executor& executor) {
  executor.stage("merging");
  const detail::ScaledWeights scaled(weights, n);
  const Criterion criterion(linkage, metric, scaled.scale);
  Buffer<Edge> merges = detail::merge_rows(std::move(measure), scaled.values, criterion, options, executor);
  detail::set_heights(merges, n, criterion, executor);
  return merges;
}

inline Buffer<Edge> reducible_merges(const Space& space, Linkage linkage, Weights weights, const MergeOptions& options,
                                     const Executor& executor) {
  const Index n = space.size();
  detail::ScaledWeights scaled(weights, n);
  const Criterion criterion(linkage, space.metric(), scaled.scale);

  // Copies of a row merge first, and go on as its weight.
  const Buffer<Index> first = first_copies(space.points(), executor);
  Buffer<Edge> merges;
  Buffer<Index> rows;
  merges.reserve(n), rows.reserve(n);
  executor.in_order(n, [&](Index row) {
    if (first[row] == row) return rows.push_back(row);
    merges.push_back({first[row], row, 0});
    scaled.values[first[row]] += scaled.values[row];
  });

  using Search = MergeOptions::Search;
  const Search search = detail::choose_search(space, linkage, rows.size(), options.search);
  if (search == Search::centroids) detail::order_in_space(space, rows, executor);
  executor.stage("merging");
  const Buffer<double> distinct_weights = in_source_order<double>(scaled.values, rows, executor);
  const auto merge = search == Search::centroids ? detail::merge_centroids
                     : search == Search::scan    ? detail::merge_by_scan
                                                 : detail::merge_space_rows;
  Buffer<Edge> rest = merge(space, rows, distinct_weights, criterion, options, executor);
  detail::set_heights(rest, rows.size(), criterion, executor);
  const std::size_t copies = merges.size();
  merges.resize(copies + rest.size());
  executor.for_each(rest.size(),
                    [&](Index i) { merges[copies + i] = {rows[rest[i].a], rows[rest[i].b], rest[i].weight}; });
  return merges;
}

}  // namespace denscan
