#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/hierarchy/merge_tree.hpp"
#include "denscan/neighbors/arcs.hpp"
#include "denscan/support/weighted_select.hpp"

namespace denscan {

// Levels are given as λ = 1 / distance, which is infinite for duplicates only.
inline double lambda_of(double distance) {
  return distance == 0 ? infinity : std::min(1 / distance, std::numeric_limits<double>::max());
}

struct Cluster {
  Index parent;         // The root, cluster 0, has none. Parents come before their children.
  double size;          // The weight of its points at birth.
  double birth, death;  // It splits or ends at `death`.
  double finite_death;  // Where that is infinite, the largest finite λ at which it sheds a point, or else its birth.
  double stability;
  double birth_distance;
};

// The hierarchy of HDBSCAN* (Campello et al. 2013), in which a part below the minimum size is shed point by point.
struct CondensedTree {
  Buffer<Cluster> clusters;
  // Per input row: the cluster that it falls out of (none for a row that took no part), and the level.
  Buffer<Index> home;
  Buffer<double> lambda;
};

// A mutual-reachability spanning tree in a source's order, with distances in the caller's units.
struct SpanningTreeView {
  std::span<const Index> rows;
  std::span<const double> core;
  std::span<const Edge> edges;
  Weights weights;
};

namespace detail {

class Condenser {
 public:
  Condenser(const SpanningTreeView& tree, const MergeTree& merges, double min_cluster_size, const Executor& executor)
      : tree_(tree), min_size_(min_cluster_size), executor_(executor), merges_(merges) {}

  CondensedTree run(std::size_t input_rows) {
    weigh_nodes();
    find_clusters();
    end_leaves();
    result_.home.resize(input_rows), result_.lambda.resize(input_rows);
    if (input_rows > tree_.rows.size()) std::ranges::fill(result_.home, none), std::ranges::fill(result_.lambda, 0);
    shed_points();
    return std::move(result_);
  }

 private:
  // Stabilities are summed in fixed point, so neither row order nor weights in place of copies change a bit of them.
  __extension__ using Sum = unsigned __int128;

  struct Node {
    double own, size;  // The weight of its members, and with those of its descendants.
    double floor;      // A member that appears below this distance leaves its cluster here.
    Index large_parts, cluster;
  };

  Index root() const { return merges_.size() - 1; }
  bool is_empty(Index node) const {
    return node != root() && merges_.height[node] == merges_.height[merges_.parent[node]];
  }
  bool is_large(Index node) const { return node == root() || (nodes_[node].size >= min_size_ && !is_empty(node)); }

  void weigh_nodes() {
    nodes_.resize(merges_.size());
    executor_.for_each(nodes_.size(), [&](Index node) {
      const auto members = merges_.members_of(node);
      double own = tree_.weights.empty() ? static_cast<double>(members.size()) : 0;
      if (!tree_.weights.empty()) {
        for (const Index point : members) own += tree_.weights[point];
      }
      nodes_[node] = {own, own, 0, 0, 0};
    });
    executor_.in_order(root(), [&](Index node) {
      Node& parent = nodes_[merges_.parent[node]];
      parent.size += nodes_[node].size;
      parent.large_parts += is_empty(node) ? nodes_[node].large_parts : is_large(node);
    });
  }

  // With one large part a cluster goes on in it. With more, it ends and each is born. With none, it is a leaf.
  void find_clusters() {
    const auto open = [&](Index parent, double size, double distance) {
      result_.clusters.push_back({parent, size, lambda_of(distance), 0, 0, 0, distance});
      last_node_.push_back(none);
      return static_cast<Index>(last_node_.size()) - 1;
    };
    last_node_[open(none, nodes_[root()].size, infinity)] = root();
    nodes_[root()].floor = merges_.height[root()];
    executor_.in_order(root(), [&](Index i) {
      const Index at = root() - 1 - i;
      Node& node = nodes_[at];
      const Node& parent = nodes_[merges_.parent[at]];
      node.cluster = parent.cluster, node.floor = parent.floor;
      if (is_empty(at)) node.large_parts = parent.large_parts;
      if (!is_large(at)) return;
      if (parent.large_parts > 1) node.cluster = open(parent.cluster, node.size, parent.floor);
      node.floor = merges_.height[at];
      last_node_[node.cluster] = at;
    });
  }

