#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/all_pairs.hpp"
#include "denscan/neighbors/blocked/nearest.hpp"

namespace denscan::blocked {

// What a pass has learnt of each point's neighbours, which often spares the next pass its search.
struct NeighbourLists {
  Buffer<double> unlisted;    // By point: every other point that is nearer than this is on its list.
  Buffer<std::size_t> start;  // By point, and one more.
  Buffer<Index> points;
  Buffer<double> distances;
  bool of_nearest;

  template <class Visit>
  void for_each(Index point, const Visit& visit) const {
    for (std::size_t at = start[point]; at < start[point + 1]; ++at) visit(points[at], distances[at]);
  }
};

// Lists every point's nearest others: a few more than a core's, which lets a spanning tree prove most of its edges.
// Also writes the core distances, unless `core` is empty. All points together weigh at least min_samples.
inline NeighbourLists list_nearest(const BlockIndex& index, double min_samples, Weights weights, std::span<double> core,
                                   const Executor& executor) {
  const std::size_t n = index.size(),
                    count = std::min(static_cast<std::size_t>(std::clamp<double>(min_samples + 3, 8, 32)), n - 1);
  NeighbourLists lists{Buffer<double>(n), Buffer<std::size_t>(n + 1, 0), Buffer<Index>(n * count),
                       Buffer<double>(n * count), true};
  // While no weight is below 1, a few nearest by count hold the core, and searching by count is quicker.
  const auto light = std::ranges::count_if(weights, [](double weight) { return weight < 1; });
  const bool by_weight = !weights.empty() && (light > 0 || min_samples > max_ranked);
  const auto others =
      static_cast<std::size_t>(by_weight ? 0 : std::clamp<double>(std::ceil(min_samples) - 1, 0, index.size() - 1));
  const std::size_t k = std::max({count, others, std::size_t{1}});
  const auto trial = [k](Search& search, std::span<const Index>) {
    Nearest goal(search, k);
    search.run(goal);
  };
  std::vector<Shortlist> shortlists;
  if (!by_weight && k <= max_ranked && AllPairs::pays(index, trial, executor)) {
    shortlists = AllPairs::shortlists(index, k, infinity, executor);
  }

  const auto list = [&](Search& search, std::span<const Index> batch) {
    Nearest goal(search, k, by_weight ? weights : Weights());
    for (Index i = 0; i < search.size(); ++i) {
      if (by_weight) goal.need_weight(i, min_samples - weights[batch[i]]);
      if (!shortlists.empty() && !shortlists[batch[i]].abandoned()) {
        goal.adopt(i, std::move(shortlists[batch[i]]));
      }
    }
    search.run(goal);
    for (Index i = 0; i < search.size(); ++i) {
      const auto found = goal.result(i);
      for (std::size_t j = 0, at = batch[i] * count; j < count; ++j, ++at) {
        lists.points[at] = found[j].point, lists.distances[at] = found[j].distance;
      }
      lists.start[batch[i] + 1] = (batch[i] + 1) * count;
      lists.unlisted[batch[i]] = count + 1 == n ? infinity : found[count - 1].distance;
      if (core.empty()) continue;
      double held = weight_of(weights, batch[i]), &radius = core[batch[i]] = 0;
      for (auto next = found.begin(); held < min_samples; ++next) {
        held += weight_of(weights, next->point), radius = next->distance;
      }
    }
  };
  const Buffer<Index> all = points_where(index, [](Index) { return true; }, executor);
  for_batches(index, all, executor, list, Nearest::batch_limit(min_samples + light));
  return lists;
}

}  // namespace denscan::blocked
