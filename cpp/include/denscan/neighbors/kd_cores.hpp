#pragma once

#include <bit>

#include "denscan/neighbors/kd_tree.hpp"

namespace denscan {

// DBSCAN's core points and their connections on a kd-tree, storing no neighbourhood.
//
// Cores are joined level by level from the leaves up, each leaf against earlier siblings only. After each level, the
// nodes whose cores all share a set are marked, and from then on cost one look-up, however large the radius.
class KdCores {
 public:
  static CoreGraph run(const KdTree& tree, double radius, double min_samples, Weights weights,
                       const Executor& executor) {
    KdCores state(tree, KdTree::bound_of(radius), executor);
    state.count(min_samples, weights);
    state.join();
    return std::move(state.graph_);
  }

 private:
  static constexpr int local_levels = 3;  // These are done in one go for each 4,096 points.

  KdCores(const KdTree& tree, double bound, const Executor& executor)
      : tree_(tree),
        executor_(executor),
        graph_{Buffer<std::uint8_t>(tree.padded_size()), ConcurrentUnionFind(tree.size())},
        leaf_bits_(tree.leaves()),
        node_set_(tree.nodes(), kd::several_sets),
        cores_{bound,
               leaf_bits_.data(),
               node_set_.data(),
               &graph_.sets,
               [](void* sets, Index a) { return static_cast<ConcurrentUnionFind*>(sets)->find(a); },
               [](void* sets, Index a, Index b) { static_cast<ConcurrentUnionFind*>(sets)->unite(a, b); }} {
    const kd::Layout& layout = tree.layout();
    for (int level = 0; level < layout.levels; ++level) {
      std::fill(node_set_.begin() + layout.first_node[level] + tree.nodes_on(level),
                node_set_.begin() + layout.first_node[level + 1], kd::no_cores);
    }
  }

  void count(double min_samples, Weights weights) {
    double enough = min_samples;  // Once no negative weight could undo it.
    for (const double weight : weights) enough -= std::min(weight, 0.0);
    const Buffer<double> leaf_weights = tree_.padded(weights, 0, executor_);
    tree_.for_leaves(executor_, [&](Index begin, Index end) {
      tree_.kernels().find_cores(tree_.layout(), begin, end, cores_.bound, min_samples, enough,
                                 weights.empty() ? nullptr : leaf_weights.data(), leaf_bits_.data());
      for (Index point = 8 * begin; point < 8 * end; ++point)
        graph_.is_core[point] = leaf_bits_[point / 8] >> point % 8 & 1;
    });
    graph_.is_core.resize(tree_.size());
  }

  void join_level(Index begin, Index end, int level) {
    tree_.kernels().join_cores(tree_.layout(), begin, end, level, cores_);
  }

  void join() {
    const int levels = tree_.layout().levels;
    constexpr Index chunk = 1 << 3 * local_levels;
    executor_.for_chunks(tree_.leaves(), chunk, [&](Index begin, Index end) {
      for (int level = -1; level < std::min(levels, local_levels); ++level) {
        tree_.in_steps(begin, end, executor_, [&](Index first, Index last) { join_level(first, last, level); });
        mark(begin, end, level + 2);
      }
    });
    for (int level = local_levels; level < levels; ++level) {
      tree_.for_leaves(executor_, [&](Index begin, Index end) { join_level(begin, end, level); });
      if (level + 1 == levels) break;
      executor_.for_chunks(tree_.leaves(), chunk, [&](Index begin, Index end) { mark(begin, end, local_levels + 1); });
      mark_nodes(0, tree_.leaves(), local_levels + 1, level + 2);
    }
  }

  // Folds one more entry of node_set_ into a summary of the same kind.
  Index combine(Index summary, Index set) {
    if (summary == kd::several_sets || set == kd::no_cores) return summary;
    if (set == kd::several_sets) return set;
    const Index root = graph_.sets.find(set);
    return summary == kd::no_cores || summary == root ? root : kd::several_sets;
  }

  // Marks the leaves [begin, end) and their ancestors below level `high`.
  void mark(Index begin, Index end, int high) {
    for (Index leaf = begin; leaf < end; ++leaf) {
      if (node_set_[leaf] != kd::several_sets) continue;
      Index summary = kd::no_cores;
      for (unsigned bits = leaf_bits_[leaf]; bits; bits &= bits - 1) {
        summary = combine(summary, 8 * leaf + std::countr_zero(bits));
      }
      node_set_[leaf] = summary;
    }
    mark_nodes(begin, end, 1, high);
  }

  void mark_nodes(Index begin, Index end, int low, int high) {
    tree_.for_ancestors(begin, end, low, high, [&](Index node, Index first_child) {
      if (node_set_[node] != kd::several_sets) return;
      Index summary = kd::no_cores;
      for (int j = 0; j < 8; ++j) summary = combine(summary, node_set_[first_child + j]);
      node_set_[node] = summary;
    });
  }

  const KdTree& tree_;
  const Executor& executor_;
  CoreGraph graph_;
  Buffer<std::uint8_t> leaf_bits_;
  Buffer<Index> node_set_;
  const kd::Cores cores_;
};

}  // namespace denscan
