#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/hierarchy/condensed_tree.hpp"
#include "denscan/support/labels.hpp"

namespace denscan {

struct Selection {
  double min_cluster_size = 5;
  bool leaf = false;  // Every leaf of the condensed tree, in place of excess of mass.
  bool allow_single_cluster = false;
  double epsilon = 0;
  double max_cluster_size = infinity;
  double halo_trim_frac = 0;
  // A selected root holds every point, and must have the minimum size. Otherwise it keeps only its densest points.
  bool whole_root = false;
};

struct FlatClusters {
  // Per input row. Labels count from 0 in the order of each cluster's lowest row.
  Buffer<std::ptrdiff_t> labels;
  Buffer<double> probabilities;
  Buffer<Index> selected;  // Per label, its cluster in the condensed tree.
};

namespace detail {

// Marks each cluster that is at least as stable as the best choice among its descendants.
inline Buffer<std::uint8_t> excess_of_mass(std::span<const Cluster> clusters, const Selection& selection) {
  const Index count = static_cast<Index>(clusters.size());
  Buffer<Index> first_child(count, none), sibling(count);
  Buffer<double> best(count);
  Buffer<std::uint8_t> chosen(count);
  std::vector<double> parts;
  for (Index c = count - 1; c >= 0; --c) {
    double children_size = 0;
    parts.clear();
    for (Index child = first_child[c]; child != none; child = sibling[child]) {
      parts.push_back(best[child]);
      children_size += clusters[child].size;
    }
    if (parts.size() > 2) std::ranges::sort(parts);  // So that the sum's rounding does not follow the row order.
    const double below = std::accumulate(parts.begin(), parts.end(), 0.0);
    // As in scikit-learn, the cap on a root that keeps only its densest points counts those that reach its children.
    const double size = c == 0 && !selection.whole_root ? children_size : clusters[c].size;
    chosen[c] = clusters[c].stability >= below && size <= selection.max_cluster_size;
    best[c] = chosen[c] ? clusters[c].stability : below;
    if (c > 0) sibling[c] = std::exchange(first_child[clusters[c].parent], c);
  }
  chosen[0] &=
      selection.allow_single_cluster && (!selection.whole_root || clusters[0].size >= selection.min_cluster_size);
  return chosen;
}

inline Buffer<std::uint8_t> leaves(std::span<const Cluster> clusters) {
  Buffer<std::uint8_t> chosen(clusters.size(), true);
  for (const Cluster& cluster : clusters) chosen[std::max(cluster.parent, 0)] = false;
  return chosen;
}

// For each cluster, the highest chosen one at or above it.
inline Buffer<Index> chosen_above(std::span<const Cluster> clusters, const Buffer<std::uint8_t>& chosen) {
  Buffer<Index> owner(clusters.size());
  for (Index c = 0; c < std::ssize(clusters); ++c) {
    const Index above = c == 0 ? none : owner[clusters[c].parent];
    owner[c] = above == none && chosen[c] ? c : above;
  }
  return owner;
}

// A choice born below epsilon gives way to its nearest ancestor born above it (Malzer and Baum 2020).
inline void undo_close_splits(std::span<const Cluster> clusters, const Selection& selection, const Buffer<Index>& owner,
                              Buffer<std::uint8_t>& chosen) {
  Buffer<std::uint8_t> climbing(clusters.size(), false);
  for (Index c = static_cast<Index>(clusters.size()) - 1; c > 0; --c) {
    const Cluster& cluster = clusters[c];
    const bool rises = climbing[c] ? cluster.birth_distance <= selection.epsilon
                                   : owner[c] == c && cluster.birth_distance < selection.epsilon;
    if (rises && (cluster.parent > 0 || selection.allow_single_cluster)) {
      climbing[cluster.parent] = true;
    } else {
      chosen[c] |= climbing[c];
    }
  }
  chosen[0] |= climbing[0];
}

}  // namespace detail

// For each cluster, the selected one at or above it, or none.
inline Buffer<Index> select_clusters(std::span<const Cluster> clusters, const Selection& selection) {
  Buffer<std::uint8_t> chosen = selection.leaf ? detail::leaves(clusters) : detail::excess_of_mass(clusters, selection);
  if (selection.epsilon > 0)
    detail::undo_close_splits(clusters, selection, detail::chosen_above(clusters, chosen), chosen);
  return detail::chosen_above(clusters, chosen);
}

// Whether a point that falls out of `home` at `lambda` belongs to the selected cluster `owner` at or above that.
inline bool is_member(std::span<const Cluster> clusters, const Selection& selection, Index owner, Index home,
                      double lambda) {
  const Cluster& cluster = clusters[owner];
  if (owner == 0 && !selection.whole_root) {
    if (lambda < (selection.epsilon > 0 ? lambda_of(selection.epsilon) : cluster.death)) return false;
  }
  // The halo is what the selected cluster itself sheds early in its life.
  return home != owner || !(lambda - cluster.birth < selection.halo_trim_frac * (cluster.finite_death - cluster.birth));
}

inline double membership_strength(const Cluster& cluster, double lambda) {
  return lambda < cluster.finite_death ? lambda / cluster.finite_death : 1;
}

inline FlatClusters flatten(const CondensedTree& tree, const Selection& selection, const Executor& executor) {
  const Buffer<Index> owner = select_clusters(tree.clusters, selection);
  const std::size_t n = tree.home.size();
  FlatClusters flat{Buffer<std::ptrdiff_t>(n), Buffer<double>(n), {}};
  executor.for_each(n, [&](Index row) {
    const Index home = tree.home[row], cluster = home == none ? none : owner[home];
    const bool member = cluster != none && is_member(tree.clusters, selection, cluster, home, tree.lambda[row]);
    flat.labels[row] = member ? cluster : none;
    flat.probabilities[row] = member ? membership_strength(tree.clusters[cluster], tree.lambda[row]) : 0;
  });
  flat.selected = number_by_first_row(flat.labels, owner.size(), executor);
  return flat;
}

}  // namespace denscan
