#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/neighbors/kd_tree.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan {

// Borůvka's algorithm on a kd-tree, under mutual reachability.
//
// Each component takes one lightest outgoing edge. A cycle among such picks has equal weights throughout, so dropping
// any of its edges is right, and pruning can be strict. The points are cut into fixed chunks, each with its own bounds,
// and the chunks' results are combined in order: no locks, and the same tree on any number of threads.
class Boruvka {
 public:
  static Buffer<Edge> run(const KdTree& tree, std::span<const double> core, const TieRequest* ties,
                          const Executor& executor) {
    if (tree.size() < 2) return {};
    Boruvka state(tree, core, executor);
    state.first_round(ties);
    while (state.best_.size() > 1) state.next_round(ties);
    state.edges_[state.free_places_.back()] = state.edges_[tree.size() - 1];
    state.edges_.resize(tree.size() - 1);
    return std::move(state.edges_);
  }

 private:
  static constexpr Edge no_edge{none, none, infinity};

  // A slot is the part of a component that lies in one chunk.
  struct Chunk {
    Index begin, end;  // Leaves.
    std::vector<Index> component, size;
    std::vector<Edge> best;
  };

  Boruvka(const KdTree& tree, std::span<const double> core, const Executor& executor)
      : tree_(tree),
        executor_(executor),
        chunk_levels_(tree.leaves() >= 8192 ? 4 : 3),
        core_(tree.padded(core, infinity, executor)),
        node_core_(tree.nodes(), infinity),
        component_(tree.padded_size()),
        node_component_(tree.nodes(), kd::mixed),
        lower_bound_(tree.padded_size()),
        slot_(tree.padded_size()),
        edges_(tree.padded_size()),
        forest_{core_.data(), node_core_.data(), component_.data(), node_component_.data(), lower_bound_.data()} {
    for (Index begin = 0; begin < tree.leaves(); begin += chunk_leaves()) {
      chunks_.push_back({begin, std::min(tree.leaves(), begin + chunk_leaves()), {}, {}, {}});
    }
    summarise(
        core_, node_core_, [](Chunk&) {}, [](const double* eight) { return std::ranges::min(std::span(eight, 8)); });
  }

  Index chunk_leaves() const { return 1 << 3 * (chunk_levels_ - 1); }
  Chunk& chunk_of(Index point) { return chunks_[point >> 3 * chunk_levels_]; }
  Index end_point(const Chunk& chunk) const { return std::min(tree_.size(), 8 * chunk.end); }

  template <class Work>
  void for_chunks(const Work& work) {
    if (chunks_.size() <= 2 && tree_.layout().dim <= 3) {
      std::ranges::for_each(chunks_, work);
    } else {
      executor_.for_each(chunks_.size(), [&](Index c) { work(chunks_[c]); }, 1);
    }
  }

  // Gives each node fold(its children's values), once prepare(chunk) has set those of the chunk's points.
  template <class Prepare, class Fold>
  void summarise(const Buffer<double>& points, Buffer<double>& nodes, const Prepare& prepare, const Fold& fold) {
    const auto fold_node = [&](Index node, Index first_child) { nodes[node] = fold(&nodes[first_child]); };
    for_chunks([&](Chunk& chunk) {
      prepare(chunk);
      for (Index leaf = chunk.begin; leaf < chunk.end; ++leaf) nodes[leaf] = fold(&points[8 * leaf]);
      tree_.for_ancestors(chunk.begin, chunk.end, 1, chunk_levels_, fold_node);
    });
    tree_.for_ancestors(0, tree_.leaves(), chunk_levels_, kd::max_levels, fold_node);
  }

  // Every point picks its lightest edge, which stays in the point's place in edges_. Picks inside a chunk make its
  // slots; each slot has one point whose pick is not among them, and that place is free for a later edge.
  void first_round(const TieRequest* ties) {
    for_chunks([&](Chunk& chunk) {
      tree_.in_steps(chunk.begin, chunk.end, executor_, [&](Index begin, Index end) {
        tree_.kernels().lightest_edges(tree_.layout(), begin, end, forest_, edges_.data());
        if (!ties) return;
        const auto radius = [&](Index point) {
          return lower_bound_[point] > core_[point] ? ties->widen(lower_bound_[point]) : -1;
        };
        tree_.visit_balls(begin, end, radius, nullptr, ties->visit);
      });
      make_slots(chunk);
    });
    for (Chunk& chunk : chunks_) {
      std::iota(chunk.component.begin(), chunk.component.end(), static_cast<Index>(best_.size()));
      for (const Edge& pick : chunk.best) best_.push_back(pick), free_places_.push_back(pick.a);
    }
    merge_components();
  }

  void make_slots(Chunk& chunk) {
    constexpr std::uint16_t unseen = 0xffff, on_path = 0xfffe;
    const Index first = 8 * chunk.begin, end = end_point(chunk);
    std::fill(&slot_[first], &slot_[first] + (end - first), unseen);
    std::vector<Index> path(end - first);
    for (Index start = first; start < end; ++start) {
      std::size_t length = 0;
      Index point = start;
      for (; point >= first && point < end && slot_[point] == unseen; point = edges_[point].b) {
        slot_[path[length++] = point] = on_path;
      }
      std::uint16_t slot = point >= first && point < end ? slot_[point] : on_path;
      if (slot == on_path) {  // The picks left the chunk, or came round in a cycle.
        slot = static_cast<std::uint16_t>(chunk.best.size());
        chunk.best.push_back(edges_[path[length - 1]]);
        chunk.size.push_back(0);
      }
      chunk.size[slot] += static_cast<Index>(length);
      while (length > 0) slot_[path[--length]] = slot;
    }
    std::fill(slot_.begin() + end, slot_.begin() + 8 * chunk.end, slot_[end - 1]);
    chunk.component.resize(chunk.best.size());
  }

