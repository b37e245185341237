#pragma once

// Agglomeration by reciprocal nearest neighbours (Murtagh 1983), with many chains growing at once.
//
// Ward, complete and average linkage are reducible: a merged cluster is no nearer to a third than the nearer of its
// parts was. So two clusters that are nearest to each other may merge at any time, and a cluster's nearest neighbour
// stays right until one of the two merges.

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "denscan/linkage/method.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"
#include "denscan/support/sort.hpp"

namespace denscan {

// Clusters are named after one of their points. Edge weights are the Criterion's values.
class ClusterSearch {
 public:
  virtual ~ClusterSearch() = default;

  // The most clusters that one call may ask about.
  virtual std::size_t batch() const = 0;
  // For each query's cluster a, sets b to a nearest other cluster and weight to their value.
  virtual void find_nearest(std::span<Edge> queries, const Executor& executor) = 0;
  // Each cluster a takes in its b. No cluster is in two pairs.
  virtual void merge(std::span<const Edge> pairs, const Executor& executor) = 0;
};

class ReciprocalMerger {
 public:
  // Merges above the height `limit` are left out.
  ReciprocalMerger(Index n, const Criterion& criterion, double limit)
      : criterion_(criterion), limit_(limit), clusters_(n), asleep_(n), credit_(n) {
    for (Index c = 0; c < n; ++c) asleep_[c] = n - 1 - c;
  }

  // Merges until at most `remaining` clusters are left. Each merge comes after those that made its parts.
  Buffer<Edge> run(ClusterSearch& search, std::size_t remaining, const Executor& executor) {
    Buffer<Edge> merges;
    merges.reserve(clusters_.size());
    while (clusters_.size() - merges.size() > remaining) {
      executor.poll(static_cast<double>(merges.size()) / static_cast<double>(clusters_.size()));
      wake_sleepers(search.batch());
      if (awake_.empty()) break;
      std::swap(queries_, awake_);
      awake_.clear();
      // Near clusters have near names, so in this order the searches and the merges stay in the cache.
      if (queries_.size() > 1024) sort_by_key(std::span(queries_), [](const Edge& query) { return query.a; }, executor);
      search.find_nearest(queries_, executor);
      for (const Edge& query : queries_) follow(query);

      const std::size_t before = merges.size();
      for (const Edge& query : queries_) {
        offer(query.a, merges);
        for (Index f = clusters_[query.a].first_follower; f != none; f = clusters_[f].next) offer(f, merges);
      }
      const std::span<const Edge> pairs = std::span(merges).subspan(before);
      search.merge(pairs, executor);
      for (const Edge& pair : pairs) release(pair.a), release(pair.b);
      for (const Edge& pair : pairs) wake(pair.a);
      credit_ += searches_per_merge * pairs.size();
      for (const Edge& query : queries_) {
        if (clusters_[query.a].nearest != none && clusters_[query.b].state == State::asleep) wake(query.b);
      }
    }
    return merges;
  }

 private:
  // One cluster can be the nearest of thousands and take them in one by one. Searching for all of them after each
  // merge would be cubic, so a merge pays for only this many searches, beyond those that extend a chain.
  static constexpr std::size_t searches_per_merge = 3;

  enum class State : std::uint8_t { asleep, awake, settled, merged };

  // A settled cluster knows its nearest, and is in that one's list of followers. Above the limit it has none.
  struct Cluster {
    double value = infinity;
    Index nearest = none, first_follower = none, next = none, previous = none, size = 1;
    State state = State::asleep;
  };

  void wake(Index c) {
    clusters_[c].state = State::awake;
    awake_.push_back({c, none, infinity});
  }

  void wake_sleepers(std::size_t batch) {
    for (; !asleep_.empty() && awake_.size() < batch && (credit_ > 0 || awake_.empty()); asleep_.pop_back()) {
      if (clusters_[asleep_.back()].state != State::asleep) continue;
      wake(asleep_.back());
      credit_ -= credit_ > 0;
    }
  }

  void follow(const Edge& query) {
    Cluster& cluster = clusters_[query.a];
    cluster.state = State::settled;
    cluster.value = query.weight;
    if (limit_ < infinity && criterion_.height(query.weight) > limit_) return;
    cluster.nearest = query.b;
    cluster.previous = none;
    cluster.next = std::exchange(clusters_[query.b].first_follower, query.a);
    if (cluster.next != none) clusters_[cluster.next].previous = query.a;
  }

  // Comparing values, not names, lets tied clusters merge: the least value of all always does, so no cycle can stall.
  void offer(Index a, Buffer<Edge>& merges) {
    Index b = clusters_[a].nearest;
    if (b == none || clusters_[a].state != State::settled || clusters_[b].state != State::settled) return;
    const double value = clusters_[a].value;
    if (value > clusters_[b].value) return;
    if (clusters_[a].size < clusters_[b].size) std::swap(a, b);
    clusters_[a].size += clusters_[b].size;
    clusters_[a].state = clusters_[b].state = State::merged;
    merges.push_back({a, b, value});
  }

  // Takes a merged cluster out of its nearest's list, and sends its own followers to sleep.
  void release(Index c) {
    Cluster& cluster = clusters_[c];
    if (const Index nearest = std::exchange(cluster.nearest, none); nearest != none) {
      (cluster.previous == none ? clusters_[nearest].first_follower : clusters_[cluster.previous].next) = cluster.next;
      if (cluster.next != none) clusters_[cluster.next].previous = cluster.previous;
    }
    for (Index f = std::exchange(cluster.first_follower, none); f != none; f = clusters_[f].next) {
      clusters_[f].nearest = none;
      if (clusters_[f].state != State::settled) continue;
      clusters_[f].state = State::asleep;
      asleep_.push_back(f);
    }
  }

  const Criterion criterion_;
  const double limit_;
  Buffer<Cluster> clusters_;
  std::vector<Index> asleep_;  // May also hold clusters that have woken since.
  Buffer<Edge> awake_, queries_;
  std::size_t credit_;
};

}  // namespace denscan
