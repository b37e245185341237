#pragma once

#include <atomic>
#include <numeric>
#include <span>
#include <stdexcept>

#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"
#include "denscan/support/sort.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan {

// How the components of a spanning tree grow and merge as a threshold rises. A point appears at its core distance, and
// no edge is lighter than that.
//
// Most points appear attached to a denser one, which only makes a component larger. They form basins around the density
// peaks, and just the few edges between basins are sorted and merged. A node is a component from its own height up to
// its parent's; its members are the points that appear meanwhile. A node as high as its parent is therefore empty and
// stands for nothing: equal edges act together, whichever of the equally light spanning trees this is.
struct MergeTree {
  // Children come before their parents. The root is last, and is its own parent.
  Buffer<Index> parent;
  Buffer<double> height;
  Buffer<Index> first_member, members;

  MergeTree(std::span<const Edge> edges, std::span<const double> core, const Executor& executor) {
    Buffer<Index> node(core.size());
    Buffer<Edge> saddles = attach(edges, core, node, executor);
    number_basins(core, node, executor);
    merge_basins(saddles, node, executor);
    locate(core, node, executor);
    group(node, executor);
  }

  Index size() const { return static_cast<Index>(parent.size()); }
  std::span<const Index> members_of(Index node) const {
    return std::span(members).subspan(first_member[node], first_member[node + 1] - first_member[node]);
  }

 private:
  // Points each to the one that it appears attached to, and returns the other edges.
  static Buffer<Edge> attach(std::span<const Edge> edges, std::span<const double> core, Buffer<Index>& denser,
                             const Executor& executor) {
    executor.for_each(core.size(), [&](Index point) { denser[point] = point; }, 1 << 17);
    Buffer<Edge> saddles;
    saddles.reserve(edges.size());
    executor.in_order(edges.size(), [&](Index e) {
      const auto [a, b, weight] = edges[e];
      const bool a_later = (core[a] > core[b]) | ((core[a] == core[b]) & (a > b));
      const Index later = b + (a - b) * a_later;
      if (weight == core[later] && denser[later] == later) {
        denser[later] = a + b - later;
      } else {
        saddles.push_back(edges[e]);
      }
    });
    return saddles;
  }

  // Turns the pointers into basin numbers. The basins are the first nodes.
  void number_basins(std::span<const double> core, Buffer<Index>& node, const Executor& executor) {
    const auto is_peak = [&](Index point, Index& peak) { return node[point] == (peak = point); };
    const Buffer<Index> peaks = collect<Index>(core.size(), is_peak, executor);
    height.resize(2 * peaks.size() - 1);
    executor.for_each(peaks.size(),
                      [&](Index basin) { height[basin] = core[peaks[basin]], node[peaks[basin]] = ~basin; });
    // A complement marks a finished point. Threads that race on a path write the same values.
    const auto slot = [&](Index point) { return std::atomic_ref(node[point]); };
    executor.for_each(core.size(), [&](Index point) {
      Index basin = point;
      while (basin >= 0) basin = slot(basin).load(std::memory_order_relaxed);
      for (Index next; (next = slot(point).load(std::memory_order_relaxed)) >= 0; point = next) {
        slot(point).store(basin, std::memory_order_relaxed);
      }
    });
  }

  void merge_basins(Buffer<Edge>& saddles, const Buffer<Index>& node, const Executor& executor) {
    const Index basins = static_cast<Index>(saddles.size()) + 1;
    if (height.size() != 2 * saddles.size() + 1) throw std::invalid_argument("the edges are not a spanning tree");
    executor.for_each(saddles.size(),
                      [&](Index e) { saddles[e].a = ~node[saddles[e].a], saddles[e].b = ~node[saddles[e].b]; });
    sort_by_weight(saddles, executor);
    parent.resize(height.size());
    parent.back() = size() - 1;
    UnionFind sets(basins);
    Buffer<Index> top(basins);
    std::iota(top.begin(), top.end(), 0);
    executor.in_order(saddles.size(), [&](Index e) {
      const Index a = sets.find(saddles[e].a), b = sets.find(saddles[e].b), merged = basins + e;
      if (!sets.unite(a, b)) throw std::invalid_argument("the edges are not a spanning tree");
      parent[top[a]] = parent[top[b]] = merged;
      top[std::min(a, b)] = merged;
      height[merged] = saddles[e].weight;
    });
  }

  // Moves each point from its basin up to the last node that is no higher than the point. Skew-binary jump pointers
  // (Myers 1983) make that logarithmic in any tree.
  void locate(std::span<const double> core, Buffer<Index>& node, const Executor& executor) const {
    struct Step {
      double parent_height, jump_height;
      Index parent, jump, jump_length;
    };
    constexpr double never = std::numeric_limits<double>::quiet_NaN();
    const Index root = size() - 1;
    Buffer<Step> steps(size());
    steps[root] = {never, never, root, root, 0};
    executor.in_order(root, [&](Index i) {
      const Index at = root - 1 - i, up = parent[at];
      const Step &above = steps[up], &beyond = steps[above.jump];
      const bool doubles = above.jump_length == beyond.jump_length && up != root;
      const Index jump = doubles ? beyond.jump : up;
      steps[at] = {height[up], height[jump], up, jump, doubles ? 2 * above.jump_length + 1 : 1};
    });
    executor.for_each(
        core.size(),
        [&](Index point) {
          Index at = ~node[point];
          while (steps[at].parent_height <= core[point]) {
            at = steps[at].jump_height <= core[point] ? steps[at].jump : steps[at].parent;
          }
          node[point] = at;
        },
        8192);
  }

  void group(const Buffer<Index>& node, const Executor& executor) {
    first_member.assign(size() + 2, 0);
    executor.in_order(node.size(), [&](Index point) { ++first_member[node[point] + 2]; });
    std::partial_sum(first_member.begin(), first_member.end(), first_member.begin());
    members.resize(node.size());
    executor.in_order(node.size(), [&](Index point) { members[first_member[node[point] + 1]++] = point; });
  }
};

}  // namespace denscan
