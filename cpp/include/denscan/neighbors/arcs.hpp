#pragma once

// The terms in which searches take their questions and give their answers.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "denscan/support/buffer.hpp"
#include "denscan/support/types.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan {

// One weight per point, or empty for a weight of 1 each. Sums of weights must be exact in any order, as those of
// integers are.
using Weights = std::span<const double>;

inline double weight_of(Weights weights, Index point) { return weights.empty() ? 1 : weights[point]; }

// Takes a batch of arcs (centre a, neighbour b, their reduced distance). It is called from several threads at once,
// in no fixed order, but never with arcs of one centre from two threads at a time.
using ArcVisitor = std::function<void(std::span<const Edge>)>;

// Asks a spanning tree for its ties too. Give every pair whose distance exceeds widen(core) of both points and is at
// most widen(w), where w is the heaviest edge on the tree's path between the two. Other pairs and repeats do no harm.
struct TieRequest {
  std::function<double(double)> widen;
  ArcVisitor visit;
};

// DBSCAN's core points, and which of them are connected.
struct CoreGraph {
  Buffer<std::uint8_t> is_core;
  ConcurrentUnionFind sets;
  // All arcs of the other points, if the search kept them.
  std::optional<Buffer<Edge>> other_arcs = {};
};

}  // namespace denscan
