#pragma once

#include <algorithm>
#include <atomic>
#include <compare>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/balls.hpp"
#include "denscan/neighbors/blocked/lists.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan::blocked {

// Borůvka's algorithm under mutual reachability, for data in which a search is dear.
//
// An edge that is missing from a point's list is at least as long as the list's last. So most components can prove
// their lightest edge from the lists alone, and only the points that stand in the way of a proof search the index.
// Edges are totally ordered, which makes the tree unique, whatever bounds the threads happen to share.
class ListedBoruvka {
 public:
  static Buffer<Edge> run(const BlockIndex& index, const NeighbourLists& lists, std::span<const double> core,
                          const TieRequest* ties, const Executor& executor) {
    ListedBoruvka state(index, lists, core, executor);
    while (state.best_.size() > 1) state.round(ties);
    sort_by_key(
        std::span(state.edges_), [](const Edge& edge) { return std::uint64_t(edge.a) << 30 | edge.b; }, executor);
    return std::move(state.edges_);
  }

 private:
  struct Link {
    double weight, distance;
    Index low, high;
    auto operator<=>(const Link&) const = default;
  };
  static constexpr Index beyond = max_points;
  static constexpr Link no_link{infinity, infinity, beyond, beyond};

  struct Point {
    Link best;      // Its lightest known edge out of its component.
    Link unlisted;  // At most any such edge that is not on its list: the very edge if it has ends, else a bound.
    bool list_open;
  };

  // Restricts a search to the points outside each query's component.
  struct Outside : Goal {
    const ListedBoruvka* state;
    std::span<const Index> points;
    Index seen_component = none;
    std::size_t seen_leaf = 0;
    Mask outside = 0;

    Mask wanted(Index query, std::size_t leaf) {
      const Index component = state->component_[points[query]], shared = state->leaf_component_[leaf];
      if (shared != none) return shared == component ? 0 : ~Mask{0};
      if (component != seen_component || leaf != seen_leaf) {
        seen_component = component, seen_leaf = leaf, outside = 0;
        for (std::size_t j = 0; j < state->index_.size_of(leaf); ++j) {
          outside |= Mask{state->component_[leaf * leaf_size + j] != component} << j;
        }
      }
      return outside;
    }
  };

  // Finds each query's lightest edge out of its component, if that is not much heavier than the component's.
  class Leaving : public Outside {
   public:
    static void search(ListedBoruvka& state, Search& search, std::span<const Index> points) {
      Leaving goal(state, search, points);
      for (Index query = 0; query < search.size(); ++query) goal.shrink(query, infinity, infinity);
      search.run(goal);
      for (Index query = 0; query < search.size(); ++query) {
        const auto& [best, weight, radius] = goal.queries_[query];
        state.points_[points[query]].unlisted = best.weight <= weight ? best : Link{weight, infinity, none, none};
      }
    }

    Mask screen(Index query, const Hits& hits) {
      const Margins& margins = search_.margins();
      const double* core = &state_.core_[hits.first];
      const Query& limits = queries_[query];
      for_bits(hits.mask, [&](int j) {
        const double high = margins.reduced(hits.bounds[j].high);
        if (high < limits.radius && core[j] <= limits.weight) shrink(query, core[j], high);
      });
      Mask open = 0;
      for_bits(hits.mask, [&](int j) {
        open |= Mask{core[j] <= limits.weight && margins.reduced(hits.bounds[j].low) <= limits.radius} << j;
      });
      return open;
    }

    void measured(Index query, Index point, double distance) {
      if (distance > queries_[query].radius) return;
      queries_[query].best = std::min(queries_[query].best, state_.link(points[query], point, distance));
      shrink(query, state_.core_[point], distance);
    }

   private:
    struct Query {
      Link best = no_link;
      double weight = infinity, radius = infinity;  // It still looks for edges up to this weight and length.
    };

    Leaving(ListedBoruvka& state, Search& search, std::span<const Index> points)
        : Outside{{}, &state, points}, state_(state), search_(search), queries_(points.size()) {}

    // The query has an edge of at most this length to a point with this core distance.
    void shrink(Index query, double other_core, double distance) {
      const double own = state_.core_[points[query]], weight = std::max({own, other_core, distance});
      const std::atomic_ref shared(state_.shared_[state_.component_[points[query]]]);
      double known = shared.load(std::memory_order_relaxed);
      while (weight < known && !shared.compare_exchange_weak(known, weight, std::memory_order_relaxed)) {
      }
      // Looking a little further than the component needs costs less than searching again in the next round.
      Query& limits = queries_[query];
      limits.weight = std::min({limits.weight, weight, 1.25 * known});
      // No edge is lighter than the query's core, so one of that weight can only be beaten by a shorter one.
      const double radius = limits.weight < own ? -1 : weight == own ? distance : limits.weight;
      if (radius < limits.radius) search_.set_radius(query, limits.radius = radius);
    }

    ListedBoruvka& state_;
    Search& search_;
    std::vector<Query> queries_;
  };

  ListedBoruvka(const BlockIndex& index, const NeighbourLists& lists, std::span<const double> core,
                const Executor& executor)
      : index_(index),
        lists_(lists),
        core_(core),
        executor_(executor),
        points_(index.size()),
        component_(index.size()),
        leaf_component_(index.leaves(), none),
        best_(index.size()) {
    edges_.reserve(index.size() - 1);
    executor.for_each(index.size(), [&](Index point) {
      const double last = lists.unlisted[point];
      points_[point] = {no_link, {std::max(core[point], last), last, none, none}, true};
      component_[point] = point;
    });
  }

