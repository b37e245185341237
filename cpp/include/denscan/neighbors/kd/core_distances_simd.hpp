#pragma once

// Distances to the k-th neighbour. No indices are kept, so both rules run without a branch per candidate.

#include "denscan/neighbors/kd/search_simd.hpp"

namespace denscan::kd {

// Each lane's `size` smallest values so far, in order, updated by sorting networks.
template <class A, int size>
struct Smallest {
  using Lanes = simd::Lanes<A>;
  using Batch = typename Lanes::Batch;

  DENSCAN_INLINE static void order(Batch& low, Batch& high) {
    const Batch least = xsimd::min(low, high);
    high = xsimd::max(low, high), low = least;
  }

  static void merge(Lanes* smallest, const Lanes* eight) {
    constexpr int sort_eight[19][2] = {{0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 4}, {1, 5}, {2, 6}, {3, 7}, {0, 1}, {2, 3},
                                       {4, 5}, {6, 7}, {2, 4}, {3, 5}, {1, 4}, {3, 6}, {1, 2}, {3, 4}, {5, 6}};
    _Pragma("GCC unroll 1") for (int part = 0; part < Lanes::parts; ++part) {
      Batch fresh[8], kept[size];
      DENSCAN_UNROLL for (int j = 0; j < 8; ++j) fresh[j] = eight[j].part[part];
      DENSCAN_UNROLL for (int c = 0; c < 19; ++c) order(fresh[sort_eight[c][0]], fresh[sort_eight[c][1]]);
      // Counted from the largest. The minima against the reversed newcomers are the survivors, as a bitonic sequence.
      DENSCAN_UNROLL for (int i = 0; i < size; ++i) {
        kept[i] = i < 8 ? xsimd::min(smallest[i].part[part], fresh[i % 8]) : smallest[i].part[part];
      }
      DENSCAN_UNROLL for (int shift = 4; shift >= 0; --shift) {
        DENSCAN_UNROLL for (int i = 0; i < size; ++i) {
          if (const int other = i | 1 << shift; other != i && other < size) order(kept[other], kept[i]);
        }
      }
      DENSCAN_UNROLL for (int i = 0; i < size; ++i) smallest[i].part[part] = kept[i];
    }
  }
};

template <class Q>
struct FewNeighbours : WithinBounds<typename Q::Arch> {
  using A = typename Q::Arch;
  using Lanes = typename Q::Lanes;
  static constexpr int most = 32;

  const Q& query;
  const typename Lanes::Mask present = Lanes::mask_of(query.present());
  void (*merge)(Lanes*, const Lanes*);
  Lanes smallest[most];  // From the k-th smallest down. Places beyond k hold a value that nothing displaces.

  DENSCAN_INLINE FewNeighbours(const Q& query, int k) : query(query) {
    k <= 2    ? start<2>(k)
    : k <= 5  ? start<5>(k)
    : k <= 10 ? start<10>(k)
    : k <= 16 ? start<16>(k)
    : k <= 24 ? start<24>(k)
              : start<most>(k);
  }

  template <int size>
  DENSCAN_INLINE void start(int k) {
    merge = Smallest<A, size>::merge;
    for (int i = 0; i < size; ++i) smallest[i] = i < k ? infinity : -1;
  }

  DENSCAN_INLINE void scan(Index, const Lanes (&distance)[8]) {
    merge(smallest, distance);
    this->set_bound(select(present, smallest[0], -1.0));
  }
};

// For large k and for weights: stores the distances below the bound, and now and then lowers it by bisection.
template <class A>
struct Candidates : WithinBounds<A> {
  using Lanes = simd::Lanes<A>;
  static constexpr std::size_t row = 9;  // Eight distances to one point, and its weight.

  Scratch& scratch;
  const double wanted;
  std::size_t used = 0;
  double stored_weight = 0, next_review = 1.5 * wanted + 8;

