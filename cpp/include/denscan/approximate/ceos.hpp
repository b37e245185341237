#pragma once

// Concomitants of extreme order statistics (Xu and Pham 2024): among many random directions, the few on which a point
// projects most extremely lean towards it, so other points that are extreme on them are its likely neighbours.
// Each direction counts twice here, once with either sign. The projections are streamed, never stored.

#include <algorithm>
#include <optional>
#include <span>

#include "denscan/approximate/groups.hpp"
#include "denscan/approximate/projections.hpp"

namespace denscan::approximate {

struct CeosShape {
  std::size_t directions;
  std::size_t top_vectors;  // A point keeps twice as many signed directions.
  Projection projection;
};

// For each signed direction, the points that are most extreme on it among their directions. Each direction's own most
// extreme points go to `extremes`, if given.
inline Groups project_points(const Geometry& geometry, const CeosShape& shape, NeighbourLists* extremes, Random random,
                             const Executor& executor) {
  executor.stage("projecting");
  const std::size_t n = geometry.size(), directions = shape.directions;
  const Projector projector(geometry, directions, shape.projection, random, executor);
  NeighbourLists choices(n, std::min(2 * shape.top_vectors, 2 * directions), executor);
  const Buffer<Index> points = all_points(n), signed_directions = all_points(2 * directions);
  executor.for_chunks(n, 16 * panel_lanes, [&](std::size_t begin, std::size_t end) {
    Projector::Scratch scratch;
    for (; begin < end; begin += panel_lanes) {
      executor.poll();
      const auto rows = slice(std::span(points), begin, panel_lanes);
      const float* projections = projector.project(rows, scratch);
      for (std::size_t first = 0; first < directions; first += block_rows / 2) {
        const auto block = slice(std::span(signed_directions), 2 * first, block_rows);
        // Lists keep the least positive values, and no projection comes near the offset.
        constexpr float offset = 32;
        float ranks[block_rows][panel_lanes];
        for (std::size_t i = 0; i < block.size() / 2; ++i) {
          for (std::size_t j = 0; j < panel_lanes; ++j) {
            const float projection = projections[(first + i) * panel_lanes + j];
            ranks[2 * i][j] = std::abs(offset - projection) + least_estimate;
            ranks[2 * i + 1][j] = std::abs(offset + projection) + least_estimate;
          }
        }
        NeighbourLists::offer_block(ranks[0], block, extremes, rows, &choices);
      }
    }
  });
  return Groups(2 * directions, [&](auto add) {
    executor.in_order(n, [&](Index point) { choices.for_list(point, [&](Neighbour to) { add(to.point, point); }); });
  });
}

// The published method: each point meets the `top_points` most extreme points of each of its directions.
inline void join_extremes(const Geometry& geometry, const Gauge& gauge, const CeosShape& shape, std::size_t top_points,
                          NeighbourLists& lists, Random random, const Executor& executor) {
  NeighbourLists extremes(2 * shape.directions, std::min<std::size_t>(top_points, geometry.size()), executor);
  const Groups followers = project_points(geometry, shape, &extremes, random, executor);
  executor.stage("comparing candidates");
  const auto join = [&](Index direction) {
    if (followers[direction].empty()) return;
    std::vector<Index> leaders;
    extremes.for_list(direction, [&](Neighbour extreme) { leaders.push_back(extreme.point); });
    Scanner(gauge, executor).join(leaders, followers[direction], lists);
  };
  executor.for_each(followers.size(), join, 1);
}

}  // namespace denscan::approximate
