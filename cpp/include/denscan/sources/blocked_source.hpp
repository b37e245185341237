#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

#include "denscan/mst/listed_boruvka.hpp"
#include "denscan/neighbors/blocked/core_graph.hpp"
#include "denscan/sources/source.hpp"

namespace denscan {

// The exact source for many dimensions (see neighbors/blocked/index.hpp). Equal rows are all compared with each other:
// CopiesSource avoids that.
class BlockedSource : public NeighbourSource {
 public:
  BlockedSource(const Space& space, const Executor& executor)
      : BlockedSource(space, input_order(space.size()), executor) {}

  // A source of some of the space's rows.
  BlockedSource(const Space& space, Buffer<Index> rows, const Executor& executor)
      : index_(space, checked(std::move(rows), executor), executor) {}

  std::string name() const override { return "brute"; }
  const Metric& metric() const override { return index_.space().metric(); }
  std::span<const Index> rows() const override { return index_.rows(); }
  const Space* space() const override { return &index_.space(); }

  Buffer<double> core_distances(double min_samples, Weights weights, const Executor& executor) const override {
    Buffer<double> core(size(), infinity);
    const double total = weights.empty() ? size() : std::accumulate(weights.begin(), weights.end(), 0.0);
    if (total < min_samples) return core;
    remember(blocked::list_nearest(index_, min_samples, weights, core, executor));
    return core;
  }

  Buffer<Edge> spanning_tree(std::span<const double> core, const TieRequest* ties,
                             const Executor& executor) const override {
    if (size() < 2) return {};
    std::shared_ptr lists = remembered();
    if (!lists || !lists->of_nearest) lists = remember(blocked::list_nearest(index_, 0, {}, {}, executor));
    return blocked::ListedBoruvka::run(index_, *lists, core, ties, executor);
  }

  void visit_balls(std::span<const double> radius, const ArcVisitor& visit, const Executor& executor) const override {
    const std::shared_ptr lists = remembered();
    const auto listed = [&](Index point) { return radius[point] < (lists ? lists->unlisted[point] : 0); };
    executor.for_chunks(lists ? size() : 0, 256, [&](Index begin, Index end) {
      std::vector<Edge> arcs;
      for (Index point = begin; point < end; ++point) {
        if (!listed(point)) continue;
        lists->for_each(point, [&](Index other, double distance) {
          if (distance <= radius[point]) arcs.push_back({point, other, distance});
        });
      }
      if (!arcs.empty()) visit(arcs);
    });
    const Buffer<Index> centres = blocked::points_where(index_, std::not_fn(listed), executor);
    blocked::for_batches(index_, centres, executor, [&](blocked::Search& search, std::span<const Index> points) {
      blocked::Balls<>::visit(search, points, [&](Index point) { return radius[point]; }, visit);
    });
  }

  void ball(Index centre, double radius, std::vector<Edge>& arcs) const override {
    const Executor executor(1);
    blocked::Search search(index_, {&centre, 1}, executor);
    const auto append = [&](std::span<const Edge> found) { arcs.insert(arcs.end(), found.begin(), found.end()); };
    blocked::Balls<>::visit(search, {&centre, 1}, [&](Index) { return radius; }, append);
  }

  CoreGraph core_graph(double radius, double min_samples, Weights weights, const Executor& executor) const override {
    CoreGraph graph{Buffer<std::uint8_t>(size()), ConcurrentUnionFind(size())};
    remember(blocked::find_cores(index_, radius, min_samples, weights, graph.is_core, executor));
    blocked::join_cores(index_, radius, graph, executor);
    return graph;
  }

  // The k nearest other points of each of the given points, as arcs in order of distance, then number: those of
  // points[i] start at i * k.
  Buffer<Edge> nearest(std::span<const Index> points, std::size_t k, const Executor& executor) const {
    check_count(k, size() - 1);
    const auto start = [&](std::span<const Index>, std::span<const Index> batch) {
      return blocked::Search(index_, batch, executor);
    };
    Buffer<Edge> arcs = nearest_in_order(points, k, start, executor);
    executor.for_each(arcs.size(), [&](Index i) { arcs[i].a = points[arcs[i].a]; });
    return arcs;
  }

  // The same for `count` new points, where locate(i, out) writes the coordinates of query i as the source's Space
  // would. An arc runs from a query's number to a point.
  Buffer<Edge> nearest(std::size_t count, blocked::Locate locate, std::size_t k, const Executor& executor) const {
    check_count(k, size());
    const blocked::Summaries queries = index_.summarise(count, std::move(locate), executor);
    Buffer<Index> homes(count);
    executor.for_each(count, [&](Index query) { homes[query] = index_.nearest_leaf(queries, query); }, 256);
    const auto start = [&](std::span<const Index> batch, std::span<const Index> leaves) {
      return blocked::Search(index_, queries, batch, leaves, executor);
    };
    return nearest_in_order(homes, k, start, executor);
  }

 private:
  static Buffer<Index> checked(Buffer<Index> rows, const Executor& executor) {
    if (rows.empty()) throw std::invalid_argument("there are no points");
    executor.stage("building the index");
    return rows;
  }

  static void check_count(std::size_t k, std::size_t most) {
    if (k < 1 || k > most)
      throw std::invalid_argument("the number of neighbours must be from 1 to the number of other points");
  }

  // Runs the queries in order of their keys, in the batches that start(queries, their keys) sets up.
  template <class Start>
  Buffer<Edge> nearest_in_order(std::span<const Index> keys, std::size_t k, const Start& start,
                                const Executor& executor) const {
    Buffer<Index> order = input_order(static_cast<Index>(keys.size()));
    sort_by_key(std::span(order), [&](Index query) { return static_cast<std::uint64_t>(keys[query]); }, executor);
    Buffer<Edge> arcs(keys.size() * k);
    const std::size_t batch_size =
        std::min(blocked::Nearest::batch_limit(k), blocked::Search::batch_size(index_, keys.size(), executor));
    executor.for_chunks(keys.size(), batch_size, [&](std::size_t begin, std::size_t end) {
      const auto batch = std::span<const Index>(order).subspan(begin, end - begin);
      std::vector<Index> batch_keys;
      for (const Index query : batch) batch_keys.push_back(keys[query]);
      blocked::Search search = start(batch, batch_keys);
      blocked::Nearest goal(search, k);
      search.run(goal);
      for (Index i = 0; i < search.size(); ++i) {
        for (Edge* arc = &arcs[batch[i] * k]; const auto& found : goal.result(i))
          *arc++ = {batch[i], found.point, found.distance};
      }
    });
    return arcs;
  }

  std::shared_ptr<const blocked::NeighbourLists> remember(blocked::NeighbourLists lists) const {
    const std::lock_guard lock(mutex_);
    return lists_ = std::make_shared<blocked::NeighbourLists>(std::move(lists));
  }

  std::shared_ptr<const blocked::NeighbourLists> remembered() const {
    const std::lock_guard lock(mutex_);
    return lists_;
  }

  blocked::BlockIndex index_;
  mutable std::shared_ptr<const blocked::NeighbourLists> lists_;  // From the latest pass. They change no result.
  mutable std::mutex mutex_;
};

}  // namespace denscan
