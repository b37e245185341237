#pragma once

#include <memory>

#include "denscan/sources/blocked_source.hpp"
#include "denscan/sources/copies_source.hpp"
#include "denscan/sources/row_source.hpp"
#include "denscan/sources/tree_source.hpp"
#include "denscan/space/duplicates.hpp"

namespace denscan {

// All are exact, and give the same results. `dense` is the plain pass over all pairs, with Prim's spanning tree.
enum class Algorithm { automatic, kd_tree, brute, dense };

// The blocked source of the distinct rows, with their copies added if there are any.
inline std::unique_ptr<NeighbourSource> make_blocked_source(const Space& space, const Executor& executor) {
  const Buffer<Index> first = first_copies(space.points(), executor);
  const auto is_first = [&](Index row, Index& out) { return first[row] == (out = row); };
  auto distinct = std::make_unique<BlockedSource>(space, collect<Index>(first.size(), is_first, executor), executor);
  if (distinct->size() == space.size()) return distinct;
  return std::make_unique<CopiesSource>(std::move(distinct), first, executor);
}

inline std::unique_ptr<NeighbourSource> make_source(const Space& space, Algorithm algorithm, const Executor& executor) {
  if (algorithm == Algorithm::automatic) algorithm = space.dim() <= 9 ? Algorithm::kd_tree : Algorithm::brute;
  if (algorithm == Algorithm::kd_tree) return std::make_unique<TreeSource>(space, executor);
  if (algorithm == Algorithm::brute) return make_blocked_source(space, executor);
  return std::make_unique<RowSource>(space, executor);
}

}  // namespace denscan
