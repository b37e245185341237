#pragma once

// The best few partners of each point. A list ends as the least of the (estimate, partner) pairs that were offered to
// it, in whatever order and from whichever threads they came: this is what makes the searches repeatable.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>

#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"
#include "denscan/support/simd.hpp"

namespace denscan::approximate {

// Estimates lie in this range. Infinity stands for a pair that no list may take.
inline constexpr float least_estimate = std::numeric_limits<float>::min(), greatest_estimate = 1e38f;

// Rows of estimates are padded to a multiple of this.
inline constexpr std::size_t panel_lanes = 16;
// The largest block that is offered at once.
inline constexpr std::size_t block_rows = 32, block_columns = 256;

constexpr std::size_t round_up(std::size_t n, std::size_t step) { return (n + step - 1) / step * step; }

struct ListKernels {
  struct Head {
    float bound;  // The last estimate of the list.
    int locked;
  };
  // A key is the bits of an estimate followed by those of a partner. Read as a double it is positive and normal, so
  // the floating-point minimum and maximum of any instruction set sort it.
  struct Lists {
    double* keys;
    Head* heads;
    std::size_t length, stride;
  };
  // One edge of a block of estimates. Each point is offered its row or column, unless `lists` is null.
  struct Side {
    const Index* points;
    std::size_t count;
    const Lists* lists;
  };

  void (*offer)(const Lists& lists, Index point, float estimate, Index partner);
  // When both sides have the same lists, no point is offered itself.
  void (*offer_block)(const float* estimates, Side rows, Side columns);
  // The column of each row's least estimate, to within 1e-5 of it.
  void (*nearest)(const float* estimates, std::size_t rows, std::size_t columns, std::uint8_t* out);

  template <SimdLevel>
  static ListKernels build();
};

struct Neighbour {
  Index point;  // none in an empty place.
  float estimate;
};

class NeighbourLists {
 public:
  NeighbourLists(std::size_t size, std::size_t length, const Executor& executor)
      : keys_(size * round_up(length, 8)),
        heads_(size),
        lists_{keys_.data(), heads_.data(), length, round_up(length, 8)} {
    const auto clear = [&](Index point) {
      std::fill_n(lists_.keys + point * lists_.stride, lists_.stride, std::bit_cast<double>(key({none, unbounded})));
      heads_[point] = {unbounded, 0};
    };
    executor.for_each(size, clear, 1 + 65536 / lists_.stride);
  }
  NeighbourLists(NeighbourLists&&) = default;

  Index size() const { return static_cast<Index>(heads_.size()); }
  std::size_t length() const { return lists_.length; }

  // Reading must not overlap with offers.
  Neighbour at(Index point, std::size_t rank) const {
    const auto bits = std::bit_cast<std::uint64_t>(lists_.keys[point * lists_.stride + rank]);
    return {static_cast<Index>(bits), std::bit_cast<float>(static_cast<std::uint32_t>(bits >> 32))};
  }
  // The last estimate, which is above any real one if the list is not full.
  float reach(Index point) const { return heads_[point].bound; }

  // Calls visit(neighbour) for the first `limit` of the list, nearest first.
  template <class Visit>
  void for_list(Index point, Visit&& visit, std::size_t limit = max_points) const {
    for (std::size_t rank = 0, end = std::min(limit, length()); rank < end; ++rank) {
      const Neighbour neighbour = at(point, rank);
      if (neighbour.point == none) return;
      visit(neighbour);
    }
  }

  bool holds(Index point, Index other) const {
    bool found = false;
    for_list(point, [&](Neighbour to) { found |= to.point == other; });
    return found;
  }

  // The same for a neighbour that the list was offered, without reading it.
  bool kept(Index point, Neighbour offered) const {
    if (offered.estimate != reach(point)) return offered.estimate < reach(point);
    return offered.point <= at(point, length() - 1).point;
  }

  void offer(Index point, Neighbour neighbour) { kernels_.offer(lists_, point, neighbour.estimate, neighbour.point); }
  void offer_both(Index point, Neighbour neighbour) {
    offer(point, neighbour);
    offer(neighbour.point, {point, neighbour.estimate});
  }

  // Offers each row's estimates to its list in `to_rows`, and each column's likewise. Either may be null.
  static void offer_block(const float* estimates, std::span<const Index> rows, NeighbourLists* to_rows,
                          std::span<const Index> columns, NeighbourLists* to_columns) {
    const auto side = [](std::span<const Index> points, NeighbourLists* lists) {
      return ListKernels::Side{points.data(), points.size(), lists ? &lists->lists_ : nullptr};
    };
    (to_rows ? to_rows : to_columns)->kernels_.offer_block(estimates, side(rows, to_rows), side(columns, to_columns));
  }

  static std::uint64_t key(Neighbour neighbour) {
    return std::uint64_t{std::bit_cast<std::uint32_t>(neighbour.estimate)} << 32 |
           static_cast<std::uint32_t>(neighbour.point);
  }

 private:
  static constexpr float unbounded = std::numeric_limits<float>::max();

  Buffer<double> keys_;
  Buffer<ListKernels::Head> heads_;
  ListKernels::Lists lists_;
  ListKernels kernels_ = kernels<ListKernels>();
};

}  // namespace denscan::approximate

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/approximate/lists_simd.hpp"
#endif
