#pragma once

#include <span>

#include "denscan/ordering/seed_queue.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// Per row, but for the ordering itself. Undefined values are infinity and -1.
struct Ordering {
  Buffer<std::ptrdiff_t> ordering, predecessor;
  Buffer<double> reachability, core_distance;
};

// The OPTICS ordering (Ankerst et al. 1999) with scikit-learn's rules: the next row is the waiting one of least
// reachability, the lowest on ties, and only a strictly smaller offer changes a predecessor.
//
// Several rows may be copies of one point. Only the first to be processed can improve anything, and those that wait
// share one reachability, so the point stands in the queue for its lowest waiting row.
template <class Provider>
Ordering order_rows(std::span<const Index> point_of_row, std::span<const double> core, const Provider& provider,
                    const Executor& executor) {
  struct State {
    double reachability;  // Negative once every copy is processed, so that no offer is smaller.
    Index row, predecessor;
  };
  const Index n = static_cast<Index>(point_of_row.size());
  const bool has_copies = point_of_row.size() > core.size();
  Buffer<State> state(core.size());
  Buffer<Index> next_copy(has_copies ? n : 0);
  Buffer<std::uint8_t> has_offered(has_copies ? core.size() : 0, false);
  if (has_copies) {
    std::ranges::fill(state, State{infinity, n, none});
    executor.in_order(
        n, [&](Index i) { next_copy[n - 1 - i] = std::exchange(state[point_of_row[n - 1 - i]].row, n - 1 - i); });
  } else {
    executor.for_each(n, [&](Index row) { state[point_of_row[row]] = {infinity, row, none}; });
  }

  executor.stage("ordering");
  Buffer<State> steps(n);
  SeedQueue seeds(core.size());
  Index first_waiting = 0;
  executor.in_order(
      n,
      [&](Index step) {
        Index point = seeds.pop([&](Index waiting, Index row, double reachability) {
          return state[waiting].reachability == reachability && state[waiting].row == row;
        });
        for (; point == none; ++first_waiting) {
          if (state[point_of_row[first_waiting]].row == first_waiting) point = point_of_row[first_waiting];
        }
        State& own = state[point];
        const Index row = (steps[step] = own).row;
        own.row = has_copies ? next_copy[row] : n;
        if (own.row == n) own.reachability = -1;
        if (own.row < n && own.reachability < infinity) seeds.offer(point, own.row, own.reachability);
        if (core[point] == infinity || (has_copies && std::exchange(has_offered[point], true))) return;

        const auto take = [&](Index other, double reachability) {
          State& theirs = state[other];
          if (!(reachability < theirs.reachability)) return;
          provider.prefetch(other);
          theirs.reachability = reachability, theirs.predecessor = row;
          seeds.offer(other, theirs.row, reachability);
        };
        take(point, core[point]);
        provider.for_offers(point, take);
      },
      256);

  Ordering result{Buffer<std::ptrdiff_t>(n), Buffer<std::ptrdiff_t>(n), Buffer<double>(n), Buffer<double>(n)};
  executor.for_each(n, [&](Index i) {
    const auto [reachability, row, predecessor] = steps[i];
    result.ordering[i] = row, result.reachability[row] = reachability, result.predecessor[row] = predecessor;
    result.core_distance[i] = core[point_of_row[i]];
  });
  return result;
}

}  // namespace denscan