  // Joins the components along best_, and leaves their new numbers in renamed_.
  void merge_components() {
    const Index count = static_cast<Index>(best_.size());
    UnionFind sets(count);
    executor_.in_order(count, [&](Index c) {
      const Edge& edge = best_[c];
      if (edge.b == none || !sets.unite(c, chunk_of(edge.b).component[slot_[edge.b]])) return;
      edges_[free_places_.back()] = edge;
      free_places_.pop_back();
    });
    renamed_.resize(count);
    Index next = 0;
    for (Index c = 0; c < count; ++c) {
      const Index root = sets.find(c);
      renamed_[c] = root == c ? next++ : renamed_[root];
    }
    best_.assign(next, no_edge);
  }

  // Applies renamed_ to a chunk, merging its slots.
  void rename(Chunk& chunk) {
    const std::size_t slots = chunk.component.size(), mask = std::bit_ceil(2 * slots) - 1;
    std::vector<Index> table(mask + 1, none), merged(slots);
    Index count = 0;
    for (std::size_t slot = 0; slot < slots; ++slot) {
      const Index component = renamed_[chunk.component[slot]], size = chunk.size[slot];
      std::size_t at = (component * 0x9e3779b1u >> 16) & mask;
      while (table[at] != none && chunk.component[table[at]] != component) at = (at + 1) & mask;
      if (table[at] == none) table[at] = count, chunk.component[count] = component, chunk.size[count++] = 0;
      chunk.size[merged[slot] = table[at]] += size;
    }
    chunk.component.resize(count);
    chunk.best.resize(count);
    for (Index point = 8 * chunk.begin; point < 8 * chunk.end; ++point) {
      slot_[point] = static_cast<std::uint16_t>(merged[slot_[point]]);
      component_[point] = chunk.component[slot_[point]];
    }
  }

  void collect_best() {
    executor_.in_order(
        chunks_.size(),
        [&](Index c) {
          for (std::size_t slot = 0; slot < chunks_[c].best.size(); ++slot) {
            const Edge& found = chunks_[c].best[slot];
            if (Edge& best = best_[chunks_[c].component[slot]]; found.b != none && found.weight < best.weight)
              best = found;
          }
        },
        256);
  }

  // Improves best_ from the ranges of leaves that ranges(chunk, visit) names.
  template <class Ranges>
  void search(const Ranges& ranges) {
    for_chunks([&](Chunk& chunk) {
      for (std::size_t slot = 0; slot < chunk.best.size(); ++slot) {
        chunk.best[slot] = {none, none, best_[chunk.component[slot]].weight};
      }
      ranges(chunk, [&](Index first, Index last) {
        tree_.in_steps(first, last, executor_, [&](Index begin, Index end) {
          tree_.kernels().leave_components(tree_.layout(), begin, end, forest_, slot_.data(), chunk.best.data());
        });
      });
    });
    collect_best();
  }

  Index largest_component() const {
    std::vector<Index> size(best_.size());
    for (const Chunk& chunk : chunks_) {
      for (std::size_t slot = 0; slot < chunk.best.size(); ++slot) size[chunk.component[slot]] += chunk.size[slot];
    }
    return static_cast<Index>(std::ranges::max_element(size) - size.begin());
  }

  void next_round(const TieRequest* ties) {
    summarise(
        component_, node_component_, [&](Chunk& chunk) { rename(chunk); },
        [](const double* eight) {
          bool same = true;
          for (int j = 1; j < 8; ++j) same &= eight[j] == eight[0];
          return same ? eight[0] : kd::mixed;
        });
    // The largest component picks nothing: its search costs most, and the others make progress without it.
    best_[largest_component()].weight = -1;
    // Once components are large, a sample of leaves goes first, so that the others start from nearly final bounds.
    if (32 * best_.size() < static_cast<std::size_t>(tree_.leaves())) {
      search([](const Chunk& chunk, const auto& visit) {
        for (Index leaf = chunk.begin + 8; leaf < chunk.end; leaf += 16) visit(leaf, leaf + 1);
      });
    }
    search([](const Chunk& chunk, const auto& visit) { visit(chunk.begin, chunk.end); });
    if (ties) report_ties(*ties);
    merge_components();
    if (best_.size() == renamed_.size()) throw std::invalid_argument("some distances are too large for float64");
  }

  // An edge of any minimum spanning tree ties with the pick of one of its two components, in the round that joins them.
  void report_ties(const TieRequest& ties) {
    for_chunks([&](Chunk& chunk) {
      for (std::size_t slot = 0; slot < chunk.best.size(); ++slot) {
        const Edge& pick = best_[chunk.component[slot]];
        chunk.best[slot].weight = pick.b == none ? -1 : ties.widen(pick.weight);
      }
      const auto radius = [&](Index point) {
        const double reach = chunk.best[slot_[point]].weight;
        return lower_bound_[point] <= reach && core_[point] < reach ? reach : -1;
      };
      tree_.in_steps(chunk.begin, chunk.end, executor_,
                     [&](Index begin, Index end) { tree_.visit_balls(begin, end, radius, &forest_, ties.visit); });
    });
  }

  const KdTree& tree_;
  const Executor& executor_;
  const int chunk_levels_;
  Buffer<double> core_, node_core_, component_, node_component_, lower_bound_;
  Buffer<std::uint16_t> slot_;
  Buffer<Edge> edges_;
  const kd::Forest forest_;
  std::vector<Chunk> chunks_;
  Buffer<Edge> best_;  // Per component.
  Buffer<Index> renamed_, free_places_;
};

}  // namespace denscan
