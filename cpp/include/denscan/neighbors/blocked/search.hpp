#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/margins.hpp"
#include "denscan/neighbors/distance_blocks.hpp"
#include "denscan/support/sort.hpp"

namespace denscan::blocked {

// The points of a leaf that may be within a query's radius.
struct Hits {
  Index first;  // The leaf's first point.
  Mask mask;
  Interval bounds[leaf_size];  // Set for the bits of the mask.
};

// What a search is for. Queries are numbered within their batch. A goal hides the members that it needs to.
struct Goal {
  // Whether no query of the batch has a use for the leaf.
  bool skips(std::size_t /*leaf*/) { return false; }
  // The points of the leaf that the query has a use for.
  Mask wanted(Index /*query*/, std::size_t /*leaf*/) { return ~Mask{0}; }
  // Returns the hits that the bounds do not settle. Each comes back, before run() ends, to the goal's
  // measured(query, point, distance), even if it is out of range.
  Mask screen(Index /*query*/, const Hits& hits) { return hits.mask; }
};

// One pass of a batch of queries over the index, nearest leaves first. Each query has a radius, which its goal may
// shrink on the way. The queries should lie close together, so that they share the leaves that they load.
class Search {
 public:
  // A batch of the index's own points. None finds itself.
  Search(const BlockIndex& index, std::span<const Index> points, const Executor& executor)
      : Search(index, index.summaries(), points.size(), executor) {
    for (Index query = 0; query < size(); ++query) {
      self_[query] = points[query];
      enter(query, index.items()[points[query]], points[query] / leaf_size);
    }
  }

  // A batch of other points, each with a leaf to start from.
  Search(const BlockIndex& index, const Summaries& summaries, std::span<const Index> items,
         std::span<const Index> homes, const Executor& executor)
      : Search(index, summaries, items.size(), executor) {
    for (Index query = 0; query < size(); ++query) enter(query, items[query], homes[query]);
  }

  // Large enough to pay for loading a leaf, small enough for the cache and to give every thread several.
  static std::size_t batch_size(const BlockIndex& index, std::size_t queries, const Executor& executor) {
    const std::size_t most = std::clamp<std::size_t>((1 << 22) / index.space().dim(), 8, 256);
    return std::min(most, leaf_size * (1 + queries / (8 * leaf_size * executor.threads())));
  }

  Index size() const { return static_cast<Index>(items_.size()); }
  const Margins& margins() const { return margins_; }
  // How often a query has met a leaf in the last filter, which takes most of the time.
  std::size_t comparisons() const { return comparisons_; }

  // A negative radius ends the query's search.
  void set_radius(Index query, double radius) {
    reach_[query] = margins_.reach(std::max(radius, 0.0));
    limit_[query] = radius < 0 ? -1 : margins_.limit(reach_[query], length_[query]);
    sketch_limit_[query] = limit_[query] - squared_[query];
  }

  // Exact distances from a query to points.
  void measure(Index query, std::span<const Index> points, double* out) {
    summaries_.locate(items_[query], point_.data());
    for (std::size_t first = 0; first < points.size(); first += leaf_size) {
      Index rows[leaf_size];
      const std::size_t count = std::min(leaf_size, points.size() - first);
      for (std::size_t j = 0; j < count; ++j) rows[j] = index_.rows()[points[first + j]];
      scattered_(point_.data(), {rows, count}, out + first);
      spend(count);
    }
  }

  template <class G>
  void run(G& goal) {
    if (std::ranges::max(limit_) < 0) return;
    for (Index first = 0, end; first < size(); first = end) {
      for (end = first; end < size() && home_[end] == home_[first];) ++end;
      if (goal.skips(home_[first])) continue;
      std::size_t count = 0;
      for (Index query = first; query < end; ++query) chosen_[count] = query, count += limit_[query] >= 0;
      visit_leaf(home_[first], count, goal);
    }
    for (const Index group : nearest_groups()) visit_group(group, goal);
    for (Index query = 0; query < size(); ++query) flush(query, goal);
  }

