#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "denscan/neighbors/arcs.hpp"
#include "denscan/neighbors/kd/layout.hpp"
#include "denscan/space/space.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/neighbors/kd/kernels_simd.hpp"
#endif

namespace denscan {

// A packed kd-tree for passes in which every point is a query (see kd/layout.hpp). Points are numbered in tree order.
class KdTree {
 public:
  KdTree(const Space& space, const Executor& executor)
      : kernels_(denscan::kernels<kd::Kernels>(space.dim(), space.metric().norm())) {
    if (space.size() == 0) throw std::invalid_argument("there are no points");
    require_memory(space.size() * (16 * space.dim() + 64));
    executor.stage("building the tree");
    lay_out(space);
    order_points(space, executor);
    complete_boxes(executor);
  }
  KdTree(const KdTree&) = delete;

  Index size() const { return layout_.size; }
  Index leaves() const { return layout_.leaves; }
  Index nodes() const { return layout_.first_node[layout_.levels]; }
  std::size_t padded_size() const { return 8 * static_cast<std::size_t>(leaves()); }
  std::span<const Index> rows() const { return std::span(rows_).first(size()); }
  const kd::Layout& layout() const { return layout_; }
  const kd::Kernels& kernels() const { return kernels_; }

  double coordinate(std::size_t point, std::size_t axis) const {
    return points_[(point / 8 * layout_.dim + axis) * 8 + point % 8];
  }

  // How many nodes of a level hold points.
  Index nodes_on(int level) const { return ((leaves() - 1) >> 3 * level) + 1; }

  // Calls fold(node, first child) for the nodes of levels [low, high) above the leaves [begin, end), bottom up.
  template <class Fold>
  void for_ancestors(Index begin, Index end, int low, int high, const Fold& fold) const {
    for (int level = std::max(low, 1); level < std::min(high, layout_.levels); ++level) {
      for (Index j = begin >> 3 * level; j <= (end - 1) >> 3 * level; ++j) {
        fold(layout_.first_node[level] + j, layout_.first_node[level - 1] + 8 * j);
      }
    }
  }

  // Calls work(begin, end) for all leaves, a few at a time between polls, since one search may cross the whole tree.
  template <class Work>
  void in_steps(Index begin, Index end, const Executor& executor, const Work& work) const {
    const Index step = static_cast<Index>(std::clamp<std::size_t>((1 << 28) / (padded_size() * cost()), 1, 64));
    for (; begin < end; begin += step) {
      executor.poll();
      work(begin, std::min(end, begin + step));
    }
  }

  template <class Work>
  void for_leaves(const Executor& executor, const Work& work) const {
    executor.for_chunks(leaves(), leaves() < 256 && cost() <= 3 ? 256 : 64, [&](std::size_t begin, std::size_t end) {
      in_steps(static_cast<Index>(begin), static_cast<Index>(end), executor, work);
    });
  }

  // A copy that covers whole leaves, or nothing for no values.
  Buffer<double> padded(std::span<const double> values, double filler, const Executor& executor) const {
    Buffer<double> copy(values.empty() ? 0 : padded_size());
    executor.for_chunks(values.size(), 65536, [&](std::size_t begin, std::size_t end) {
      std::copy(&values[begin], &values[begin] + (end - begin), &copy[begin]);
    });
    std::fill(copy.begin() + values.size(), copy.end(), filler);
    return copy;
  }

  Buffer<double> core_distances(double min_samples, std::span<const double> weights, const Executor& executor) const {
    const Buffer<double> leaf_weights = padded(weights, 0, executor);
    Buffer<double> core(padded_size());
    for_leaves(executor, [&](Index begin, Index end) {
      Buffer<double> memory;
      const auto grow = [](kd::Scratch& scratch) {
        auto& owner = *static_cast<Buffer<double>*>(scratch.owner);
        owner.resize(2 * owner.size() + 4096);
        scratch.values = owner.data(), scratch.capacity = owner.size();
      };
      kd::Scratch scratch{nullptr, 0, grow, &memory};
      kernels_.core_distances(layout_, begin, end, weights.empty() ? std::ceil(min_samples) : min_samples,
                              weights.empty() ? nullptr : leaf_weights.data(), scratch, core.data());
    });
    core.resize(size());
    return core;
  }

  // The kernels' exclusive form of a radius.
  static double bound_of(double radius) {
    if (radius < 0 || radius == infinity) return radius;
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(radius + 0.0) + 1);
  }

  // Visits the arcs within radius(point) of the points of leaves [begin, end); with a forest, those that leave it.
  template <class Radius>
  void visit_balls(Index begin, Index end, const Radius& radius, const kd::Forest* forest,
                   const ArcVisitor& visit) const {
    kd::ArcQueue queue;
    queue.size = 0, queue.receiver = &visit;
    queue.flush = [](const Edge* arcs, std::size_t count, const void* receiver) {
      (*static_cast<const ArcVisitor*>(receiver))({arcs, count});
    };
    for (Index leaf = begin; leaf < end; ++leaf) {
      double bounds[8];
      bool any = false;
      for (Index j = 0, point = 8 * leaf; j < 8; ++j, ++point) {
        any |= (bounds[j] = point < size() ? bound_of(radius(point)) : -1) > 0;
      }
      if (any) kernels_.balls(layout_, leaf, bounds, forest, queue);
    }
    if (queue.size > 0) visit({queue.arcs, queue.size});
  }

