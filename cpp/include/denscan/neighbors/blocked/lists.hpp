#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/all_pairs.hpp"
#include "denscan/neighbors/blocked/nearest.hpp"

namespace denscan::blocked {

// The nearest other points of every point, in order: `count` of them each.
struct NeighbourLists {
  std::size_t count;
  Buffer<Index> points;
  Buffer<double> distances;

  NeighbourLists(const BlockIndex& index, const Executor& executor) : NeighbourLists(index, 0, {}, {}, executor) {}

  // Also writes the core distances, unless `core` is empty. All points together weigh at least min_samples.
  // The lists are a little longer than a core, which lets a spanning tree prove most of its edges from them.
  NeighbourLists(const BlockIndex& index, double min_samples, Weights weights, std::span<double> core,
                 const Executor& executor)
      : count(std::min<std::size_t>(static_cast<std::size_t>(std::clamp<double>(min_samples + 3, 8, max_ranked)),
                                    index.size() - 1)),
        points(index.size() * count),
        distances(index.size() * count) {
    // While no weight is below 1 and the lists are longer than a core, the weights cannot change what to search for.
    const auto light = std::ranges::count_if(weights, [](double weight) { return weight < 1; });
    const bool by_weight = !weights.empty() && (light > 0 || min_samples > max_ranked);
    const auto others =
        static_cast<std::size_t>(by_weight ? 0 : std::clamp<double>(std::ceil(min_samples) - 1, 0, index.size() - 1));
    const std::size_t k = std::max({count, others, std::size_t{1}});
    std::vector<Shortlist> shortlists;
    if (!by_weight && k <= max_ranked && prunes_little(index, k, executor))
      shortlists = AllPairs::shortlists(index, k, executor);

    const auto list = [&](Search& search, std::span<const Index> batch) {
      Nearest goal(search, k, by_weight ? weights : Weights());
      for (Index i = 0; i < search.size(); ++i) {
        if (by_weight) goal.need_weight(i, min_samples - weights[batch[i]]);
        if (!shortlists.empty() && !shortlists[batch[i]].guesses.empty())
          goal.adopt(i, std::move(shortlists[batch[i]]));
      }
      search.run(goal);
      for (Index i = 0; i < search.size(); ++i) {
        const auto found = goal.result(i);
        for (std::size_t j = 0, at = batch[i] * count; j < count; ++j, ++at) {
          points[at] = found[j].point, distances[at] = found[j].distance;
        }
        if (core.empty()) continue;
        double held = weight_of(weights, batch[i]), &radius = core[batch[i]] = 0;
        for (auto next = found.begin(); held < min_samples; ++next)
          held += weight_of(weights, next->point), radius = next->distance;
      }
    };
    const Buffer<Index> all = points_where(index, [](Index) { return true; }, executor);
    for_batches(index, all, executor, list, Nearest::batch_limit(min_samples + light));
  }

 private:
  // Whether a few searches suggest that meeting every pair once is less work than searching from every point.
  static bool prunes_little(const BlockIndex& index, std::size_t k, const Executor& executor) {
    constexpr std::size_t probes = 24;
    if (index.size() < 4096 || !Margins(index).informative()) return false;
    std::vector<Index> sample(probes);
    for (std::size_t i = 0; i < probes; ++i) sample[i] = sampled_row(i, probes, index.size());
    Search search(index, sample, executor);
    Nearest goal(search, k);
    search.run(goal);
    return 100 * search.comparisons() > 65 * probes * index.leaves();
  }
};

}  // namespace denscan::blocked