 private:
  static constexpr std::size_t queue_size = 8;  // Scattered rows are measured eight at a time.

  Search(const BlockIndex& index, const Summaries& summaries, std::size_t size, const Executor& executor)
      : index_(index), summaries_(summaries), executor_(executor), dim_(index.sketch_dim()), items_(size) {}

  void enter(Index query, Index item, Index home) {
    float* sketch = &sketches_[query * dim_];
    std::copy_n(&summaries_.sketches[item * dim_], dim_, sketch);
    items_[query] = item, home_[query] = home;
    length_[query] = summaries_.lengths[item], squared_[query] = dot(sketch, sketch, dim_);
    set_radius(query, infinity);
  }

  void spend(std::size_t distances) {
    if ((spent_ += distances * point_.size()) < 1 << 18) return;
    spent_ = 0;
    executor_.poll();
  }

  // For each of `fan` boxes, sums the queries' distances and notes whether any reaches it.
  void tally(const float* __restrict distances, std::span<const Index> queries, float* __restrict total,
             int* __restrict in_reach) const {
    for (const Index query : queries) {
      const float limit = limit_[query];
#pragma GCC unroll 4  // Unrolled in full, GCC would not vectorize it.
      for (std::size_t j = 0; j < fan; ++j) total[j] += distances[j], in_reach[j] |= distances[j] <= limit;
      distances += fan;
    }
  }

  // Also fills to_groups_.
  std::vector<Index> nearest_groups() {
    const std::size_t groups = index_.groups(), padded = (groups + fan - 1) / fan * fan;
    std::iota(chosen_.begin(), chosen_.end(), 0);
    to_groups_.resize(padded * size());
    std::vector<float> total(padded);
    std::vector<int> in_reach(padded);
    for (std::size_t first = 0; first < groups; first += fan) {
      float* distances = &to_groups_[first * size()];
      kernels_.boxes(sketches_.data(), dim_, chosen_.data(), size(), index_.group_boxes(first), distances);
      tally(distances, chosen_, &total[first], &in_reach[first]);
    }
    const Index home = home_[size() / 2] / fan;
    std::vector<Index> order;
    for (std::size_t group = 0; group < groups; ++group) {
      if (in_reach[group]) order.push_back(static_cast<Index>(group));
    }
    total[home] = -1;
    std::ranges::sort(order, {}, [&](Index group) { return total[group]; });
    return order;
  }

  template <class G>
  void visit_group(std::size_t group, G& goal) {
    const float* to_group = &to_groups_[group / fan * fan * size() + group % fan];
    std::size_t near = 0, count = 0;
    for (Index query = 0; query < size(); ++query) near_[near] = query, near += to_group[query * fan] <= limit_[query];
    if (near == 0) return;
    std::size_t places[fan];
    for (std::size_t place = 0; place < std::min(fan, index_.leaves() - group * fan); ++place) {
      if (!goal.skips(group * fan + place)) places[count++] = place;
    }
    if (count == 0) return;
    kernels_.boxes(sketches_.data(), dim_, near_.data(), near, index_.leaf_boxes(group), to_leaves_.data());
    float total[fan] = {};
    int in_reach[fan] = {};
    tally(to_leaves_.data(), {near_.data(), near}, total, in_reach);
    count = std::remove_if(places, places + count, [&](std::size_t place) { return !in_reach[place]; }) - places;
    std::ranges::sort(places, places + count, {}, [&](std::size_t place) { return total[place]; });
    for (const std::size_t place : std::span(places, count)) {
      const auto leaf = static_cast<Index>(group * fan + place);
      std::size_t chosen = 0;
      for (std::size_t i = 0; i < near; ++i) {
        const Index query = chosen_[chosen] = near_[i];
        chosen += (to_leaves_[i * fan + place] <= limit_[query]) & (home_[query] != leaf);
      }
      if (chosen > 0) visit_leaf(leaf, chosen, goal);
    }
  }

