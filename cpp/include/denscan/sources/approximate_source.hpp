#pragma once

// Sources over a connected graph of near neighbours. Every distance in it is a true one, so core distances and the
// spanning tree's weight can only come out too large.

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "denscan/approximate/ceos_search.hpp"
#include "denscan/approximate/copies.hpp"
#include "denscan/approximate/histograms.hpp"
#include "denscan/approximate/hnsw.hpp"
#include "denscan/sources/graph_source.hpp"

namespace denscan {

class ApproximateSource final : public GraphSource {
 public:
  // Point i of the graph is the input row rows[i].
  ApproximateSource(std::string name, SparseGraph graph, Buffer<Index> rows, Metric metric, std::optional<Space> space,
                    double recall)
      : GraphSource(std::move(graph), metric),
        name_(std::move(name)),
        rows_(std::move(rows)),
        space_(std::move(space)),
        recall_(recall) {}

  std::span<const Index> rows() const override { return rows_; }
  std::string name() const override { return name_; }
  const Space* space() const override { return space_ ? &*space_ : nullptr; }
  // The share of the neighbours within the core distances that the search found, estimated on a sample.
  double recall() const { return recall_; }

  // The graph as scikit-learn takes it: in the caller's units, each row with the point itself, then the nearest first.
  SparseGraph sorted_rows(const Executor& executor) const {
    const std::size_t entries = graph().neighbour.size() + size();
    SparseGraph rows{Buffer<std::int64_t>(size() + 1, 0), Buffer<Index>(entries), Buffer<double>(entries)};
    executor.for_each(size(), [&](Index point) {
      rows.start[rows_[point] + 1] = graph().start[point + 1] - graph().start[point] + 1;
    });
    std::partial_sum(rows.start.begin(), rows.start.end(), rows.start.begin());
    executor.for_chunks(size(), 256, [&](Index begin, Index end) {
      std::vector<std::pair<double, Index>> row;
      for (Index point = begin; point < end; ++point) {
        row.assign(1, {0, rows_[point]});
        const bool zero_row = space_ && space_->is_zero_row(rows_[point]);
        graph().for_row(point, [&](Index other, double reduced) {
          row.emplace_back(zero_row ? 1 : metric().distance(reduced), rows_[other]);
        });
        std::sort(row.begin() + 1, row.end());
        std::int64_t at = rows.start[rows_[point]];
        for (const auto& [distance, other] : row) rows.distance[at] = distance, rows.neighbour[at++] = other;
      }
    });
    return rows;
  }

 private:
  std::string name_;
  Buffer<Index> rows_;
  std::optional<Space> space_;
  double recall_;
};

namespace approximate {

// Rows under a metric: a Space, or histograms.
struct Input {
  Input(const Space& space) : points(space.points()), space(space) {}
  Input(const Points& points, Divergence divergence) : points(points), divergence(divergence) {}

