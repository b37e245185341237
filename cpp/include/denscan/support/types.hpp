#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace denscan {

using Index = std::int32_t;

// A dendrogram numbers 2n - 1 nodes with an Index.
inline constexpr std::size_t max_points = 1'000'000'000;
inline constexpr std::size_t max_dimensions = 1'000'000;

inline constexpr Index none = -1;
inline constexpr Index noise = -1;
inline constexpr double infinity = std::numeric_limits<double>::infinity();

struct Edge {
  Index a, b;
  double weight;
};

}  // namespace denscan
