#pragma once

// Searches at a given radius: listing the points in range, counting them, and joining DBSCAN's core points.

#include "denscan/neighbors/kd/search_simd.hpp"

namespace denscan::kd {

template <class Q>
struct Balls : WithinBounds<typename Q::Arch> {
  using Lanes = typename Q::Lanes;
  static constexpr bool nearest_first = false;

  const Q& query;
  const Forest* const forest;
  ArcQueue& queue;

  Balls(const Q& query, const Forest* forest, ArcQueue& queue) : query(query), forest(forest), queue(queue) {}

  DENSCAN_INLINE unsigned outside(double component) const {
    return (Lanes::load(forest->component + 8 * query.leaf) != component).bits();
  }

  DENSCAN_INLINE bool skips(Index node, const Lanes& apart) const {
    return forest && !((apart < this->bound).bits() & outside(forest->node_component[node]));
  }

  void scan(Index leaf, const Lanes (&distance)[8]) {
    double values[64];
    std::uint64_t hits = 0;
    DENSCAN_UNROLL for (int j = 0; j < 8; ++j) {
      distance[j].store(values + 8 * j);
      hits |= std::uint64_t{(distance[j] < this->bound).bits()} << 8 * j;
    }
    if (leaf == query.leaf) hits &= ~0x8040201008040201;
    for (int j = 0; forest && j < 8; ++j) {
      hits &= ~(std::uint64_t{0xffu ^ outside(forest->component[8 * leaf + j])} << 8 * j);
    }
    if (queue.size + 64 > ArcQueue::capacity) queue.flush(queue.arcs, queue.size, queue.receiver), queue.size = 0;
    Edge* next = queue.arcs + queue.size;
    for (const Index first = 8 * query.leaf; hits; hits &= hits - 1) {
      const int bit = __builtin_ctzll(hits);
      *next++ = {first + bit % 8, 8 * leaf + bit / 8, values[bit]};
    }
    queue.size = next - queue.arcs;
  }
};

template <class Q>
void balls(const Layout& tree, Index leaf, const double* bounds, const Forest* forest, ArcQueue& queue) {
  const Q query(tree, leaf);
  Balls<Q> rule(query, forest, queue);
  rule.set_bound(Q::Lanes::load(bounds));
  scan(query, rule, leaf);
  climb(query, rule);
}

template <class Q>
struct Count : WithinBounds<typename Q::Arch> {
  using Lanes = typename Q::Lanes;

  const Q& query;
  const double* const weights;
  const double enough;
  Lanes total = 0.0;

  Count(const Q& query, const double* weights, double enough) : query(query), weights(weights), enough(enough) {}

  DENSCAN_INLINE void scan(Index leaf, const Lanes (&distance)[8]) {
    Lanes sum = total;
    DENSCAN_UNROLL for (int j = 0; j < 8; ++j) {
      sum = select(distance[j] < this->bound, sum + (weights ? weights[8 * leaf + j] : 1), sum);
    }
    total = sum;
    this->bound = select(sum < enough, this->bound, -1.0);
    this->reach = (Lanes(0.0) < this->bound).bits() ? this->reach : -1;
  }
};

template <class Q>
void find_cores(const Layout& tree, Index begin, Index end, double bound, double min_samples, double enough,
                const double* weights, std::uint8_t* leaf_bits) {
  using Lanes = typename Q::Lanes;
  for (Index leaf = begin; leaf < end; ++leaf) {
    const Q query(tree, leaf);
    Count<Q> rule(query, weights, enough);
    rule.bound = select(Lanes::mask_of(query.present()), Lanes(bound), -1.0), rule.reach = bound;
    scan(query, rule, leaf);
    climb(query, rule);
    leaf_bits[leaf] = static_cast<std::uint8_t>((Lanes(min_samples) <= rule.total).bits() & query.present());
  }
}

// A node whose cores are known to share the query's set is never entered, which keeps a huge radius near-linear.
template <class Q>
struct Join : WithinBounds<typename Q::Arch> {
  using Lanes = typename Q::Lanes;

  const Q& query;
  const Cores& cores;
  const Index own_set = cores.node_set[query.leaf];

  Join(const Q& query, const Cores& cores) : query(query), cores(cores) {
    this->bound = select(Lanes::mask_of(cores.leaf_bits[query.leaf]), Lanes(cores.bound), -1.0);
    this->reach = cores.bound;
  }

  DENSCAN_INLINE bool joined(Index a, Index b) const { return cores.find(cores.sets, a) == cores.find(cores.sets, b); }

  DENSCAN_INLINE bool skips(Index node, const Lanes& apart) const {
    const Index set = cores.node_set[node];
    if (set < 0) return set == no_cores;
    if (own_set != several_sets) return joined(own_set, set);
    unsigned lanes = (apart < this->bound).bits();
    while (lanes && joined(8 * query.leaf + __builtin_ctz(lanes), set)) lanes &= lanes - 1;
    return !lanes;
  }

  void scan(Index leaf, const Lanes (&distance)[8]) {
    const unsigned theirs = cores.leaf_bits[leaf];
    unsigned hits[8], any = 0;
    DENSCAN_UNROLL for (int j = 0; j < 8; ++j) {
      any |= hits[j] = (distance[j] < this->bound).bits() & -(theirs >> j & 1);
    }
    if (leaf == query.leaf) {
      join_within(hits, theirs);
    } else if (const Index set = cores.node_set[leaf]; set != several_sets) {
      join(any, set);
    } else if (any) {
      for (int j = 0; j < 8; ++j) join(hits[j], 8 * leaf + j);
    }
  }

  DENSCAN_INLINE void join(unsigned lanes, Index other) const {
    if (own_set != several_sets) lanes &= -lanes;
    for (; lanes; lanes &= lanes - 1) cores.unite(cores.sets, 8 * query.leaf + __builtin_ctz(lanes), other);
  }

  void join_within(const unsigned (&hits)[8], unsigned left) const {
    while (left) {
      const int first = __builtin_ctz(left);
      unsigned group = hits[first];
      for (unsigned before = 0; group != before && group != left;) {
        before = group;
        DENSCAN_UNROLL for (int j = 0; j < 8; ++j) group |= hits[j] & -(group >> j & 1);
      }
      join(group ^ (1u << first), 8 * query.leaf + first);
      left ^= group;
    }
  }
};

template <class Q>
void join_cores(const Layout& tree, Index begin, Index end, int level, const Cores& cores) {
  for (Index leaf = begin; leaf < end; ++leaf) {
    if (!cores.leaf_bits[leaf]) continue;
    const Q query(tree, leaf);
    Join<Q> rule(query, cores);
    if (level < 0) {
      scan(query, rule, leaf);
    } else if (const Index node = leaf >> 3 * level; node & 7) {
      descend(query, rule, level, node & ~7, (1u << (node & 7)) - 1);
    }
  }
}

}  // namespace denscan::kd