  Candidates(Scratch& scratch, double wanted) : scratch(scratch), wanted(wanted) {}

  void add(const Lanes (&distance)[8], const double* weights) {
    if (used + 8 * row > scratch.capacity) scratch.grow(scratch);
    for (int j = 0; j < 8; ++j) {
      const double weight = weights ? weights[j] : 1;
      const bool near = (distance[j] < this->bound).bits() != 0;
      distance[j].store(scratch.values + used);
      scratch.values[used + 8] = weight;
      used += near * row, stored_weight += near * weight;
    }
    if (stored_weight < next_review) return;
    tighten(3);
    std::size_t kept = 0;
    stored_weight = 0;
    for (std::size_t at = 0; at < used; at += row) {
      const Lanes stored = Lanes::load(scratch.values + at);
      const double weight = scratch.values[at + 8];
      const bool near = (stored < this->bound).bits() != 0;
      stored.store(scratch.values + kept);
      scratch.values[kept + 8] = weight;
      kept += near * row, stored_weight += near * weight;
    }
    used = kept;
    next_review = 1.5 * stored_weight + wanted / 2 + 8;
  }

  // Narrows [low, high] around each lane's answer; every step snaps one end to a stored distance. Steps of negative
  // `steps` go on to the end.
  void tighten(int steps) {
    Lanes low = 0.0, high = this->bound, weight_low = 0.0, weight_high = stored_weight + wanted;
    for (int step = 0; step != steps && (low < high).bits(); ++step) {
      // Interpolation is quick on even densities; halving between its steps bounds the harm on others.
      const Lanes share = step % 3 == 2 ? 0.5 : (Lanes(wanted) - weight_low) / (weight_high - weight_low);
      Lanes middle = step == 0 ? min(high, 1.7e308) : low + (high - low) * share;
      if (step > 0) middle = select(middle < high, middle, low);
      Lanes weight = 0.0, below = 0.0, above = high;
      for (const double *at = scratch.values, *end = at + used; at < end; at += row) {
        const Lanes distance = Lanes::load(at);
        const auto inside = distance <= middle;
        weight = select(inside, weight + at[8], weight);
        below = select(inside, max(below, distance), below);
        above = select(inside, above, min(above, distance));
      }
      const auto enough = Lanes(wanted) <= weight;
      high = select(enough, min(high, below), high), weight_high = select(enough, weight, weight_high);
      low = select(enough, low, above), weight_low = select(enough, weight_low, weight);
    }
    this->set_bound(high);
  }
};

template <class Q>
struct ManyNeighbours : Candidates<typename Q::Arch> {
  const Q& query;
  const double* const weights;

  ManyNeighbours(const Q& query, double wanted, const double* weights, Scratch& scratch)
      : Candidates<typename Q::Arch>(scratch, wanted), query(query), weights(weights) {
    this->set_bound(select(Q::Lanes::mask_of(query.present()), typename Q::Lanes(infinity), -1.0));
  }

  void scan(Index leaf, const typename Q::Lanes (&distance)[8]) {
    this->add(distance, weights ? weights + 8 * leaf : nullptr);
  }
};

template <class Q>
void core_distances(const Layout& tree, Index begin, Index end, double min_samples, const double* weights,
                    Scratch& scratch, double* core) {
  for (Index leaf = begin; leaf < end; ++leaf) {
    const Q query(tree, leaf);
    if (!weights && min_samples <= FewNeighbours<Q>::most) {
      FewNeighbours<Q> rule(query, static_cast<int>(min_samples));
      scan(query, rule, leaf);
      climb(query, rule);
      rule.bound.store(core + 8 * leaf);
    } else {
      ManyNeighbours<Q> rule(query, min_samples, weights, scratch);
      scan(query, rule, leaf);
      climb(query, rule);
      rule.tighten(-1);
      rule.bound.store(core + 8 * leaf);
    }
  }
}

}  // namespace denscan::kd