  // Takes the first `count` queries of chosen_ through the cascade.
  template <class G>
  void visit_leaf(std::size_t leaf, std::size_t count, G& goal) {
    const Mask present = ~Mask{0} >> (leaf_size - index_.size_of(leaf));
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Index query = chosen_[kept] = chosen_[i];
      kept += (masks_[kept] = present & goal.wanted(query, leaf)) != 0;
    }
    if (kept == 0) return;
    spend(kept);
    Hits hits;
    hits.first = static_cast<Index>(leaf * leaf_size);
    std::size_t open = 0;
    // Leaves the hits that need measuring in chosen_ and masks_, behind those being read.
    const auto offer = [&](Index query, Mask mask, const auto& bounds) {
      if (const auto own = static_cast<std::size_t>(self_[query] - hits.first); own < leaf_size)
        mask &= ~(Mask{1} << own);
      for_bits(hits.mask = mask, [&](int j) { hits.bounds[j] = bounds(j); });
      chosen_[open] = query;
      open += (masks_[open] = goal.screen(query, hits)) != 0;
    };
    if (index_.complete()) {
      compare_sketches(leaf, kept);
      for (std::size_t i = 0; i < kept; ++i) {
        const Mask mask = masks_[i] & found_[i];
        if (!mask) continue;
        const Index query = chosen_[i];
        offer(query, mask, [&](int j) {
          return margins_.of_sketches(estimates_[i * leaf_size + j] + squared_[query],
                                      length_[query] + index_.lengths()[hits.first + j]);
        });
      }
    } else {
      kept = thin_by_sketches(leaf, kept);
      for (std::size_t i = 0; i < kept; ++i) chosen_items_[i] = items_[chosen_[i]];
      index_.byte_panels().estimates(summaries_.bytes, {chosen_items_.data(), kept}, leaf, estimates_.data());
      const QuantizedKernels::Header& columns = index_.byte_panels().header(leaf);
      for (std::size_t i = 0; i < kept; ++i) {
        const Code& row = summaries_.bytes.code(chosen_items_[i]);
        const float* estimates = &estimates_[i * leaf_size];
        const Mask mask = masks_[i] & kernels_.screen(estimates, row, columns, reach_[chosen_[i]], nullptr);
        if (!mask) continue;
        offer(chosen_[i], mask, [&](int j) { return margins_.of_codes(estimates[j], row, columns, j); });
      }
    }
    comparisons_ += kept;
    if (open > 0) measure_leaf(leaf, open, goal);
  }

  void compare_sketches(std::size_t leaf, std::size_t count) {
    kernels_.sketches(sketches_.data(), dim_, chosen_.data(), count, index_.panel(leaf), sketch_limit_.data(),
                      estimates_.data(), found_.data());
  }

