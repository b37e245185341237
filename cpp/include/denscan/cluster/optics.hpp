#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "denscan/ordering/driver.hpp"
#include "denscan/ordering/extraction.hpp"
#include "denscan/ordering/providers.hpp"
#include "denscan/ordering/skeleton.hpp"
#include "denscan/support/weighted_select.hpp"

namespace denscan {

// No mode changes a bit of the result.
enum class NeighbourMode { automatic, skeleton, precompute, on_demand };
enum class CoreDistanceMode { automatic, scan, knn };

struct OpticsOptions {
  double min_samples = 5;  // It counts the point itself.
  double max_eps = infinity;
  NeighbourMode neighbours = NeighbourMode::automatic;
  CoreDistanceMode core_distances = CoreDistanceMode::automatic;
  std::size_t max_precompute_bytes = std::size_t{1} << 30;
};

namespace detail {

// Whether a sample of the neighbourhoods holds fewer than `most` points on average.
inline bool has_small_balls(const NeighbourSource& source, double radius, double most, const Executor& executor) {
  if (radius == infinity) return false;
  const std::size_t samples = std::min<Index>(source.size(), 48);
  std::vector<Edge> arcs;
  for (std::size_t i = 0; i < samples && static_cast<double>(arcs.size()) < most * samples; ++i) {
    executor.poll();
    source.ball(static_cast<Index>((2 * i + 1) * source.size() / (2 * samples)), radius, arcs);
  }
  return static_cast<double>(arcs.size()) < most * samples;
}

// Infinite beyond `radius`.
inline Buffer<double> scan_core_distances(const NeighbourSource& source, double radius, double min_samples,
                                          Weights weights, const Executor& executor) {
  Buffer<double> core(source.size());
  const Executor serial = Executor::inside(executor);
  (source.searches() ? executor : serial).for_chunks(core.size(), 256, [&](Index begin, Index end) {
    std::vector<Edge> arcs;
    std::vector<WeightedValue> near;
    for (Index point = begin; point < end; ++point, arcs.clear()) {
      executor.poll();
      source.ball(point, radius, arcs);
      near.assign(1, {0, weight_of(weights, point)});
      for (const Edge& arc : arcs) near.push_back({arc.weight, weight_of(weights, arc.b)});
      core[point] = weighted_select(near, min_samples);
    }
  });
  return core;
}

}  // namespace detail

// `copies` names the source's input row behind each row of the result, so that duplicates can be one weighted point;
// empty means those rows themselves. Weights are per input row.
inline Ordering optics(const NeighbourSource& source, const OpticsOptions& options, Weights row_weights,
                       std::span<const Index> copies, const Executor& executor) {
  if (!(options.max_eps >= 0)) throw std::invalid_argument("max_eps must not be negative");
  const std::size_t n = source.size();
  const Buffer<double> weights = in_source_order(row_weights, source.rows(), executor);
  const double total = weights.empty() ? n : std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!(options.min_samples > 0 && options.min_samples <= total)) {
    throw std::invalid_argument("min_samples is outside [1, n_samples]");
  }
  Buffer<Index> point_of_row(n);
  executor.for_each(n, [&](Index point) { point_of_row[source.rows()[point]] = point; });
  if (!copies.empty()) point_of_row = in_source_order<Index>(point_of_row, copies, executor);

  // The tree's k-NN query beats a scan at any density, so that runs only when asked for.
  executor.stage("core distances");
  const Metric& metric = source.metric();
  Buffer<double> core = options.core_distances == CoreDistanceMode::scan
                            ? detail::scan_core_distances(source, metric.largest_reduced(options.max_eps),
                                                          options.min_samples, weights, executor)
                            : source.core_distances(options.min_samples, weights, executor);
  part_zero_rows(source, core, executor);
  const Offers offers(metric, std::move(core), options.max_eps, executor);
  const auto run = [&](const auto& provider) { return order_rows(point_of_row, offers.core(), provider, executor); };

  const auto usual = static_cast<std::size_t>(std::ceil(options.min_samples * (n / total))) - 1;
  NeighbourMode mode = options.neighbours;
  if (!source.searches() && mode != NeighbourMode::precompute) mode = NeighbourMode::on_demand;
  const bool chosen = mode == NeighbourMode::automatic;
  if (chosen) {
    const bool sparse = detail::has_small_balls(source, offers.limit(), 1.5 * usual + 8, executor);
    mode = sparse ? NeighbourMode::precompute : NeighbourMode::skeleton;
  }

  executor.stage("neighbours");
  // What cannot be stored within the budget falls through to the next way.
  const auto stored = [&](std::size_t room, std::size_t budget, const auto& fill) -> std::unique_ptr<StoredOffers> {
    try {
      auto provider = std::make_unique<StoredOffers>(offers, room, budget, executor);
      fill([&](std::span<const Edge> arcs) { provider->add_balls(arcs); },
           [&](std::span<const Edge> arcs) { provider->add(arcs); });
      provider->finish(executor);
      return provider;
    } catch (const StoredOffers::OverBudget&) {
      return {};
    }
  };
  Buffer<double> radius(mode == NeighbourMode::skeleton ? 0 : n);
  executor.for_each(radius.size(),
                    [&](Index point) { radius[point] = offers.core()[point] < infinity ? offers.limit() : -1; });
  if (mode == NeighbourMode::precompute) {
    const auto all = [&](const ArcVisitor& balls, const ArcVisitor&) { source.visit_balls(radius, balls, executor); };
    // The probe can miss a small, very dense region.
    const std::size_t budget =
        std::min(options.max_precompute_bytes, chosen ? n * (64 * usual + 1024) : ~std::size_t{0});
    if (const auto provider = stored(usual, budget, all)) return run(*provider);
    if (source.searches()) mode = NeighbourMode::skeleton;
  }
  std::unique_ptr<StoredOffers> outer;
  if (mode == NeighbourMode::skeleton) {
    const std::size_t budget = std::max(options.max_precompute_bytes, 512 * n);
    const auto whole = [&](const ArcVisitor& balls, const ArcVisitor& others) {
      visit_skeleton(source, offers, usual, balls, others, executor);
    };
    if (const auto provider = stored(usual, budget, whole)) return run(*provider);
    outer = stored(0, budget, [&](const ArcVisitor&, const ArcVisitor& others) { whole([](auto) {}, others); });
    radius = outer ? core_radii(offers, executor) : skeleton_radii(source, offers, usual, executor);
  }
  return run(SearchedOffers(source, offers, std::move(radius), outer.get(), executor));
}

}  // namespace denscan
