#pragma once

#include <memory>

#include "denscan/sources/row_source.hpp"
#include "denscan/sources/tree_source.hpp"

namespace denscan {

// All are exact, and give the same results. `dense` is the plain pass over all pairs, with Prim's spanning tree.
enum class Algorithm { automatic, kd_tree, brute, dense };

inline std::unique_ptr<NeighbourSource> make_source(const Space& space, Algorithm algorithm, const Executor& executor) {
  if (algorithm == Algorithm::automatic) algorithm = space.dim() <= 32 ? Algorithm::kd_tree : Algorithm::brute;
  if (algorithm == Algorithm::kd_tree) return std::make_unique<TreeSource>(space, executor);
  return std::make_unique<RowSource>(space, executor);
}

}  // namespace denscan
