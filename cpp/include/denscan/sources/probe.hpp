#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <tuple>
#include <vector>

#include "denscan/neighbors/kd_tree.hpp"
#include "denscan/space/frame.hpp"

namespace denscan {

// How many leaves a search for ten neighbours opens, on average over a few points; it stops counting above `most`.
// The number stays small while the data is of low dimension, whatever the number of columns. Counting, unlike timing,
// gives the same data the same answer every time.
inline double leaves_opened(const KdTree& tree, const Metric& metric, double most, const Executor& executor) {
  const kd::Layout& layout = tree.layout();
  const std::size_t dim = layout.dim, probes = std::clamp(tree.size() / 512, 4, 96);
  std::vector<double> query(dim), other(dim);
  double opened = 0;
  for (std::size_t probe = 0; probe < probes; ++probe) {
    const Index point = sampled_row(probe, probes, tree.size());
    for (std::size_t k = 0; k < dim; ++k) query[k] = tree.coordinate(point, k);
    std::array<double, 10> nearest;  // A heap.
    nearest.fill(infinity);
    using Node = std::tuple<double, int, Index>;  // Its distance, level, and place on the level.
    std::priority_queue<Node, std::vector<Node>, std::greater<>> waiting;
    for (waiting.emplace(0, layout.levels, 0); !waiting.empty() && std::get<0>(waiting.top()) < nearest[0];) {
      const auto [distance, level, place] = waiting.top();
      waiting.pop();
      executor.poll();
      if (level == 0 && ++opened > most * static_cast<double>(probes)) return opened / static_cast<double>(probes);
      const Index end = std::min(8 * place + 8, level == 0 ? tree.size() : tree.nodes_on(level - 1));
      for (Index child = 8 * place; child < end; ++child) {
        if (level == 0) {
          for (std::size_t k = 0; k < dim; ++k) other[k] = tree.coordinate(child, k);
        } else {
          const double* box = layout.boxes + (layout.first_node[level - 1] + child) / 8 * dim * 16 + child % 8;
          for (std::size_t k = 0; k < dim; ++k) other[k] = std::min(std::max(query[k], box[16 * k]), box[16 * k + 8]);
        }
        const double reduced = metric.reduced(query.data(), other.data(), dim);
        if (reduced >= nearest[0]) continue;
        if (level > 0) {
          waiting.emplace(reduced, level - 1, child);
        } else {
          std::ranges::pop_heap(nearest);
          nearest.back() = reduced;
          std::ranges::push_heap(nearest);
        }
      }
    }
  }
  return opened / static_cast<double>(probes);
}

}  // namespace denscan