  // While the sketches save less than they cost, as with text embeddings, most leaves go straight to the bytes.
  std::size_t thin_by_sketches(std::size_t leaf, std::size_t count) {
    if (gain_ < 0 && ++leaves_unthinned_ % 16 != 0) return count;
    compare_sketches(leaf, count);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      chosen_[kept] = chosen_[i];
      kept += (masks_[kept] = masks_[i] & found_[i]) != 0;
    }
    gain_ = gain_ / 2 + static_cast<double>((count - kept) * point_.size()) - static_cast<double>(4 * count * dim_);
    return kept;
  }

  // Where the filters leave much, as among near-duplicates, whole blocks are several times cheaper than single pairs.
  template <class G>
  void measure_leaf(std::size_t leaf, std::size_t count, G& goal) {
    const auto first = static_cast<Index>(leaf * leaf_size);
    const auto crowded = [&](Mask mask) {
      return std::popcount(mask) >= 10 && index_.space().metric().norm() != Norm::power;
    };
    std::size_t pairs = 0, dense = 0;
    for (std::size_t i = 0; i < count; ++i) pairs += crowded(masks_[i]) ? std::popcount(masks_[i]) - 8 : 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Index query = chosen_[i];
      if (pairs > 2 * leaf_size && crowded(masks_[i])) {
        chosen_[dense] = query, masks_[dense++] = masks_[i];
        continue;
      }
      for_bits(masks_[i], [&](int j) {
        queues_[query * queue_size + queued_[query]] = first + j;
        if (++queued_[query] == queue_size) flush(query, goal);
      });
    }
    if (dense > 0) packed_.pack(index_.rows().subspan(first, index_.size_of(leaf)));
    constexpr std::size_t step = 16;
    for (std::size_t begin = 0; begin < dense; begin += step) {
      const std::size_t rows = std::min(step, dense - begin);
      const double* points[step];
      double distances[step * leaf_size];
      for (std::size_t i = 0; i < rows; ++i) points[i] = coordinates(chosen_[begin + i]);
      packed_.distances({points, rows}, distances, leaf_size);
      spend(rows * leaf_size);
      for (std::size_t i = 0; i < rows; ++i) {
        for_bits(masks_[begin + i],
                 [&](int j) { goal.measured(chosen_[begin + i], first + j, distances[i * leaf_size + j]); });
      }
    }
  }

  const double* coordinates(Index query) {
    Buffer<double>& point = points_[query];
    if (point.empty()) point.resize(point_.size()), summaries_.locate(items_[query], point.data());
    return point.data();
  }

  template <class G>
  void flush(Index query, G& goal) {
    const std::span<const Index> points(&queues_[query * queue_size], std::exchange(queued_[query], 0));
    if (points.empty()) return;
    double distances[queue_size];
    measure(query, points, distances);
    for (std::size_t j = 0; j < points.size(); ++j) goal.measured(query, points[j], distances[j]);
  }

  template <class T>
  Buffer<T> per_query(std::size_t count = 1) const {
    return Buffer<T>(items_.size() * count);
  }

  const BlockIndex& index_;
  const Summaries& summaries_;
  const Executor& executor_;
  const Kernels kernels_ = kernels<Kernels>();
  const Margins margins_{index_};
  const std::size_t dim_;

  Buffer<Index> items_, home_ = per_query<Index>(), self_ = Buffer<Index>(items_.size(), none);
  Buffer<float> sketches_ = per_query<float>(dim_), length_ = per_query<float>(), squared_ = per_query<float>();
  Buffer<float> reach_ = per_query<float>(), limit_ = per_query<float>(), sketch_limit_ = per_query<float>();

  // The queries near the current group, and those still in the running for the current leaf.
  Buffer<Index> near_ = per_query<Index>(), chosen_ = per_query<Index>(), chosen_items_ = per_query<Index>();
  Buffer<float> to_groups_, to_leaves_ = per_query<float>(fan), estimates_ = per_query<float>(leaf_size);
  Buffer<Mask> masks_ = per_query<Mask>(), found_ = per_query<Mask>();
  double gain_ = 0;
  std::size_t leaves_unthinned_ = 0, spent_ = 0, comparisons_ = 0;

  RowDistances scattered_{index_.space()};
  PackedPoints packed_{index_.space()};
  Buffer<double> point_ = Buffer<double>(index_.space().dim());
  std::vector<Buffer<double>> points_{items_.size()};
  Buffer<Index> queues_ = per_query<Index>(queue_size);
  Buffer<std::uint8_t> queued_ = Buffer<std::uint8_t>(items_.size(), 0);
};

template <class Predicate>
Buffer<Index> points_where(const BlockIndex& index, const Predicate& holds, const Executor& executor) {
  return collect<Index>(
      index.size(), [&](Index point, Index& out) { return static_cast<bool>(holds(out = point)); }, executor);
}

// Calls work(search, points) for batches of the given points, which are in ascending order.
template <class Work>
void for_batches(const BlockIndex& index, std::span<const Index> points, const Executor& executor, const Work& work,
                 std::size_t most = max_points) {
  const std::size_t size = std::min(most, Search::batch_size(index, points.size(), executor));
  executor.for_chunks(points.size(), size, [&](std::size_t begin, std::size_t end) {
    const auto batch = points.subspan(begin, end - begin);
    Search search(index, batch, executor);
    work(search, batch);
  });
}

}  // namespace denscan::blocked