  Link link(Index a, Index b, double distance) const {
    return {std::max({core_[a], core_[b], distance}), distance, std::min(a, b), std::max(a, b)};
  }

  bool leaves(const Link& link) const {
    return link.low != none && link.low != beyond && component_[link.low] != component_[link.high];
  }

  template <class Visit>
  void for_listed_outside(Index point, const Visit& visit) const {
    lists_.for_each(point, [&](Index other, double distance) {
      if (component_[other] != component_[point]) visit(other, distance);
    });
  }

  void choose_known_edges() {
    const auto refresh = [&](Index p) {
      Point& point = points_[p];
      if (!leaves(point.best)) {
        point.best = no_link;
        if (std::exchange(point.list_open, false)) {
          for_listed_outside(p, [&](Index other, double distance) {
            point.best = std::min(point.best, link(p, other, distance)), point.list_open = true;
          });
        }
      }
      if (leaves(point.unlisted)) point.best = std::min(point.best, point.unlisted);
    };
    executor_.for_each(points_.size(), refresh, 2048);
    std::ranges::fill(best_, no_link);
    executor_.in_order(points_.size(), [&](Index p) {
      const Link& link = points_[p].best;
      if (link.low == beyond) return;
      for (const Index end : {link.low, link.high}) best_[component_[end]] = std::min(best_[component_[end]], link);
    });
  }

  bool in_doubt(Index point) const { return points_[point].unlisted < best_[component_[point]]; }

  void round(const TieRequest* ties) {
    choose_known_edges();
    std::vector<std::uint8_t> waits(best_.size());
    std::vector<Index> doubts(best_.size());
    executor_.in_order(points_.size(), [&](Index point) { doubts[component_[point]] += in_doubt(point); });
    if (8 * static_cast<std::size_t>(std::ranges::count(doubts, 0)) >= best_.size()) {
      std::ranges::transform(doubts, waits.begin(), [](Index count) { return count > 0; });
    } else {
      // The others make progress without the component whose search would cost most.
      waits[std::ranges::max_element(doubts) - doubts.begin()] = true;
      shared_.resize(best_.size());
      std::ranges::transform(best_, shared_.begin(), &Link::weight);
      const auto searches = [&](Index point) { return !waits[component_[point]] && in_doubt(point); };
      for_batches(index_, points_where(index_, searches, executor_), executor_,
                  [&](Search& search, std::span<const Index> points) { Leaving::search(*this, search, points); });
      choose_known_edges();
    }
    if (ties) report_ties(*ties, waits);
    merge(waits);
  }

  // The heaviest edge on the tree's path between two points is the pick of a component that holds just one of them.
  void report_ties(const TieRequest& ties, std::span<const std::uint8_t> waits) const {
    Buffer<double> reach(best_.size());
    executor_.for_each(best_.size(), [&](Index c) { reach[c] = waits[c] ? -1 : ties.widen(best_[c].weight); });
    const auto radius = [&](Index point) {
      return reach[component_[point]] > core_[point] ? reach[component_[point]] : -1;
    };
    executor_.for_chunks(points_.size(), 1024, [&](std::size_t begin, std::size_t end) {
      std::vector<Edge> arcs;
      for (auto point = static_cast<Index>(begin); point < static_cast<Index>(end); ++point) {
        if (!points_[point].list_open) continue;
        for_listed_outside(point, [&](Index other, double distance) {
          if (distance <= radius(point) && distance > std::max(core_[point], core_[other]))
            arcs.push_back({point, other, distance});
        });
      }
      if (!arcs.empty()) ties.visit(arcs);
    });
    const auto searches = [&](Index point) { return points_[point].unlisted.weight <= radius(point); };
    for_batches(index_, points_where(index_, searches, executor_), executor_,
                [&](Search& search, std::span<const Index> points) {
                  Balls<Outside>::visit(search, points, radius, ties.visit, {{}, this, points});
                });
  }

  void merge(std::span<const std::uint8_t> waits) {
    UnionFind sets(best_.size());
    executor_.in_order(best_.size(), [&](Index c) {
      const Link& link = best_[c];
      if (!waits[c] && sets.unite(component_[link.low], component_[link.high]))
        edges_.push_back({link.low, link.high, link.weight});
    });
    Buffer<Index> renamed(best_.size());
    Index count = 0;
    executor_.in_order(best_.size(),
                       [&](Index c) { renamed[c] = sets.find(c) == c ? count++ : renamed[sets.find(c)]; });
    best_.resize(count);
    const auto rename = [&](Index leaf) {
      const auto components = std::span(component_).subspan(leaf * leaf_size, index_.size_of(leaf));
      for (Index& component : components) component = renamed[component];
      leaf_component_[leaf] =
          std::ranges::count(components, components[0]) == std::ssize(components) ? components[0] : none;
    };
    executor_.for_each(index_.leaves(), rename, 256);
  }

  const BlockIndex& index_;
  const NeighbourLists& lists_;
  std::span<const double> core_;
  const Executor& executor_;
  Buffer<Point> points_;
  Buffer<Index> component_, leaf_component_;  // A leaf's is `none` if it has several.
  Buffer<Link> best_;                         // Per component.
  Buffer<double> shared_;                     // Per component, during a search: at least its best's weight.
  Buffer<Edge> edges_;
};

}  // namespace denscan::blocked