 private:
  std::size_t cost() const { return layout_.dim * (layout_.norm == Norm::power ? 200 : 1); }

  void lay_out(const Space& space) {
    layout_.size = space.size(), layout_.leaves = (space.size() + 7) / 8;
    layout_.dim = space.dim(), layout_.norm = space.metric().norm(), layout_.p = space.metric().p;
    for (Index count = 9; count > 8; ++layout_.levels) {
      count = nodes_on(layout_.levels);
      layout_.first_node[layout_.levels + 1] = layout_.first_node[layout_.levels] + (count + 7) / 8 * 8;
    }
    points_.resize((padded_size() + 8) * layout_.dim);
    boxes_.resize(nodes() * layout_.dim * 2);
    rows_.resize(padded_size());
    layout_.points = points_.data(), layout_.boxes = boxes_.data();
  }

  void order_points(const Space& space, const Executor& executor) {
    // An odd number of cache lines between the columns keeps them out of each other's cache sets.
    const std::size_t n = padded_size(), dim = layout_.dim, stride = n | 8;
    Buffer<double> values(dim * stride);
    Buffer<Index> spare_rows(n);
    Buffer<std::uint8_t> goes_left(n / 8);
    const kd::Columns columns{
        dim,          stride, {values.data(), points_.data()}, {rows_.data(), spare_rows.data()}, goes_left.data(),
        boxes_.data()};
    executor.for_each(
        n,
        [&](Index row) {
          rows_[row] = row;
          if (row < size()) return space.coordinates(row, &values[row], stride);
          for (std::size_t axis = 0; axis < dim; ++axis) values[axis * stride + row] = infinity;
        },
        1 + 32768 / dim);

    // Breadth first until every thread has work, then depth first, which stays in the cache.
    std::vector<Range> ranges{{0, n, 0}};
    const std::size_t share = std::max<std::size_t>(n / (4 * executor.threads()), in_cache);
    while (ranges[0].end > share) {
      std::vector<Range> halves(2 * ranges.size());
      executor.for_each(
          ranges.size(),
          [&](Index r) {
            halves[2 * r] = ranges[r];
            if (ranges[r].end - ranges[r].begin > share) halves[2 * r + 1] = split(columns, halves[2 * r]);
          },
          1);
      std::erase_if(halves, [](const Range& range) { return range.end == 0; });
      ranges = std::move(halves);
    }
    executor.for_each(ranges.size(), [&](Index r) { finish(columns, ranges[r], executor); }, 1);

    executor.for_each(
        leaves(),
        [&](std::size_t leaf) {
          for (std::size_t axis = 0; axis < dim; ++axis)
            std::copy_n(&values[axis * stride + 8 * leaf], 8, &points_[(leaf * dim + axis) * 8]);
        },
        1 + 8192 / dim);
    const double* last = &points_[(n - 8) * dim];
    for (std::size_t i = 0; i < 8 * dim; ++i) points_[n * dim + i] = last[last[i] < infinity ? i : i / 8 * 8];
  }

  struct Range {
    std::size_t begin = 0, end = 0;
    int side = 0;
  };
  static constexpr std::size_t in_cache = 1024;

  // Leaves the left part in `range`. Its size is a power of two, so that every eight siblings form a subtree.
  Range split(const kd::Columns& columns, Range& range) const {
    const Range right{range.begin + std::bit_floor(range.end - range.begin - 1), range.end, 1 - range.side};
    kernels_.split(columns, range.begin, right.begin, range.end, range.side);
    range = {range.begin, right.begin, right.side};
    return right;
  }

  void finish(const kd::Columns& columns, Range range, const Executor& executor) const {
    executor.poll();
    if (range.end - range.begin <= in_cache) return kernels_.finish(columns, range.begin, range.end, range.side);
    const Range right = split(columns, range);
    finish(columns, range, executor);
    finish(columns, right, executor);
  }

  void complete_boxes(const Executor& executor) {
    const std::size_t dim = layout_.dim;
    const auto box = [&](std::size_t node) { return &boxes_[node / 8 * dim * 16 + node % 8]; };
    for (int level = 0; level < layout_.levels; ++level) {
      const Index first = layout_.first_node[level];
      for (Index node = first + nodes_on(level); node < layout_.first_node[level + 1]; ++node) {
        for (std::size_t axis = 0; axis < dim; ++axis)
          box(node)[axis * 16] = infinity, box(node)[axis * 16 + 8] = -infinity;
      }
      if (level == 0) continue;
      executor.for_each(
          nodes_on(level),
          [&](Index j) {
            const double* children = box(layout_.first_node[level - 1] + 8 * j);
            for (std::size_t at = 0; at < dim * 16; at += 16) {
              box(first + j)[at] = std::ranges::min(std::span(children + at, 8));
              box(first + j)[at + 8] = std::ranges::max(std::span(children + at + 8, 8));
            }
          },
          2048);
    }
  }

  kd::Kernels kernels_;
  kd::Layout layout_{};
  Buffer<double> points_, boxes_;
  Buffer<Index> rows_;
};

}  // namespace denscan
