#pragma once

// Neighbour lists from random projections: as published, or continued until the recall is high enough.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

#include "denscan/approximate/block_pairs.hpp"
#include "denscan/approximate/buckets.hpp"
#include "denscan/approximate/ceos.hpp"
#include "denscan/approximate/search.hpp"

namespace denscan::approximate {

struct CeosOptions {
  std::optional<std::size_t> directions;  // Given, it selects the published method.
  std::optional<std::size_t> top_vectors, top_points;
  Projection projection = Projection::automatic;
};

inline void published_ceos(Search& search, const CeosOptions& options, Random random, const Executor& executor) {
  const CeosShape shape{*options.directions, options.top_vectors.value_or(5), options.projection};
  const std::size_t top_points = options.top_points.value_or(std::max<std::size_t>(50, search.lists().length()));
  if (top_points >= search.size()) return search.compare_all();
  join_extremes(search.geometry(), search.gauge(), shape, top_points, search.lists(), random, executor);
}

// Buckets from a few projections, then whichever step has been gaining most for its cost: refinement, which wins on
// most real data, pairs of blocks, which win in noise, or buckets from new directions.
//
// Costs are counted, not timed, so the course is the same on every machine. They are per point, in pairs of a bucket.
class AdaptiveCeos {
 public:
  AdaptiveCeos(Search& search, Random random, const Executor& executor)
      : search_(search), random_(random), executor_(executor) {}

  void run(const CeosOptions& options) {
    const std::size_t n = search_.size(), length = search_.lists().length();
    const std::size_t capacity = options.top_points.value_or(std::max<std::size_t>(256, 4 * length));
    if (n <= (search_.is_quantized() ? 48 : 8) * capacity) return search_.compare_all();
    const CeosShape shape{first_directions, options.top_vectors.value_or(2), options.projection};
    const Groups followers = project_points(search_.geometry(), shape, nullptr, random_.fork(0), executor_);
    const double first_gain = account(join(followers, capacity));
    // A hard input of middling size costs less to finish pair by pair.
    if (!options.top_points && static_cast<double>(n / 2) <= 24'000 * (1 - quality_.recall))
      return search_.compare_all();

    // The budget does not grow with n, which keeps the time linear.
    const double budget = spent_ + 3000 * std::sqrt(static_cast<double>(length));
    BlockPairs blocks(search_.gauge(), search_.lists(), executor_);
    double refinement_gain = infinity, block_gain = first_gain / 3, bucket_gain = first_gain / 8;
    std::size_t width = 8;
    while (spent_ < budget && (quality_.recall < wanted_recall || quality_.excess > Quality::small_excess)) {
      // A point with few true neighbours has none to pass on.
      if (quality_.recall > 0.25 && refinement_gain >= std::max(block_gain, bucket_gain)) {
        refinement_gain = account(scattered_cost * search_.refine(width) + link_cost * std::min(width, length) * n);
        width = std::min(width * 3 / 2, max_width);
      } else if (block_gain >= bucket_gain) {
        executor_.stage("comparing blocks");
        const double pairs = std::min(budget - spent_, 4 * step_cost + 8000 * (1 - quality_.recall));
        block_gain = account(blocks.run(n * static_cast<std::size_t>(pairs)));
      } else {
        bucket_gain = account(join(all_points(n), 8 * capacity));
      }
    }
  }

 private:
  static constexpr double wanted_recall = 0.99;
  static constexpr std::size_t first_directions = 16, max_width = 32;
  static constexpr std::size_t step_cost = 400, scattered_cost = 2, link_cost = 80;

  // The logarithm of what is still missing, as far as a sample can tell.
  double shortfall() const { return std::log((1.005 - quality_.recall) * (quality_.excess + 0.001)); }

  template <class Members>
  std::size_t join(const Members& points, std::size_t capacity) {
    executor_.stage("joining buckets");
    const Gauge& gauge = search_.gauge();
    return join_buckets(gauge, gauge, points, capacity, search_.lists(), random_.fork(++tables_), executor_);
  }

  // Takes a step's cost for all points, and returns its gain for that cost.
  double account(std::size_t total_cost) {
    const double cost = static_cast<double>(total_cost / search_.size() + step_cost), before = shortfall();
    spent_ += cost;
    quality_ = search_.quality();
    return (before - shortfall()) / cost;
  }

  Search& search_;
  const Random random_;
  const Executor& executor_;
  Quality quality_{0, 0.2};
  double spent_ = 0;
  std::size_t tables_ = 0;
};

}  // namespace denscan::approximate
