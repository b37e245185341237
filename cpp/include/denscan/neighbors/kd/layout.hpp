#pragma once

// The kd-tree's memory layout, and the plain structs through which its kernels are called.

#include <cstddef>
#include <cstdint>

#include "denscan/space/metric.hpp"
#include "denscan/support/simd.hpp"
#include "denscan/support/types.hpp"

namespace denscan::kd {

inline constexpr int max_levels = 10;

// A leaf is eight consecutive points and a node is eight consecutive children, so there are no pointers, and one vector
// holds a coordinate of a whole leaf or a bound of all children. Level 0 holds the leaves. Nodes are numbered level
// after level, each level padded to a multiple of eight with empty boxes; the top level has at most eight.
struct Layout {
  Index size, leaves;
  std::size_t dim;
  Norm norm;
  double p;
  int levels;
  Index first_node[max_levels + 1];
  // [leaf][axis][8], padded with infinity. One more leaf repeats the last without padding, to serve as its query.
  const double* points;
  // [node / 8][axis][low, high][node % 8]
  const double* boxes;
};

// The points as columns while they are being ordered. Each split moves a range from one side to the other.
struct Columns {
  std::size_t dim, stride;
  double* values[2];  // [axis * stride + point]
  Index* rows[2];
  std::uint8_t* goes_left;  // A bit per point.
  double* boxes;
};

// Memory that a kernel can have enlarged. The contents survive.
struct Scratch {
  double* values;
  std::size_t capacity;
  void (*grow)(Scratch&);
  void* owner;
};

// Arcs wait here until `flush` takes them.
struct ArcQueue {
  static constexpr std::size_t capacity = 1024;
  Edge arcs[capacity];
  std::size_t size;
  void (*flush)(const Edge*, std::size_t, const void*);
  const void* receiver;
};

// Components are numbered in doubles, which share the masks of the distances.
inline constexpr double mixed = -1;

// What a round of Borůvka knows. Per-point arrays are padded to whole leaves.
struct Forest {
  const double* core;
  const double* node_core;  // The least core distance under each node.
  const double* component;
  const double* node_component;  // The component that holds the whole node, or `mixed`.
  double* lower_bound;           // No edge from the point to another component is lighter.
};

// A node's entry in Cores::node_set when it names no point.
inline constexpr Index no_cores = -1, several_sets = -2;

// DBSCAN's core points while they are being joined.
struct Cores {
  double bound;
  const std::uint8_t* leaf_bits;
  const Index* node_set;  // A core point of the node, if all of them are in one set.
  void* sets;
  Index (*find)(void*, Index);
  void (*unite)(void*, Index, Index);
};

// Each works on a range of leaves. A `bound` is exclusive: in range means a reduced distance below it.
struct Kernels {
  // Splits [begin, end) once at `middle`, from `side` to the other side.
  void (*split)(const Columns&, std::size_t begin, std::size_t middle, std::size_t end, int side);
  // Splits all the way, and leaves the points on side 0 and the boxes of their leaves in place.
  void (*finish)(const Columns&, std::size_t begin, std::size_t end, int side);

  void (*core_distances)(const Layout&, Index begin, Index end, double min_samples, const double* weights, Scratch&,
                         double* core);
  // Each point's lightest edge, as the first round of Borůvka needs it.
  void (*lightest_edges)(const Layout&, Index begin, Index end, const Forest&, Edge* lightest);
  // Lowers best[slot[point]] to the lightest edge that leaves the point's component.
  void (*leave_components)(const Layout&, Index begin, Index end, const Forest&, const std::uint16_t* slot, Edge* best);
  // The arcs of one leaf's points, each with its own bound. With a forest, only those between components.
  void (*balls)(const Layout&, Index leaf, const double* bounds, const Forest*, ArcQueue&);
  // A bit per point that has min_samples in range. Counting stops at `enough`.
  void (*find_cores)(const Layout&, Index begin, Index end, double bound, double min_samples, double enough,
                     const double* weights, std::uint8_t* leaf_bits);
  // Joins each leaf's cores to those under its ancestor's earlier siblings on `level`; for level -1, to each other.
  void (*join_cores)(const Layout&, Index begin, Index end, int level, const Cores&);

  template <SimdLevel>
  static Kernels build(std::size_t dim, Norm norm);
};

}  // namespace denscan::kd
