#pragma once

// Nearest clusters in few dimensions, from a tree of their centroids.
//
// Ward's value is a function of the centroids. The complete and average values are at least that of the centroids,
// because distance is convex; the members are measured only where that bound cannot rule a cluster out.

#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/linkage/centroid_tree.hpp"
#include "denscan/linkage/centroids.hpp"
#include "denscan/linkage/cluster_pair.hpp"
#include "denscan/linkage/reciprocal.hpp"
#include "denscan/space/space.hpp"

namespace denscan {

class CentroidSearch final : public ClusterSearch {
 public:
  // Cluster i starts as row rows[i], with weights[i]. Near rows should be near in `rows`.
  CentroidSearch(const Space& space, std::span<const Index> rows, std::span<const double> weights,
                 const Criterion& criterion, const Executor& executor)
      : criterion_(criterion),
        kernels_(LinkageKernels::of(criterion)),
        n_(rows.size()),
        dim_(space.dim()),
        centroids_(space, rows, weights, executor),
        names_(n_),
        members_(is_ward() ? 0 : n_),
        spreads_(is_ward() ? 0 : n_, 0.0),
        tree_(n_, dim_, executor) {
    executor.for_each(n_, [&](Index c) { place(names_[c] = c); });
    tree_.refit(names_, executor);
  }

  std::size_t batch() const override { return n_; }

  void find_nearest(std::span<Edge> queries, const Executor& executor) override {
    // The work per query grows with the clusters, except for ward.
    const std::size_t chunk = is_ward() ? 128 : 1 + 64 * (n_ - merged_) / n_;
    executor.for_chunks(queries.size(), chunk, [&](std::size_t begin, std::size_t end) {
      ClusterPair pair(point(0), dim_, criterion_, kernels_, executor);
      Buffer<double> scratch;
      for (Edge& query : queries.subspan(begin, end - begin)) {
        if (!is_ward()) pair.set_first(members(query.a));
        tree_.search(query.a, kernels_, criterion_.metric().p, scratch, [&](Index other) {
          const double found = value(query.a, other, query.weight, pair);
          if (found < query.weight) query.b = other, query.weight = found;
          return criterion_.reduce(query.weight * (1 + bound_margin));
        });
      }
    });
  }

  void merge(std::span<const Edge> pairs, const Executor& executor) override {
    std::vector<Index> changed(2 * pairs.size());
    const auto merge_pair = [&](Index i) { join(changed[2 * i] = pairs[i].a, changed[2 * i + 1] = pairs[i].b); };
    executor.for_each(pairs.size(), merge_pair, 512);
    tree_.refit(std::move(changed), executor);
    merged_ += pairs.size();
  }

  // The clusters that are left, for a matrix to take over average linkage.
  struct Remainder {
    std::vector<Index> names;
    std::vector<double> weights, values;
  };

  Remainder remainder(const Executor& executor) {
    Remainder left;
    for (const Index c : names_) {
      if (weight(c) > 0) left.names.push_back(c), left.weights.push_back(weight(c));
    }
    const std::size_t m = left.names.size();
    left.values.resize(m * m);
    const auto measure_row = [&](Index i) {
      ClusterPair pair(point(0), dim_, criterion_, kernels_, executor);
      pair.set_first(members(left.names[i]));
      for (std::size_t j = i + 1; j < m; ++j) {
        executor.poll();
        left.values[i * m + j] = left.values[j * m + i] = value(left.names[i], left.names[j], infinity, pair);
      }
    };
    executor.for_each(m, measure_row, 1);
    return left;
  }

 private:
  bool is_ward() const { return criterion_.linkage() == Linkage::ward; }
  const double* point(Index c) const { return centroids_.point(c); }
  double weight(Index c) const { return centroids_.weight(c); }

  std::span<const Index> members(Index c) const {
    return members_[c].empty() ? std::span<const Index>(&names_[c], 1) : members_[c];
  }

  double value(Index a, Index b, double enough, ClusterPair& pair) {
    if (criterion_.linkage() == Linkage::complete) return pair.farthest(members(b), enough);
    if (criterion_.linkage() == Linkage::average) return pair.total(members(b)) / (weight(a) * weight(b));
    return centroids_.ward(a, b);
  }

  void place(Index c) {
    for (std::size_t k = 0; k < dim_; ++k) {
      const double centre = centroids_.centre(c, k);
      const double error = centroids_.is_rounded(c, k) ? std::abs(centre) * std::numeric_limits<double>::epsilon() : 0;
      tree_.set(c, k, centre - error, centre + error);
    }
    tree_.set_statistic(c, is_ward() ? weight(c) : spreads_[c]);
  }

  // Brings the lowest and the highest member on each axis among the first 2 dim, given that both parts had them there.
  void lead_with_extremes(std::span<Index> members, std::size_t seam) {
    const std::size_t lead = 2 * dim_;
    if (members.size() <= lead) return;
    for (std::size_t at = 0; at < lead; ++at) {
      const auto reach = [&](std::size_t i) { return point(members[i])[at / 2] * (at % 2 ? 1 : -1); };
      std::size_t best = at;
      for (std::size_t i = at; i < std::min(seam + lead, members.size());
           i = i + 1 == lead ? std::max(lead, seam) : i + 1) {
        best = reach(i) > reach(best) ? i : best;
      }
      std::swap(members[at], members[best]);
    }
  }

  void join(Index a, Index b) {
    if (!is_ward()) {
      const double total = weight(a) + weight(b), own_share = weight(a) / total, share = weight(b) / total;
      spreads_[a] = own_share * spreads_[a] + share * spreads_[b] + own_share * share * centroids_.squared_gap(a, b);
      if (members_[a].empty()) members_[a].reserve(6), members_[a].push_back(a);
      const std::size_t seam = members_[a].size();
      members_[a].insert(members_[a].end(), members(b).begin(), members(b).end());
      members_[b] = std::vector<Index>();
      if (criterion_.linkage() == Linkage::complete) lead_with_extremes(members_[a], seam);
    }
    centroids_.join(a, b);
    place(a);
    tree_.remove(b);
  }

  const Criterion criterion_;
  const LinkageKernels kernels_;
  const std::size_t n_, dim_;
  Centroids centroids_;
  std::vector<Index> names_;
  std::vector<std::vector<Index>> members_;  // Empty for a single point.
  Buffer<double> spreads_;                   // Mean squared radii.
  CentroidTree tree_;
  std::size_t merged_ = 0;
};

}  // namespace denscan
