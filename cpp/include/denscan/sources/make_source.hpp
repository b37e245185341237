#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "denscan/sources/blocked_source.hpp"
#include "denscan/sources/choose.hpp"
#include "denscan/sources/copies_source.hpp"
#include "denscan/sources/probe.hpp"
#include "denscan/space/duplicates.hpp"

namespace denscan {
namespace detail {

inline std::unique_ptr<NeighbourSource> make_blocked_source(const Space& space, const Executor& executor) {
  const Buffer<Index> first = first_copies(space.points(), executor);
  const auto is_first = [&](Index row, Index& out) { return first[row] == (out = row); };
  auto distinct = std::make_unique<BlockedSource>(space, collect<Index>(first.size(), is_first, executor), executor);
  if (distinct->size() == space.size()) return distinct;
  return std::make_unique<CopiesSource>(std::move(distinct), first, executor);
}

// The tree is the quicker source while a search opens at most this many leaves: always at infinity, never at zero.
// The figures are where the two cross in `python -m bench.auto`.
inline double leaf_budget(const Space& space) {
  const double n = space.size(), dim = static_cast<double>(space.dim());
  const Norm norm = space.metric().norm();
  if (dim <= 3) return infinity;
  // The blocks compute few powers, as long as the norm's balls are round enough for their Euclidean filters.
  if (norm == Norm::power && std::pow(dim, std::abs(0.5 - 1 / space.metric().p)) <= 3) return 0;
  // Otherwise those filters help little, and blocks win only where the tree opens most leaves or is too large to try.
  if (norm != Norm::l2) return dim <= 40 ? infinity : n * dim > 0x1p27 ? 0 : n / 12;
  if (dim == 4 || n * dim <= 30'000) return infinity;
  return std::max(0.0, std::min(9 * dim - 8, 960 / dim - 16));
}

}  // namespace detail

template <class>
std::unique_ptr<NeighbourSource> make_source(const Space& space, Algorithm algorithm, const Executor& executor) {
  if (algorithm == Algorithm::dense) return std::make_unique<RowSource>(space, executor);
  const double budget = algorithm == Algorithm::automatic ? detail::leaf_budget(space)
                        : algorithm == Algorithm::kd_tree ? infinity
                                                          : 0;
  if (budget > 0) {
    auto source = std::make_unique<TreeSource>(space, executor);
    if (budget == infinity || leaves_opened(source->tree(), space.metric(), budget, executor) <= budget) return source;
  }
  return detail::make_blocked_source(space, executor);
}

}  // namespace denscan
