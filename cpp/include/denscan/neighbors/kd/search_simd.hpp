#pragma once

// The traversal that every search shares. Its eight lanes are the points of one leaf.

#include "denscan/neighbors/kd/layout.hpp"
#include "denscan/support/lanes_simd.hpp"

namespace denscan::kd {

// Reduced distances from one leaf's points. A `fixed_dim` of 0 and `any_norm` leave those choices to run time.
template <class A, std::size_t fixed_dim, bool any_norm>
class Query {
 public:
  using Arch = A;
  using Lanes = simd::Lanes<A>;

  DENSCAN_INLINE Query(const Layout& tree, Index leaf)
      : tree(tree),
        leaf(leaf),
        points_(tree.points + (leaf + (leaf == tree.leaves - 1)) * dim() * 8),
        box_(box_of(leaf)) {}

  const Layout& tree;
  const Index leaf;

  // A bit for each lane that holds a point.
  DENSCAN_INLINE unsigned present() const { return tree.size - 8 * leaf >= 8 ? 0xff : (1u << (tree.size % 8)) - 1; }

  // From the leaf's box to those of eight nodes: the lanes are the nodes.
  DENSCAN_INLINE Lanes to_boxes(Index first_node) const {
    const double* boxes = tree.boxes + static_cast<std::size_t>(first_node) * dim() * 2;
    return fold([&](std::size_t axis) {
      const Lanes above = Lanes::load(boxes + axis * 16) - box_[axis * 16 + 8];
      return max(max(above, Lanes(box_[axis * 16]) - Lanes::load(boxes + axis * 16 + 8)), 0.0);
    });
  }

  // From each point to the box of the j-th of eight nodes, in distance[j].
  DENSCAN_INLINE void to_each_box(Index first_node, Lanes (&distance)[8]) const {
    const double* boxes = box_of(first_node);
    fold_eight(distance, [&](std::size_t axis, int j) {
      return mine(axis) - min(max(mine(axis), boxes[axis * 16 + j]), boxes[axis * 16 + 8 + j]);
    });
  }

  // From each point to the j-th of a leaf, in distance[j].
  DENSCAN_INLINE void to_points(Index other, Lanes (&distance)[8]) const {
    const double* theirs = tree.points + other * dim() * 8;
    fold_eight(distance, [&](std::size_t axis, int j) { return mine(axis) - theirs[axis * 8 + j]; });
  }

 private:
  DENSCAN_INLINE std::size_t dim() const { return fixed_dim ? fixed_dim : tree.dim; }
  DENSCAN_INLINE const double* box_of(std::size_t node) const { return tree.boxes + node / 8 * dim() * 16 + node % 8; }
  DENSCAN_INLINE Lanes mine(std::size_t axis) const { return Lanes::load(points_ + axis * 8); }

  // The C library's pow, since a vectorized one would round differently on each instruction set.
  [[gnu::noinline]] Lanes power(const Lanes& gap) const {
    double values[8];
    abs(gap).store(values);
    for (double& value : values) value = value == 0 ? 0 : __builtin_pow(value, tree.p);
    return Lanes::load(values);
  }

  template <Norm norm>
  DENSCAN_INLINE Lanes term(const Lanes& gap) const {
    if constexpr (norm == Norm::l2) return gap * gap;
    return norm == Norm::power ? power(gap) : abs(gap);
  }

  template <Norm norm>
  DENSCAN_INLINE Lanes add(const Lanes& total, const Lanes& gap) const {
    return norm == Norm::max ? max(total, term<norm>(gap)) : total + term<norm>(gap);
  }

  template <Norm norm, class Gap>
  DENSCAN_INLINE Lanes fold(const Gap& gap) const {
    Lanes total = term<norm>(gap(0));
    for (std::size_t axis = 1; axis < dim(); ++axis) total = add<norm>(total, gap(axis));
    return total;
  }

  template <class Gap>
  DENSCAN_INLINE Lanes fold(const Gap& gap) const {
    if constexpr (any_norm) {
      if (tree.norm == Norm::l1) return fold<Norm::l1>(gap);
      return tree.norm == Norm::max ? fold<Norm::max>(gap) : fold<Norm::power>(gap);
    } else {
      return fold<Norm::l2>(gap);
    }
  }

