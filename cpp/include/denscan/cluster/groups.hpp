#pragma once

// One method on many independent groups of rows, such as the datasets of a localization experiment.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/space/space.hpp"
#include "denscan/support/labels.hpp"
#include "denscan/support/sort.hpp"

namespace denscan {

// Positions of `dim` coordinates each, and the group of each row. No groups means that all rows are in group 0.
struct GroupedPoints {
  std::span<const double> values;
  std::size_t dim;
  std::span<const std::int64_t> groups;

  std::size_t size() const { return values.size() / dim; }
  std::int64_t group(Index row) const { return groups.empty() ? 0 : groups[row]; }
  std::span<const double> operator[](Index row) const { return values.subspan(row * dim, dim); }
  bool is_finite(Index row) const {
    return std::ranges::all_of((*this)[row], [](double value) { return std::isfinite(value); });
  }
};

// A stable sort of rows by their keys. Without keys they stay as they are.
inline void sort_rows(Buffer<Index>& rows, std::span<const std::int64_t> keys, const Executor& executor) {
  if (keys.empty() || std::ranges::is_sorted(rows, {}, [&](Index row) { return keys[row]; })) return;
  struct Item {
    std::uint64_t key;
    Index row;
  };
  Buffer<Item> items(rows.size());
  executor.for_each(rows.size(), [&](Index i) { items[i] = {keys[rows[i]] ^ (std::uint64_t{1} << 63), rows[i]}; });
  sort_by_key(std::span(items), [](const Item& item) { return item.key; }, executor);
  executor.for_each(rows.size(), [&](Index i) { rows[i] = items[i].row; });
}

// Where each run of equal keys among 0..n-1 starts, and then n.
template <class Key>
std::vector<std::size_t> run_starts(std::size_t n, const Key& key) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < n; ++i) {
    if (i == 0 || key(i) != key(i - 1)) starts.push_back(i);
  }
  starts.push_back(n);
  return starts;
}

// Calls job(run, executor) for each run. Small runs go side by side with a thread each, which costs no hand-overs. A
// run that would leave the other threads waiting gets them all.
inline void for_each_run(std::span<const std::size_t> starts,
                         const std::function<void(std::size_t, const Executor&)>& job, const Executor& executor) {
  const auto length = [&](std::size_t run) { return starts[run + 1] - starts[run]; };
  std::vector<std::size_t> order(starts.size() - 1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, length);
  std::size_t next = 0;
  for (std::size_t left = starts.back(); next < order.size(); left -= length(order[next++])) {
    const std::size_t size = length(order[next]);
    if (size < 4096 || size * 2 * executor.threads() <= left) break;
    job(order[next], executor);
  }
  executor.for_each(order.size() - next, [&](Index i) { job(order[next + i], Executor::inside(executor)); }, 1);
}

struct GroupLabels {
  Buffer<std::ptrdiff_t> labels;         // Noise, or below the number of points.
  std::vector<double> stability, birth;  // Per label, from HDBSCAN* alone.
};

using GroupMethod = std::function<GroupLabels(const Space&, const Executor&)>;

struct GroupClusters {
  Buffer<std::int64_t> ids;  // Per row: 0 for noise, else from 1 in the order of each cluster's first row in its group.
  std::size_t nonfinite = 0;
  // Per cluster, by ascending group and then id.
  std::vector<std::int64_t> sizes;
  std::vector<double> stability, birth;
};

// Rows that are not finite take no part, and clusters below `min_size` become noise.
inline GroupClusters cluster_groups(const GroupedPoints& points, const GroupMethod& method, std::size_t min_size,
                                    const Executor& executor) {
  const auto takes_part = [&](Index row, Index& item) { return item = row, points.is_finite(row); };
  Buffer<Index> rows = collect<Index>(points.size(), takes_part, executor);
  sort_rows(rows, points.groups, executor);
  const auto starts = run_starts(rows.size(), [&](std::size_t i) { return points.group(rows[i]); });

  GroupClusters all{Buffer<std::int64_t>(points.size(), 0), points.size() - rows.size(), {}, {}, {}};
  std::vector<GroupClusters> parts(starts.size() - 1);
  const auto cluster_one = [&](std::size_t group, const Executor& threads) {
    const std::span<const Index> members(&rows[starts[group]], starts[group + 1] - starts[group]);
    const std::size_t n = members.size(), dim = points.dim;
    if (n < min_size) return;
    const bool in_place = static_cast<std::size_t>(members.back() - members.front()) == n - 1;
    Buffer<double> gathered(in_place ? 0 : n * dim);
    if (!in_place) threads.for_each(n, [&](Index i) { std::ranges::copy(points[members[i]], &gathered[i * dim]); });
    const double* values = in_place ? points[members.front()].data() : gathered.data();
    GroupLabels found = method(Space(Points(values, n, dim), Metric{}, threads), threads);

    Buffer<Index> counts(n + 1, 0);
    for (const std::ptrdiff_t label : found.labels) ++counts[label + 1];
    threads.for_each(n, [&](Index i) {
      if (static_cast<std::size_t>(counts[found.labels[i] + 1]) < min_size) found.labels[i] = noise;
    });
    for (const Index label : number_by_first_row(found.labels, n, threads)) {
      parts[group].sizes.push_back(counts[label + 1]);
      if (found.birth.empty()) continue;
      parts[group].stability.push_back(found.stability[label]);
      parts[group].birth.push_back(found.birth[label]);
    }
    threads.for_each(n, [&](Index i) { all.ids[members[i]] = found.labels[i] + 1; });
  };
  for_each_run(starts, cluster_one, executor);

  for (const GroupClusters& part : parts) {
    all.sizes.insert(all.sizes.end(), part.sizes.begin(), part.sizes.end());
    all.stability.insert(all.stability.end(), part.stability.begin(), part.stability.end());
    all.birth.insert(all.birth.end(), part.birth.begin(), part.birth.end());
  }
  return all;
}

}  // namespace denscan
