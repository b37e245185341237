#pragma once

// The true neighbours of a few rows, against which gauges and lists are judged.

#include <algorithm>
#include <span>
#include <vector>

#include "denscan/approximate/groups.hpp"
#include "denscan/approximate/random.hpp"
#include "denscan/approximate/renumbered.hpp"

namespace denscan::approximate {

// List i holds the `length` least estimates from queries[i] to all n points, itself included.
inline NeighbourLists scan_all(const Gauge& gauge, std::span<const Index> queries, std::size_t n, std::size_t length,
                               const Executor& executor) {
  NeighbourLists lists(queries.size(), std::min(length, n), executor);
  const Buffer<Index> points = all_points(n);
  // Threads share out the queries first, so that they seldom write to one list.
  constexpr std::size_t columns = 128, rows = 16384;
  const std::size_t panels = (queries.size() + columns - 1) / columns, pieces = (n + rows - 1) / rows;
  executor.for_chunks(panels * pieces, 1, [&](std::size_t task, std::size_t) {
    const auto packed = slice(queries, task % panels * columns, columns);
    const auto places = std::span(points).subspan(task % panels * columns, packed.size());
    const auto offer = [&](const float* estimates, std::span<const Index> batch) {
      NeighbourLists::offer_block(estimates, batch, nullptr, places, &lists);
    };
    Scanner(gauge, executor).scan(packed, slice(std::span(points), task / panels * rows, rows), offer);
  });
  return lists;
}

struct Quality {
  // The spanning tree is then too heavy by about as much.
  static constexpr double small_excess = 0.005;

  double recall;  // The share of the true k nearest neighbours that the lists hold.
  double excess;  // The share by which the distance to the k-th is too large: on average or in total, if that is more.
};

class RecallSample {
 public:
  // A row's true k nearest are taken to be among its `depth` least estimates. There must be k other rows.
  RecallSample(const Geometry& geometry, const Gauge& gauge, std::size_t k, std::size_t depth, Random random,
               const Executor& executor)
      : geometry_(&geometry), k_(k), rows_(random.sample(geometry.size(), 256)), radii_(rows_.size()) {
    const NeighbourLists candidates = scan_all(gauge, rows_, geometry.size(), depth + 1, executor);
    Buffer<Index> ranks(rows_.size() * k);
    const auto settle = [&](Index i) {
      const std::vector<double> reduced = measure(candidates, i, rows_[i]);
      std::vector<double> sorted = reduced;
      std::ranges::sort(sorted);
      radii_[i] = sorted[k - 1];
      for (std::size_t rank = 0, found = 0; found < k; ++rank) {
        if (reduced[rank] <= radii_[i]) ranks[i * k + found++] = static_cast<Index>(rank);
      }
    };
    executor.for_each(rows_.size(), settle, 8);
    const auto nearly_all = ranks.begin() + ranks.size() * 998 / 1000;
    std::ranges::nth_element(ranks, nearly_all);
    needed_length_ = *nearly_all + 1;
  }

  // How long a list of the least estimates must be to hold 99.8% of the true neighbours.
  std::size_t needed_length() const { return needed_length_; }

  // From now on the lists are in these numbers.
  void renumber(const Renumbered& geometry) {
    geometry_ = &geometry;
    for (Index& row : rows_) row = geometry.number(row);
  }

  Quality judge(const NeighbourLists& lists, const Executor& executor) const {
    struct Row {
      std::size_t found;
      double best, held;
    };
    std::vector<Row> rows(rows_.size());
    const auto judge_row = [&](Index i) {
      std::vector<double> reduced = measure(lists, rows_[i], rows_[i]);
      reduced.resize(std::max(reduced.size(), k_), infinity);
      std::ranges::sort(reduced);
      // Among tied neighbours, any will do.
      const auto found = std::upper_bound(reduced.begin(), reduced.begin() + k_, radii_[i]) - reduced.begin();
      const Metric& metric = geometry_->metric();
      rows[i] = {static_cast<std::size_t>(found), metric.distance(radii_[i]), metric.distance(reduced[k_ - 1])};
    };
    executor.for_each(rows_.size(), judge_row, 16);
    const auto excess = [](const Row& row) { return row.held > row.best ? 1 - row.best / row.held : 0; };
    Row sum{0, 0, 0};
    double excesses = 0;
    for (const Row& row : rows)
      sum.found += row.found, sum.best += row.best, sum.held += row.held, excesses += excess(row);
    const auto count = static_cast<double>(rows.size());
    return {static_cast<double>(sum.found) / (count * static_cast<double>(k_)),
            std::max(excesses / count, excess(sum))};
  }

 private:
  std::vector<double> measure(const NeighbourLists& lists, Index list, Index row) const {
    std::vector<Index> others;
    lists.for_list(list, [&](Neighbour to) {
      if (to.point != row) others.push_back(to.point);
    });
    std::vector<double> reduced(others.size());
    geometry_->measure(row, others, reduced.data());
    return reduced;
  }

  const Geometry* geometry_;
  std::size_t k_, needed_length_;
  std::vector<Index> rows_;
  std::vector<double> radii_;
};

}  // namespace denscan::approximate
