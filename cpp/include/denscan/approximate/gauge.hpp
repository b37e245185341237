#pragma once

// The one operation of every search: estimate the distances between two sets of points, and offer them to lists.

#include <algorithm>
#include <memory>
#include <span>

#include "denscan/approximate/lists.hpp"

namespace denscan::approximate {

// Up to block_columns points, laid out so that other points can stream past them. One thread uses it.
class Panel {
 public:
  virtual ~Panel() = default;
  // The points must outlive their use.
  virtual void pack(std::span<const Index> columns) = 0;
  // Writes the estimates from up to block_rows points to the first `columns` packed ones, in padded rows.
  // `out` has room for block_rows such rows.
  virtual void estimate(std::span<const Index> rows, std::size_t columns, float* out) = 0;
  // A hint that these rows come next.
  virtual void prefetch(std::span<const Index>) {}
};

// Estimates that rank pairs about as their distances do. A pair always gets the same bits, in either order.
class Gauge {
 public:
  virtual ~Gauge() = default;
  virtual std::unique_ptr<Panel> panel() const = 0;
  virtual float between(Index a, Index b) const = 0;
};

template <class T>
std::span<T> slice(std::span<T> items, std::size_t begin, std::size_t limit) {
  return items.subspan(begin, std::min(limit, items.size() - begin));
}

// A thread's panel and room for one block.
class Scanner {
 public:
  Scanner(const Gauge& gauge, const Executor& executor) : panel_(gauge.panel()), executor_(executor) {}

  // Calls use(estimates, some rows) until all rows have met the columns, of which there are at most block_columns.
  template <class Use>
  void scan(std::span<const Index> columns, std::span<const Index> rows, Use&& use) {
    panel_->pack(columns);
    stream(columns.size(), rows, use);
  }

  // Offers every pair of a column and a row to the column's list, and to the row's if `both`.
  void join(std::span<const Index> columns, std::span<const Index> rows, NeighbourLists& lists, bool both = true) {
    for (std::size_t j = 0; j < columns.size(); j += block_columns) {
      const auto packed = slice(columns, j, block_columns);
      scan(packed, rows, [&](const float* estimates, std::span<const Index> batch) {
        NeighbourLists::offer_block(estimates, batch, both ? &lists : nullptr, packed, &lists);
      });
    }
  }

  // Offers the pairs among the first block_columns points, and between those and the rest, to both lists.
  void join_head(std::span<const Index> points, NeighbourLists& lists) {
    const auto packed = slice(points, 0, block_columns);
    panel_->pack(packed);
    for (std::size_t i = 0; i < packed.size(); i += panel_lanes) {
      const auto rows = slice(packed, i, panel_lanes), columns = packed.first(i + rows.size());
      panel_->estimate(rows, columns.size(), estimates_);
      // The square on the diagonal holds each of its pairs twice.
      for (std::size_t r = 0; r < rows.size(); ++r) {
        std::fill_n(estimates_ + r * (i + panel_lanes) + i + r, panel_lanes - r, static_cast<float>(infinity));
      }
      NeighbourLists::offer_block(estimates_, rows, &lists, columns, &lists);
    }
    stream(packed.size(), points.subspan(packed.size()), [&](const float* estimates, std::span<const Index> batch) {
      NeighbourLists::offer_block(estimates, batch, &lists, packed, &lists);
    });
  }

 private:
  template <class Use>
  void stream(std::size_t columns, std::span<const Index> rows, Use&& use) {
    for (std::size_t i = 0; i < rows.size(); i += block_rows) {
      if (i % (8 * block_rows) == 0) executor_.poll();
      const auto batch = slice(rows, i, block_rows);
      panel_->prefetch(slice(rows, i + batch.size(), block_rows));
      panel_->estimate(batch, columns, estimates_);
      use(static_cast<const float*>(estimates_), batch);
    }
  }

  std::unique_ptr<Panel> panel_;
  const Executor& executor_;
  alignas(64) float estimates_[block_rows * block_columns];
};

// Offers every pair of the points to both of its lists.
inline void join_all(const Gauge& gauge, std::span<const Index> points, NeighbourLists& lists,
                     const Executor& executor) {
  executor.for_chunks(points.size(), block_columns, [&](std::size_t begin, std::size_t) {
    Scanner(gauge, executor).join_head(points.subspan(begin), lists);
  });
}

}  // namespace denscan::approximate
