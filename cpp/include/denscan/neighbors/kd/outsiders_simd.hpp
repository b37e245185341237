#pragma once

// Borůvka's search: the lightest mutual-reachability edge from each point to another component.

#include "denscan/neighbors/kd/search_simd.hpp"

namespace denscan::kd {

// With `singletons`, every point is its own component and no component arrays exist yet.
template <class Q, bool singletons>
struct Outsiders {
  using Lanes = typename Q::Lanes;
  static constexpr bool nearest_first = true;

  const Q& query;
  const Forest& forest;
  const double owner;  // The component of the whole leaf, whose lanes then share one bound; or `mixed`.
  Lanes component;
  Lanes known;   // No edge of the lane is lighter. It is at least the core distance, and stands in for it.
  Lanes bound;   // Only a lighter edge is of use. A lane is closed once this is down to `known`.
  double reach;  // The largest bound of an open lane.
  Lanes weight = infinity, partner = -1.0;
  // The least weights passed over, per point and per box. They often lie well above the bound, and let a point sit out
  // the next rounds.
  Lanes passed = infinity, passed_boxes = infinity;

  DENSCAN_INLINE Outsiders(const Q& query, const Forest& forest, const Lanes& known, const Lanes& limit)
      : query(query), forest(forest), owner(singletons ? mixed : forest.node_component[query.leaf]), known(known) {
    if constexpr (!singletons) component = Lanes::load(forest.component + 8 * query.leaf);
    set_bound(limit);
  }

  DENSCAN_INLINE void set_bound(const Lanes& limit) {
    bound = select(known < limit, limit, -1.0);
    reach = bound.highest();
  }

  DENSCAN_INLINE bool done() const { return reach < 0; }

  DENSCAN_INLINE unsigned candidates(Index first_node, const Lanes& apart, unsigned allowed) {
    const Lanes least = max(apart, Lanes::load(forest.node_core + first_node));
    if constexpr (singletons) return (least < reach).bits() & allowed;
    if (owner != mixed) allowed &= (Lanes::load(forest.node_component + first_node) != owner).bits();
    const unsigned near = (least < reach).bits() & allowed;
    passed_boxes = select(Lanes::mask_of(allowed ^ near), min(passed_boxes, least), passed_boxes);
    return near;
  }

  DENSCAN_INLINE Lanes least_weight(Index node, const Lanes& apart) const {
    const Lanes least = max(apart, forest.node_core[node]);
    if constexpr (singletons) return least;
    return select(component != forest.node_component[node], least, infinity);
  }
  DENSCAN_INLINE bool wants(Index node, const Lanes& apart) const { return (least_weight(node, apart) < bound).bits(); }
  DENSCAN_INLINE bool skips(Index, const Lanes&) const { return false; }
  DENSCAN_INLINE void pass(Index node, const Lanes& apart) {
    if constexpr (!singletons) passed = min(passed, least_weight(node, apart));
  }

  DENSCAN_INLINE void scan(Index leaf, const Lanes (&distance)[8]) {
    Lanes offer[8];
    DENSCAN_UNROLL for (int j = 0; j < 8; ++j) {
      offer[j] = max(distance[j], forest.core[8 * leaf + j]);
      if constexpr (!singletons) offer[j] = select(component != forest.component[8 * leaf + j], offer[j], infinity);
    }
    const Lanes least = least_of(offer);
    if constexpr (!singletons) passed = min(passed, least);
    const auto better = least < bound;
    if (!singletons && !better.bits()) return;
    Lanes which = 7.0;
    DENSCAN_UNROLL for (int j = 6; j >= 0; --j) which = select(offer[j] == least, Lanes(j), which);
    partner = select(better, which + 8.0 * leaf, partner);
    weight = select(better, max(least, known), weight);
    set_bound(min(bound, owner == mixed ? weight : Lanes(weight.lowest())));
  }
};

template <class Q>
void lightest_edges(const Layout& tree, Index begin, Index end, const Forest& forest, Edge* lightest) {
  using Lanes = typename Q::Lanes;
  for (Index leaf = begin; leaf < end; ++leaf) {
    const Q query(tree, leaf);
    Outsiders<Q, true> rule(query, forest, Lanes::load(forest.core + 8 * leaf), infinity);
    Lanes distance[8];
    query.to_points(leaf, distance);
    DENSCAN_UNROLL for (int j = 0; j < 8; ++j) distance[j] = select(Lanes::mask_of(1u << j), infinity, distance[j]);
    rule.scan(leaf, distance);
    climb(query, rule);
    double partner[8];
    rule.partner.store(partner);
    double* weight = forest.lower_bound + 8 * leaf;
    rule.weight.store(weight);
    for (Index j = 0, point = 8 * leaf; j < 8; ++j, ++point) {
      lightest[point] = {point, static_cast<Index>(partner[j]), weight[j]};
    }
  }
}

template <class Q>
void leave_components(const Layout& tree, Index begin, Index end, const Forest& forest, const std::uint16_t* slot,
                      Edge* best) {
  using Lanes = typename Q::Lanes;
  for (Index leaf = begin; leaf < end; ++leaf) {
    const Index first = 8 * leaf;
    const Lanes known = Lanes::load(forest.lower_bound + first);
    Lanes limit = best[slot[first]].weight;
    if (forest.node_component[leaf] == mixed) {
      DENSCAN_UNROLL for (int j = 1; j < 8; ++j) {
        limit = select(Lanes::mask_of(1u << j), best[slot[first + j]].weight, limit);
      }
    }
    const auto active = known < limit;
    if (!active.bits()) continue;

    const Q query(tree, leaf);
    Outsiders<Q, false> rule(query, forest, known, limit);
    if (rule.owner == mixed) scan(query, rule, leaf);
    climb(query, rule);
    // A lane that closed early may have left nodes unseen, and has learnt nothing beyond its last bound.
    const Lanes proved = min(rule.passed, rule.passed_boxes.lowest());
    if (!rule.done()) max(known, proved).store(forest.lower_bound + first);

    double weight[8], partner[8];
    rule.weight.store(weight), rule.partner.store(partner);
    for (unsigned found = (rule.weight < limit).bits(); found; found &= found - 1) {
      const int j = __builtin_ctz(found);
      Edge& edge = best[slot[first + j]];
      if (weight[j] < edge.weight) edge = {first + j, static_cast<Index>(partner[j]), weight[j]};
    }
  }
}

}  // namespace denscan::kd
