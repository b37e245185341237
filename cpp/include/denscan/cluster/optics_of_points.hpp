#pragma once

#include "denscan/cluster/optics.hpp"
#include "denscan/sources/choose.hpp"
#include "denscan/space/duplicates.hpp"

namespace denscan {

// OPTICS from points to their ordering. A heap of duplicates, in which every pair is a neighbour, is searched as one
// weighted point.
inline Ordering optics_of_points(const Space& space, const OpticsOptions& options, const Executor& executor) {
  const std::size_t n = space.size(), dim = space.points().dim();
  Buffer<Index> copies = crowded_copies(space.points(), executor);
  if (copies.empty()) return optics(*make_source(space, Algorithm::automatic, executor), options, {}, {}, executor);

  std::vector<double> weights;
  Buffer<Index> firsts;
  executor.in_order(n, [&](Index row) {
    if (copies[row] == row) {
      copies[row] = static_cast<Index>(firsts.size());
      firsts.push_back(row);
      weights.push_back(1);
    } else {
      copies[row] = copies[copies[row]];
      ++weights[copies[row]];
    }
  });

  Buffer<double> values(firsts.size() * dim);
  space.points().visit([&](const auto* all) {
    executor.for_each(firsts.size(), [&](Index i) { std::copy_n(all + firsts[i] * dim, dim, &values[i * dim]); });
  });
  const Space distinct(Points(values.data(), firsts.size(), dim), space.metric(), executor);
  return optics(*make_source(distinct, Algorithm::automatic, executor), options, weights, copies, executor);
}

}  // namespace denscan
