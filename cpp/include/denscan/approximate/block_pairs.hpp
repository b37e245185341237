#pragma once

// Two blocks of consecutive points between which the lists already hold many edges probably have more. So the pairs of
// blocks are compared in full, the best connected first, and none twice. This runs at the speed of a matrix product,
// and needs nothing from a neighbour's neighbours, which in noisy data say little.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "denscan/approximate/gauge.hpp"
#include "denscan/approximate/groups.hpp"
#include "denscan/support/sort.hpp"

namespace denscan::approximate {

class BlockPairs {
 public:
  BlockPairs(const Gauge& gauge, NeighbourLists& lists, const Executor& executor)
      : gauge_(gauge), lists_(lists), executor_(executor), compared_((lists.size() + block - 1) / block) {}

  // Estimates about `budget` pairs of points, or fewer if those cover nearly all edges. Returns their number.
  std::size_t run(std::size_t budget) {
    std::vector<Edge> pairs = connected_pairs();
    double edges = 0;
    for (const Edge& pair : pairs) edges += pair.weight;
    sort_by_key(std::span(pairs), [](const Edge& pair) { return ~static_cast<std::uint32_t>(pair.weight); }, executor_);
    std::size_t taken = 0;
    for (double left = edges; taken < pairs.size() && taken * block * block < budget && left > edges * 0.08;) {
      left -= pairs[taken++].weight;
    }
    const Groups partners(compared_.size(), [&](auto add) {
      for (const Edge& pair : std::span(pairs).first(taken)) add(pair.a, pair.b);
    });
    const Buffer<Index> points = all_points(lists_.size());
    const auto members = [&](Index b) { return slice(std::span(points), b * block, block); };
    const auto join = [&](Index a) {
      std::vector<Index> others(partners[a].begin(), partners[a].end()), rows;
      std::ranges::sort(others);
      compared_[a].insert(compared_[a].end(), others.begin(), others.end());
      Scanner scanner(gauge_, executor_);
      for (const Index b : others) {
        if (b == a) scanner.join_head(members(a), lists_);
        if (b != a) rows.insert(rows.end(), members(b).begin(), members(b).end());
      }
      if (!rows.empty()) scanner.join(members(a), rows, lists_);
    };
    executor_.for_each(compared_.size(), join, 1);
    return taken * block * block;
  }

 private:
  static constexpr std::size_t block = block_columns;

  // The pairs of blocks a <= b that are still to compare, weighted by the listed edges between them.
  std::vector<Edge> connected_pairs() const {
    const std::size_t blocks = compared_.size(), chunk = 1 + blocks / 256;
    std::vector<std::vector<Edge>> found((blocks + chunk - 1) / chunk);
    executor_.for_chunks(blocks, chunk, [&](Index begin, Index end) {
      std::vector<Index> count(blocks, 0), touched;
      for (Index a = begin; a < end; ++a) {
        for (Index point = a * block; point < std::min<Index>((a + 1) * block, lists_.size()); ++point) {
          lists_.for_list(point, [&](Neighbour to) {
            if (count[to.point / block]++ == 0) touched.push_back(to.point / block);
          });
        }
        for (const Index b : touched) {
          found[begin / chunk].push_back(
              {std::min(a, b), std::max(a, b), static_cast<double>(std::exchange(count[b], 0))});
        }
        touched.clear();
      }
    });
    std::vector<Edge> pairs;
    for (const std::vector<Edge>& part : found) pairs.insert(pairs.end(), part.begin(), part.end());
    for (Index a = 0; a < std::ssize(compared_); ++a) {
      for (const Index b : compared_[a]) pairs.push_back({a, b, -infinity});
    }
    const auto ends = [](const Edge& pair) { return std::uint64_t(pair.a) << 32 | pair.b; };
    sort_by_key(std::span(pairs), ends, executor_);
    for (std::size_t i = 1; i < pairs.size(); ++i) {
      if (ends(pairs[i]) == ends(pairs[i - 1])) pairs[i].weight += std::exchange(pairs[i - 1].weight, 0);
    }
    std::erase_if(pairs, [](const Edge& pair) { return pair.weight <= 0; });
    return pairs;
  }

  const Gauge& gauge_;
  NeighbourLists& lists_;
  const Executor& executor_;
  std::vector<std::vector<Index>> compared_;
};

}  // namespace denscan::approximate