  Points points;
  std::optional<Space> space;
  Divergence divergence = Divergence::chi2;
};

// A graph takes about 40 bytes for each neighbour of each point.
inline constexpr std::size_t max_neighbours = 1'000'000'000;

using FillLists = std::function<void(Search&, const DistinctRows&, Random)>;

inline std::unique_ptr<ApproximateSource> build_source(std::string name, const Input& input, Demand demand,
                                                       bool estimate, std::uint64_t seed, const Executor& executor,
                                                       const FillLists& fill) {
  const std::size_t n = input.points.size();
  if (n == 0 || !(demand.min_samples > 0)) throw std::invalid_argument("there must be points, and min_samples above 0");
  // Then no point is core, whatever the graph holds.
  if (demand.total_weight(n) < demand.min_samples) demand.min_samples = std::numeric_limits<double>::min();
  if (n * std::max(demand.core_neighbours(n), std::min(demand.neighbours, n)) > max_neighbours) {
    throw std::invalid_argument(
        "rows times neighbours (min_samples) is limited to 1,000,000,000 in an approximate graph");
  }
  const DistinctRows distinct(input.points, demand.weights, executor);
  demand.weights = distinct.weights();
  std::optional<Space> space = input.space;
  if (space && distinct.points().size() < space->size()) space = Space(distinct.points(), space->metric(), executor);
  std::unique_ptr<Geometry> geometry;
  if (space) {
    geometry = std::make_unique<SpaceGeometry>(*space);
  } else {
    geometry = std::make_unique<Histograms>(distinct.points(), input.divergence, executor);
  }
  SparseGraph graph{Buffer<std::int64_t>(geometry->size() + 1, 0), {}, {}};
  Buffer<Index> order{0};
  double recall = 1;
  if (geometry->size() > 1) {
    Search search(*geometry, demand, estimate, Random(seed).fork(0), executor);
    fill(search, distinct, Random(seed).fork(1));
    search.fill_short_lists();
    if (estimate) recall = search.quality().recall;
    graph = search.graph();
    order.assign(search.geometry().order().begin(), search.geometry().order().end());
  }
  if (distinct.has_copies()) {
    graph = distinct.expand(std::move(graph), order, demand.min_samples, executor);
    order = all_points(n);
  }
  return std::make_unique<ApproximateSource>(std::move(name), std::move(graph), std::move(order), geometry->metric(),
                                             input.space, recall);
}

}  // namespace approximate

inline std::unique_ptr<ApproximateSource> ceos_source(const approximate::Input& input,
                                                      const approximate::Demand& demand,
                                                      const approximate::CeosOptions& options, std::uint64_t seed,
                                                      const Executor& executor) {
  const auto fill = [&](approximate::Search& search, const auto&, approximate::Random random) {
    if (options.directions) return published_ceos(search, options, random, executor);
    approximate::AdaptiveCeos(search, random, executor).run(options);
  };
  return build_source("ceos", input, demand, true, seed, executor, fill);
}

inline std::unique_ptr<ApproximateSource> hnsw_source(const Space& space, const approximate::Demand& demand,
                                                      approximate::HnswShape shape, std::uint64_t seed,
                                                      const Executor& executor) {
  const auto fill = [&](approximate::Search& search, const auto&, approximate::Random random) {
    approximate::HnswBuild(search.gauge(), shape, search.lists(), executor).run(random);
    for (const std::size_t width : {12, 18, 24}) {
      search.refine(width);
      if (search.quality().excess <= approximate::Quality::small_excess) break;
    }
  };
  return approximate::build_source("hnsw", space, demand, true, seed, executor, fill);
}

// The true nearest neighbours, from an exact source that has a Space.
inline std::unique_ptr<ApproximateSource> knn_graph_source(const NeighbourSource& exact,
                                                           const approximate::Demand& demand,
                                                           const Executor& executor) {
  if (!exact.space()) throw std::invalid_argument("a k-nearest-neighbour graph needs coordinates");
  const auto fill = [&](approximate::Search& search, const approximate::DistinctRows& distinct, approximate::Random) {
    executor.stage("nearest neighbours");
    Buffer<Index> number = in_source_order<Index>(distinct.numbers(), exact.rows(), executor);
    executor.for_each(number.size(), [&](Index point) {
      if (number[point] != none) number[point] = search.geometry().number(number[point]);
    });
    Buffer<double> counted(search.size() < number.size() ? number.size() : 0);
    executor.for_each(counted.size(), [&](Index point) { counted[point] = number[point] != none; });
    Buffer<double> radius = exact.core_distances(static_cast<double>(search.lists().length() + 1), counted, executor);
    executor.for_each(counted.size(), [&](Index point) {
      if (number[point] == none) radius[point] = -1;
    });
    const auto offer = [&](std::span<const Edge> arcs) {
      for (const auto& [a, b, reduced] : arcs) {
        if (number[b] != none) search.lists().offer_both(number[a], {number[b], approximate::as_estimate(reduced)});
      }
    };
    exact.visit_balls(radius, offer, executor);
  };
  return approximate::build_source("knn_graph", *exact.space(), demand, false, 0, executor, fill);
}

}  // namespace denscan
