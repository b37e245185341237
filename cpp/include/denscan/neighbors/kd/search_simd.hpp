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
  static constexpr bool is_low_dimensional = fixed_dim != 0;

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
      return outside(Lanes::load(boxes + axis * 16) - box_[axis * 16 + 8],
                     Lanes(box_[axis * 16]) - Lanes::load(boxes + axis * 16 + 8));
    });
  }

  // From each point to one node's box.
  DENSCAN_INLINE Lanes to_box(Index node) const {
    const double* box = box_of(node);
    return fold([&](std::size_t axis) {
      const Lanes mine = Lanes::load(points_ + axis * 8);
      return mine - min(max(mine, box[axis * 16]), box[axis * 16 + 8]);
    });
  }

  // From each point to the j-th of another leaf, in distance[j].
  DENSCAN_INLINE void to_points(Index other, Lanes (&distance)[8]) const {
    const double* theirs = tree.points + other * dim() * 8;
    if constexpr (any_norm) {
      if (tree.norm == Norm::l1) return to_points<Norm::l1>(theirs, distance);
      if (tree.norm == Norm::max) return to_points<Norm::max>(theirs, distance);
      return to_points<Norm::power>(theirs, distance);
    } else {
      to_points<Norm::l2>(theirs, distance);
    }
  }

 private:
  DENSCAN_INLINE std::size_t dim() const { return fixed_dim ? fixed_dim : tree.dim; }
  DENSCAN_INLINE const double* box_of(std::size_t node) const { return tree.boxes + node / 8 * dim() * 16 + node % 8; }
  DENSCAN_INLINE static Lanes outside(const Lanes& above, const Lanes& below) { return max(max(above, below), 0.0); }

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

  template <Norm norm>
  DENSCAN_INLINE void to_points(const double* theirs, Lanes (&distance)[8]) const {
    if constexpr (Lanes::parts > 1 || norm == Norm::power) {  // Eight sums at once would not fit in the registers.
      _Pragma("GCC unroll 1") for (int j = 0; j < 8; ++j) {
        distance[j] =
            fold<norm>([&](std::size_t axis) { return Lanes::load(points_ + axis * 8) - theirs[axis * 8 + j]; });
      }
    } else {
      DENSCAN_UNROLL for (int j = 0; j < 8; ++j) distance[j] = term<norm>(Lanes::load(points_) - theirs[j]);
      for (std::size_t axis = 1; axis < dim(); ++axis) {
        const Lanes mine = Lanes::load(points_ + axis * 8);
        DENSCAN_UNROLL for (int j = 0; j < 8; ++j) distance[j] = add<norm>(distance[j], mine - theirs[axis * 8 + j]);
      }
    }
  }

  const double* const points_;
  const double* const box_;
};

// Offers a rule the nodes `allowed` among eight siblings on `level`, and their descendants. A rule has:
//   candidates(first_node, distances from box to boxes, allowed) -> a bit for each node that is worth a closer look
//   reaches(node, distances from points to box) -> whether to enter it
//   scan(leaf)
template <class Q, class Rule>
void descend(const Q& query, Rule& rule, int level, Index first, unsigned allowed) {
  const Index first_node = query.tree.first_node[level] + first;
  const typename Q::Lanes apart = query.to_boxes(first_node);
  unsigned bits = rule.candidates(first_node, apart, allowed);
  while (bits) {
    int j = __builtin_ctz(bits);
    if (Rule::nearest_first && (!Q::is_low_dimensional || level > 1) && (bits & (bits - 1))) {
      const auto left = select(Q::Lanes::mask_of(bits), apart, infinity);
      j = __builtin_ctz((left == left.lowest()).bits() & bits);
    }
    bits ^= 1u << j;
    if (!rule.reaches(first_node + j, query.to_box(first_node + j))) continue;
    if (level == 0) {
      rule.scan(first + j);
    } else {
      descend(query, rule, level - 1, 8 * (first + j), 0xff);
    }
  }
}

// Offers a rule every leaf but the query's own, climbing from it so that near ones come first, until rule.done().
template <class Q, class Rule>
DENSCAN_INLINE void climb(const Q& query, Rule& rule) {
  Index node = query.leaf;
  for (int level = 0; level < query.tree.levels && !rule.done(); ++level, node /= 8) {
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
  DENSCAN_INLINE bool reaches(Index, const Lanes& apart) const { return (apart < bound).bits() != 0; }
};

}  // namespace denscan::kd
