#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "denscan/mst/prim_kernels.hpp"
#include "denscan/neighbors/distance_rows.hpp"

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/mst/prim_simd.hpp"
#endif

namespace denscan {

// Prim's algorithm under mutual reachability: quadratic time, linear memory, each row of distances read once.
// Parts that are infinitely far apart are joined by infinite edges.
inline Buffer<Edge> prim(const DistanceRows& distances, std::span<const double> core, const Executor& executor) {
  const Index n = distances.size();
  const std::size_t padded = (n + 7) / 8 * 8,
                    task = distances.columns_per_task() ? distances.columns_per_task() : padded;
  Buffer<double> row(padded, infinity), open_core(padded, infinity), weight(padded, infinity), partner(padded, 0);
  std::ranges::copy(core, open_core.begin());
  const Frontier frontier{row.data(), open_core.data(), weight.data(), partner.data()};
  const PrimKernels kernel = kernels<PrimKernels>();

  Buffer<Edge> edges(n - 1);
  std::vector<std::size_t> lightest((padded + task - 1) / task);
  std::vector<bool> in_tree(n);
  Index added = 0, first_outside = 0;
  executor.in_order(
      edges.size(),
      [&](Index e) {
        in_tree[added] = true, open_core[added] = weight[added] = infinity;
        executor.for_chunks(padded, task, [&](Index begin, Index end) {
          distances.read({added, 1, begin, std::min(end, n) - begin}, &row[begin]);
          lightest[begin / task] = kernel.relax(frontier, begin, end, added, core[added]);
        });
        added = static_cast<Index>(std::ranges::min(lightest, {}, [&](std::size_t point) { return weight[point]; }));
        if (weight[added] == infinity) {
          while (in_tree[first_outside]) ++first_outside;
          added = first_outside;
        }
        edges[e] = {static_cast<Index>(partner[added]), added, weight[added]};
      },
      1);
  return edges;
}

}  // namespace denscan
