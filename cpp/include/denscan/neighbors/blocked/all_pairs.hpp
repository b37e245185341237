#pragma once

#include <algorithm>
#include <bit>
#include <mutex>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/search.hpp"
#include "denscan/neighbors/blocked/shortlist.hpp"

namespace denscan::blocked {

// The shortlists of all points, for data on which boxes and sketches prune little. Each pair is estimated once and
// offered to both its points.
//
// In round x, block a meets block a xor x. So near blocks meet first, and threads seldom want the same block.
class AllPairs {
 public:
  // Whether this is less work than searching from every point, as trial(search, points) does for a few.
  template <class Trial>
  static bool pays(const BlockIndex& index, const Trial& trial, const Executor& executor) {
    constexpr std::size_t probes = 24;
    if (index.size() < 2048 || !Margins(index).informative()) return false;
    std::vector<Index> sample(probes);
    for (std::size_t i = 0; i < probes; ++i) sample[i] = sampled_row(i, probes, index.size());
    Search search(index, sample, executor);
    trial(search, sample);
    return 3 * search.comparisons() > 2 * probes * index.leaves();
  }

  // For the k nearest within a radius.
  static std::vector<Shortlist> shortlists(const BlockIndex& index, std::size_t k, double radius,
                                           const Executor& executor) {
    AllPairs pass(index, k, radius, executor);
    const std::size_t blocks = (index.leaves() + pass.block_leaves_ - 1) / pass.block_leaves_;
    std::vector<std::mutex> locks(blocks);
    executor.for_chunks(std::bit_ceil(blocks) * blocks, 4, [&](std::size_t begin, std::size_t end) {
      for (; begin < end; ++begin) {
        const std::size_t a = begin % blocks, b = a ^ begin / blocks;
        if (a > b || b >= blocks) continue;
        const std::unique_lock first(locks[a]),
            second = a == b ? std::unique_lock<std::mutex>() : std::unique_lock(locks[b]);
        pass.meet(a, b);
      }
    });
    return std::move(pass.lists_);
  }

 private:
  AllPairs(const BlockIndex& index, std::size_t k, double radius, const Executor& executor)
      : index_(index),
        executor_(executor),
        margins_(index),
        k_(k),
        lists_(index.size()),
        block_leaves_(std::clamp<std::size_t>(
            std::min(index.leaves() / (8 * executor.threads()), 8192 / index.space().dim()), 1, 8)),
        thresholds_(index.leaves() * leaf_size, 0),
        row_limits_(index.complete() ? index.size() : 0) {
    const float reach = margins_.reach(radius);
    executor.for_each(index.size(), [&](Index point) { lists_[point].ceiling = reach * reach, set_threshold(point); });
  }

  float squared(Index point) const { return index_.panel(point / leaf_size)[point % leaf_size]; }

  void set_threshold(Index point) {
    const float ceiling = lists_[point].ceiling, reach = margins_.reach(margins_.reduced(std::max(ceiling, 0.f)));
    thresholds_[point] = index_.complete() ? margins_.limit(reach, index_.lengths()[point]) : reach;
    if (index_.complete()) row_limits_[index_.items()[point]] = thresholds_[point] - squared(point);
  }

  void offer(Index point, Index first, Mask mask, const Interval* bounds) {
    Shortlist& list = lists_[point];
    if (list.abandoned()) return;
    if (list.guesses.empty()) list.guesses.reserve(3 * k_);
    const float before = list.ceiling;
    list.add(first, mask, bounds, k_, kernels_);
    if (list.guesses.size() + 2 > list.guesses.capacity()) {
      list.prune();
      if (list.guesses.size() > 4 * k_ + leaf_size) {
        list.abandon();
      } else if (4 * list.guesses.size() > 3 * list.guesses.capacity()) {
        list.guesses.reserve(2 * list.guesses.size());
      }
    }
    if (list.ceiling < before) set_threshold(point);
  }

  void meet(std::size_t a, std::size_t b) {
    const std::size_t begin = a * block_leaves_ * leaf_size;
    const auto items = index_.items().subspan(begin, std::min(block_leaves_ * leaf_size, index_.size() - begin));
    const Summaries& summaries = index_.summaries();
    constexpr std::size_t step = 48;  // Rows whose estimates stay in the first cache.
    alignas(64) float estimates[step * leaf_size];
    Mask found[step];
    Interval bounds[leaf_size];
    for (std::size_t leaf = b * block_leaves_; leaf < std::min((b + 1) * block_leaves_, index_.leaves()); ++leaf) {
      executor_.poll();
      const auto first = static_cast<Index>(leaf * leaf_size);
      const Mask present = ~Mask{0} >> (leaf_size - index_.size_of(leaf));
      // A block that meets itself sees each pair from both sides.
      const auto share = [&](Index point, Mask mask, const auto& bounds_of) {
        if (point / leaf_size == leaf) mask &= ~(Mask{1} << point % leaf_size);
        Mask mine = 0;
        for_bits(mask & present, [&](int j) {
          bounds[j] = bounds_of(j);
          mine |= Mask{bounds[j].low <= lists_[point].ceiling} << j;
          if (a != b && bounds[j].low <= lists_[first + j].ceiling) offer(first + j, point, 1, &bounds[j]);
        });
        if (mine) offer(point, first, mine, bounds);
      };
      for (std::size_t done = 0; done < items.size(); done += step) {
        const auto rows = items.subspan(done, std::min(step, items.size() - done));
        if (index_.complete()) {
          kernels_.sketches(summaries.sketches.data(), index_.sketch_dim(), rows.data(), rows.size(),
                            index_.panel(leaf), row_limits_.data(), estimates, found);
        } else {
          index_.byte_panels().estimates(summaries.bytes, rows, leaf, estimates);
        }
        for (std::size_t i = 0; i < rows.size(); ++i) {
          const auto point = static_cast<Index>(begin + done + i);
          const float* row = estimates + i * leaf_size;
          if (index_.complete()) {
            const Mask mask = found[i] | (a == b ? 0 : kernels_.within(row, squared(point), &thresholds_[first]));
            if (!mask) continue;
            share(point, mask, [&](int j) {
              return margins_.of_sketches(row[j] + squared(point),
                                          index_.lengths()[point] + index_.lengths()[first + j]);
            });
          } else {
            const Code& code = summaries.bytes.code(rows[i]);
            const QuantizedKernels::Header& columns = index_.byte_panels().header(leaf);
            const Mask mask =
                kernels_.screen(row, code, columns, thresholds_[point], a == b ? nullptr : &thresholds_[first]);
            if (!mask) continue;
            share(point, mask, [&](int j) { return margins_.of_codes(row[j], code, columns, j); });
          }
        }
      }
    }
  }

  const BlockIndex& index_;
  const Executor& executor_;
  const Kernels kernels_ = kernels<Kernels>();
  const Margins margins_;
  std::size_t k_;
  std::vector<Shortlist> lists_;
  std::size_t block_leaves_;
  Buffer<float> thresholds_;  // By point: the limit of its sketch, or its reach.
  Buffer<float> row_limits_;  // By item, as Kernels::sketches takes them.
};

}  // namespace denscan::blocked