  // A leaf cluster ends where its last node, growing from below, first reaches the minimum size.
  void end_leaves() {
    end_.resize(last_node_.size());
    executor_.for_chunks(end_.size(), 256, [&](std::size_t begin, std::size_t end) {
      std::vector<WeightedValue> levels;
      for (std::size_t cluster = begin; cluster < end; ++cluster) {
        const Node& node = nodes_[last_node_[cluster]];
        const auto members = merges_.members_of(last_node_[cluster]);
        const double missing = std::min(min_size_, node.size) - (node.size - node.own);
        end_[cluster] = node.floor;
        if (missing > 0) {
          levels.clear();
          for (const Index point : members) levels.push_back({tree_.core[point], weight_of(tree_.weights, point)});
          end_[cluster] = weighted_select(levels, missing);
        }
        result_.clusters[cluster].death = lambda_of(end_[cluster]);
      }
    });
  }

  // The power of two that brings `largest` just below 2^bits.
  static int fixed_point_shift(double largest, int bits) {
    return largest > 0 && largest < infinity ? std::min(bits - 1 - std::ilogb(largest), 1023) : 0;
  }

  void shed_points() {
    Buffer<Cluster>& clusters = result_.clusters;
    const int weight_shift = fixed_point_shift(clusters[0].size, 54);
    const double weight_scale = std::ldexp(1.0, weight_shift);
    Buffer<double> scale(clusters.size());
    executor_.for_each(clusters.size(), [&](Index c) {
      const bool finite = clusters[c].death < infinity;
      scale[c] = finite ? std::ldexp(1.0, fixed_point_shift(clusters[c].death - clusters[c].birth, 62)) : 0;
    });
    const auto term = [&](Index cluster, double lambda, double weight) {
      const auto lifetime =
          static_cast<std::uint64_t>(static_cast<std::int64_t>((lambda - clusters[cluster].birth) * scale[cluster]));
      return Sum{lifetime} * static_cast<std::uint64_t>(static_cast<std::int64_t>(weight * weight_scale));
    };

    Buffer<Sum> node_sum(nodes_.size());
    Buffer<double> node_last(nodes_.size());
    const std::size_t chunk = 1 + nodes_.size() * 8192 / tree_.rows.size();
    executor_.for_each(
        nodes_.size(),
        [&](Index node) {
          const Index cluster = nodes_[node].cluster;
          const double floor = std::max(nodes_[node].floor, end_[cluster]);
          Sum sum = 0;
          double last = 0;
          for (const Index point : merges_.members_of(node)) {
            const double lambda = lambda_of(std::max(tree_.core[point], floor));
            result_.home[tree_.rows[point]] = cluster, result_.lambda[tree_.rows[point]] = lambda;
            if (lambda == infinity) continue;
            sum += term(cluster, lambda, weight_of(tree_.weights, point));
            last = std::max(last, lambda);
          }
          node_sum[node] = sum, node_last[node] = last;
        },
        chunk);

    Buffer<Sum> sum(clusters.size(), 0);
    executor_.in_order(nodes_.size(), [&](Index node) {
      const Index c = nodes_[node].cluster;
      sum[c] += node_sum[node];
      clusters[c].finite_death = std::max(clusters[c].finite_death, node_last[node]);
    });
    executor_.in_order(clusters.size(), [&](Index i) {
      const Index c = static_cast<Index>(clusters.size()) - 1 - i;
      Cluster& cluster = clusters[c];
      if (c > 0) sum[cluster.parent] += term(cluster.parent, cluster.birth, cluster.size);
      const bool finite = cluster.death < infinity;
      cluster.finite_death = finite ? cluster.death : std::max(cluster.finite_death, cluster.birth);
      cluster.stability = finite ? static_cast<double>(sum[c]) / weight_scale / scale[c] : infinity;
    });
  }

  const SpanningTreeView tree_;
  const double min_size_;
  const Executor& executor_;
  const MergeTree& merges_;
  Buffer<Node> nodes_;
  Buffer<Index> last_node_;  // Per cluster, as is end_: the distance at which it splits or ends.
  Buffer<double> end_;
  CondensedTree result_;
};

}  // namespace detail

// `input_rows` is one more than the highest row. A point of weight w acts as w copies of it.
inline CondensedTree condense(const SpanningTreeView& tree, const MergeTree& merges, std::size_t input_rows,
                              double min_cluster_size, const Executor& executor) {
  executor.stage("hierarchy");
  return detail::Condenser(tree, merges, min_cluster_size, executor).run(input_rows);
}

}  // namespace denscan