  // Eight sums side by side hide each other's latency, where the registers hold them.
  template <class Gap>
  DENSCAN_INLINE void fold_eight(Lanes (&total)[8], const Gap& gap) const {
    if constexpr (any_norm || Lanes::parts > 2) {
      _Pragma("GCC unroll 1") for (int j = 0; j < 8; ++j) total[j] =
          fold([&](std::size_t axis) { return gap(axis, j); });
    } else {
      constexpr int together = 8 / Lanes::parts;
      DENSCAN_UNROLL for (int first = 0; first < 8; first += together) {
        Lanes sum[together];
        DENSCAN_UNROLL for (int j = 0; j < together; ++j) sum[j] = term<Norm::l2>(gap(0, first + j));
        for (std::size_t axis = 1; axis < dim(); ++axis) {
          DENSCAN_UNROLL for (int j = 0; j < together; ++j) sum[j] = add<Norm::l2>(sum[j], gap(axis, first + j));
        }
        DENSCAN_UNROLL for (int j = 0; j < together; ++j) total[first + j] = sum[j];
      }
    }
  }

  const double* const points_;
  const double* const box_;
};

// A search is a rule with:
//   candidates(first_node, distances from box to boxes, allowed) -> a bit for each node that is worth a closer look
//   wants(node, distances from points to box) -> whether some lane may find something there
//   pass(node, the same distances), for a node that no lane wants
//   skips(node, the same distances) -> a dearer reason to stay out, asked just before entering
//   scan(leaf, distances from points to points)
//   done() -> whether every lane is closed

template <class Q, class Rule>
DENSCAN_INLINE void scan(const Q& query, Rule& rule, Index leaf) {
  typename Q::Lanes distance[8];
  query.to_points(leaf, distance);
  rule.scan(leaf, distance);
}

// Offers a rule the nodes `allowed` among eight siblings on `level`, and their descendants.
template <class Q, class Rule>
void descend(const Q& query, Rule& rule, int level, Index first, unsigned allowed) {
  using Lanes = typename Q::Lanes;
  const Index first_node = query.tree.first_node[level] + first;
  const Lanes nearest = query.to_boxes(first_node);
  unsigned bits = rule.candidates(first_node, nearest, allowed);
  if (!bits) return;
  // Mispredicted branches cost more than arithmetic: measure to all eight, and decide on all at once.
  Lanes apart[8];
  query.to_each_box(first_node, apart);
  unsigned wanted = 0;
  DENSCAN_UNROLL for (int j = 0; j < 8; ++j) wanted |= unsigned{rule.wants(first_node + j, apart[j])} << j;
  DENSCAN_UNROLL for (int j = 0; j < 8; ++j) {
    rule.pass(first_node + j, select(Lanes::mask_of(0xff & -((bits & ~wanted) >> j & 1)), apart[j], infinity));
  }
  for (bits &= wanted; bits;) {
    int j = __builtin_ctz(bits);
    if (Rule::nearest_first && level >= 2) {
      const Lanes left = select(Lanes::mask_of(bits), nearest, infinity);
      j = __builtin_ctz((left == left.lowest()).bits() & bits);
    }
    bits ^= 1u << j;
    if (rule.skips(first_node + j, apart[j])) continue;
    if (level == 0) {
      scan(query, rule, first + j);
    } else if (rule.wants(first_node + j, apart[j])) {
      descend(query, rule, level - 1, 8 * (first + j), 0xff);
    } else {
      rule.pass(first_node + j, apart[j]);
    }
  }
}

// Offers a rule every leaf but the query's own, climbing from it so that near ones come first.
template <class Q, class Rule>
DENSCAN_INLINE void climb(const Q& query, Rule& rule) {
  for (int level = 0; level < query.tree.levels && !rule.done(); ++level) {
    const Index node = query.leaf >> 3 * level;
    descend(query, rule, level, node & ~7, 0xff ^ (1u << (node & 7)));
  }
}

// The part of a rule that looks for points below a bound per lane. A negative bound closes its lane.
template <class A>
struct WithinBounds {
  using Lanes = simd::Lanes<A>;
  static constexpr bool nearest_first = true;

  Lanes bound;
  double reach;

  DENSCAN_INLINE void set_bound(const Lanes& lanes) { bound = lanes, reach = lanes.highest(); }
  DENSCAN_INLINE bool done() const { return reach <= 0; }
  DENSCAN_INLINE unsigned candidates(Index, const Lanes& apart, unsigned allowed) const {
    return (apart < reach).bits() & allowed;
  }
  DENSCAN_INLINE bool wants(Index, const Lanes& apart) const { return (apart < bound).bits(); }
  DENSCAN_INLINE void pass(Index, const Lanes&) const {}
  DENSCAN_INLINE bool skips(Index, const Lanes&) const { return false; }
};

}  // namespace denscan::kd
