#pragma once

#include <cstdint>
#include <stdexcept>

#include "denscan/support/buffer.hpp"
#include "denscan/support/types.hpp"

namespace denscan {

// Compressed rows of reduced distances. An absent entry is no edge; a row needs no order, holds no neighbour twice, and
// its entry for the point itself, if any, is ignored.
struct SparseGraph {
  Buffer<std::int64_t> start;  // One more than there are points.
  Buffer<Index> neighbour;
  Buffer<double> distance;

  Index size() const { return static_cast<Index>(start.size()) - 1; }

  // Calls visit(neighbour, distance) for the point's row.
  template <class Visit>
  void for_row(Index point, const Visit& visit) const {
    for (std::int64_t at = start[point]; at < start[point + 1]; ++at) {
      if (neighbour[at] != point) visit(neighbour[at], distance[at]);
    }
  }

  // For a graph from outside.
  void validate() const {
    bool valid = start.size() > 1 && start.size() - 1 <= max_points && start[0] == 0 &&
                 start.back() == std::ssize(neighbour) && distance.size() == neighbour.size();
    for (Index point = 0; valid && point < size(); ++point) valid = start[point] <= start[point + 1];
    for (std::size_t at = 0; valid && at < neighbour.size(); ++at) {
      valid = neighbour[at] >= 0 && neighbour[at] < size() && distance[at] >= 0;
    }
    if (!valid) throw std::invalid_argument("the sparse distance matrix is malformed");
  }
};

}  // namespace denscan
