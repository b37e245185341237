#pragma once

// Where the ordering driver gets a point's offers. A provider has for_offers(point, take(neighbour, reachability)),
// and may leave out any offer that is never the least across the cut between processed and waiting points.

#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "denscan/ordering/offers.hpp"
#include "denscan/support/sort.hpp"

namespace denscan {

// Offers found beforehand, in parallel.
class StoredOffers {
 public:
  struct OverBudget {};

  // Each point has room for `usual` neighbours to which it offers just its core distance, at four bytes each.
  StoredOffers(const Offers& offers, std::size_t usual, std::size_t budget, const Executor& executor)
      : offers_(offers), usual_(usual), bytes_(offers.core().size() * usual * sizeof(Index)), budget_(budget) {
    if (bytes_ > budget_) throw OverBudget{};
    near_.resize(offers.core().size() * usual);
    near_count_.resize(offers.core().size());
    executor.for_each(near_count_.size(), [&](Index point) { near_count_[point] = 0; }, 1 << 17);
  }

  // Takes arcs as an ArcVisitor gives them.
  void add_balls(std::span<const Edge> arcs) {
    std::vector<Edge> rest;
    for (const Edge& arc : arcs) {
      if (arc.weight <= offers_.reduced_core()[arc.a] && near_count_[arc.a] < usual_) {
        near_[arc.a * usual_ + near_count_[arc.a]++] = arc.b;
      } else {
        rest.push_back(arc);
      }
    }
    add(rest);
  }

  // Takes any arcs, from any thread.
  void add(std::span<const Edge> arcs) {
    if (arcs.empty()) return;
    Buffer<Edge> offered(arcs.size());
    std::ranges::transform(arcs, offered.begin(),
                           [&](const Edge& arc) { return Edge{arc.a, arc.b, offers_.along(arc)}; });
    const std::lock_guard lock(mutex_);
    if ((bytes_ += 2 * arcs.size_bytes()) > budget_) throw OverBudget{};  // Grouping them takes a second copy.
    batches_.push_back(std::move(offered));
  }

  // Groups the arcs by their origin. Their order within a group does not matter to the driver.
  void finish(const Executor& executor) {
    first_far_.assign(near_count_.size() + 2, 0);
    const auto for_arcs = [&](const auto& use) {
      executor.in_order(batches_.size(), [&](Index batch) { std::ranges::for_each(batches_[batch], use); }, 64);
    };
    for_arcs([&](const Edge& arc) { ++first_far_[arc.a + 2]; });
    std::partial_sum(first_far_.begin(), first_far_.end(), first_far_.begin());
    far_.resize(first_far_.back());
    for_arcs([&](const Edge& arc) { far_[first_far_[arc.a + 1]++] = arc; });
    batches_ = {};
  }

  void prefetch(Index point) const {
    __builtin_prefetch(near_.data() + point * usual_);
    __builtin_prefetch(&near_count_[point]);
    __builtin_prefetch(&offers_.core()[point]);
    __builtin_prefetch(far_.data() + first_far_[point]);
  }

  template <class Take>
  void for_offers(Index point, const Take& take) const {
    const double core = offers_.core()[point];
    for (const Index other : std::span(near_).subspan(point * usual_, near_count_[point])) take(other, core);
    for (std::size_t at = first_far_[point]; at < first_far_[point + 1]; ++at) take(far_[at].b, far_[at].weight);
  }

 private:
  const Offers& offers_;
  const std::size_t usual_;
  std::size_t bytes_;
  const std::size_t budget_;
  Buffer<Index> near_;
  Buffer<std::uint32_t> near_count_;
  std::mutex mutex_;
  std::vector<Buffer<Edge>> batches_;
  Buffer<std::size_t> first_far_;
  Buffer<Edge> far_;
};

// Offers found when the point is processed, within a radius per point, and any stored ones beyond it.
class SearchedOffers {
 public:
  SearchedOffers(const NeighbourSource& source, const Offers& offers, Buffer<double> radius, const StoredOffers* beyond,
                 const Executor& executor)
      : source_(source), offers_(offers), radius_(std::move(radius)), beyond_(beyond), executor_(executor) {}

  void prefetch(Index) const {}

  template <class Take>
  void for_offers(Index point, const Take& take) const {
    executor_.poll();
    arcs_.clear();
    source_.ball(point, radius_[point], arcs_);
    for (const Edge& arc : arcs_)
      take(arc.b, arc.weight <= offers_.reduced_core()[point] ? offers_.core()[point] : offers_.along(arc));
    if (beyond_) beyond_->for_offers(point, take);
  }

 private:
  const NeighbourSource& source_;
  const Offers& offers_;
  const Buffer<double> radius_;
  const StoredOffers* beyond_;
  const Executor& executor_;
  mutable std::vector<Edge> arcs_;
};

}  // namespace denscan
