#pragma once

// The edges that a spanning tree needs and neighbour lists lack: those between groups of points that lie farther apart
// than their members' lists reach. Such groups may be disconnected, or linked only through a stray point.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "denscan/approximate/buckets.hpp"
#include "denscan/support/sort.hpp"
#include "denscan/support/union_find.hpp"

namespace denscan::approximate {

// Mutual reachability between points of different components, and infinity within one.
class CrossingGauge final : public Gauge {
 public:
  CrossingGauge(const Gauge& gauge, std::span<const float> core, std::span<const Index> component)
      : gauge_(gauge), core_(core), component_(component) {}

  float between(Index a, Index b) const override { return weight(a, {b, gauge_.between(a, b)}); }
  std::unique_ptr<Panel> panel() const override { return std::make_unique<CrossingPanel>(*this); }

  float weight(Index from, Neighbour to) const {
    return component_[from] == component_[to.point] ? barred : std::max({to.estimate, core_[from], core_[to.point]});
  }

  static constexpr float barred = std::numeric_limits<float>::infinity();

 private:
  struct CrossingPanel final : Panel {
    explicit CrossingPanel(const CrossingGauge& owner) : owner(owner), panel(owner.gauge_.panel()) {}

    void pack(std::span<const Index> columns) override {
      panel->pack(columns);
      for (std::size_t j = 0; j < columns.size(); ++j) {
        core[j] = owner.core_[columns[j]], component[j] = owner.component_[columns[j]];
      }
    }
    void estimate(std::span<const Index> rows, std::size_t columns, float* out) override {
      panel->estimate(rows, columns, out);
      for (const Index row : rows) {
        const float own_core = owner.core_[row];
        const Index own_component = owner.component_[row];
        for (std::size_t j = 0; j < columns; ++j) {
          const float estimate = out[j], other_core = core[j],
                      floor = component[j] == own_component ? barred : own_core;
          out[j] = std::max(std::max(estimate, other_core), floor);
        }
        out += round_up(columns, panel_lanes);
      }
    }

    void prefetch(std::span<const Index> rows) override { panel->prefetch(rows); }

    const CrossingGauge& owner;
    std::unique_ptr<Panel> panel;
    float core[block_columns];
    Index component[block_columns];
  };

  const Gauge& gauge_;
  std::span<const float> core_;
  std::span<const Index> component_;
};

// Borůvka's algorithm on the lists, which searches the data whenever no component can trust its best listed edge.
class BridgeSearch {
 public:
  BridgeSearch(const Gauge& gauge, const NeighbourLists& lists, std::span<const float> core, const Executor& executor)
      : gauge_(gauge),
        lists_(lists),
        executor_(executor),
        sets_(lists.size()),
        component_(lists.size()),
        on_border_(lists.size(), true),
        crossing_(gauge, core, component_) {}

  // With these edges the lists are connected. Their weights are estimates.
  std::vector<Edge> run(Random random) && {
    for (std::size_t round = 1, count; (count = number_components()) > 1; ++round) {
      // The periodic search keeps the rounds logarithmic, however few components can trust their edges.
      if (round % 32 != 0 && merge(count, false)) continue;
      search(count, random.fork(round));
      merge(count, true);
    }
    return std::move(bridges_);
  }

 private:
  static constexpr Index least_probes = 2048;
  // Of each component, in a search.
  static constexpr std::size_t starts = 16, starts_per_partner = 4;
  static constexpr int steps = 4;

  Index size() const { return lists_.size(); }

  std::size_t number_components() {
    Index count = 0;
    executor_.in_order(size(), [&](Index point) {
      const Index root = sets_.find(point);
      component_[point] = root == point ? count++ : component_[root];
    });
    return count;
  }

  // Joins components along their best known edges. Unless `all`, only those whose lists mostly reach that far do so.
  bool merge(std::size_t count, bool all) {
    // An edge is named by its place in the lists, or in the bridges after them.
    const std::size_t length = lists_.length(), listed = size() * length;
    Buffer<std::uint64_t> best(count, NeighbourLists::key({none, CrossingGauge::barred}));
    const auto propose = [&](Index a, Index b, float weight, std::size_t place) {
      const std::uint64_t key = NeighbourLists::key({static_cast<Index>(place), weight});
      for (const Index end : {a, b}) {
        const std::atomic_ref slot(best[component_[end]]);
        for (auto held = slot.load(std::memory_order_relaxed); key < held && !slot.compare_exchange_weak(held, key);) {
        }
      }
    };
    const auto read_list = [&](Index point) {
      if (!std::exchange(on_border_[point], false)) return;
      std::size_t place = point * length;
      lists_.for_list(point, [&](Neighbour to) {
        if (component_[to.point] != component_[point]) {
          on_border_[point] = true;
          propose(point, to.point, crossing_.weight(point, to), place);
        }
        ++place;
      });
    };
    executor_.for_each(size(), read_list, 2048);
    executor_.for_each(bridges_.size(), [&](Index i) {
      const auto [a, b, weight] = bridges_[i];
      if (component_[a] != component_[b]) propose(a, b, static_cast<float>(weight), listed + i);
    });

    // Where a search is exact and cheap, one list that falls short is reason enough for it.
    const std::int64_t objection = size() <= least_probes ? least_probes : 3;
    Buffer<std::int64_t> votes(count, 0);
    executor_.in_order(all ? 0 : size(), [&](Index point) {
      const Index component = component_[point];
      votes[component] += NeighbourLists::key({none, lists_.reach(point)}) >= best[component] ? 1 : -objection;
    });
    bool merged = false;
    executor_.in_order(count, [&](Index component) {
      const std::size_t place = static_cast<std::uint32_t>(best[component]);
      if (static_cast<Index>(place) == none || votes[component] < 0) return;
      if (place >= listed) {
        merged |= sets_.unite(bridges_[place - listed].a, bridges_[place - listed].b);
      } else {
        const auto point = static_cast<Index>(place / length);
        merged |= sets_.unite(point, lists_.at(point, place % length).point);
      }
    });
    return merged;
  }

  // Compares samples of the components, then improves their best pairs: each end in turn finds its best partner in
  // the other's whole component. Small inputs are sampled whole, which is exact.
  void search(std::size_t count, Random random) {
    const Groups members(
        count, [&](auto add) { executor_.in_order(size(), [&](Index point) { add(component_[point], point); }); });
    const auto budget = static_cast<std::size_t>(std::max<double>(least_probes, 8 * std::sqrt(size())));
    const std::vector<Index> probes = sample_components(members, budget, random);
    NeighbourLists partners(size(), 1, executor_);
    const bool few = probes.size() <= budget;
    for (int table = 0; table < (few ? 1 : 3); ++table) {
      join_buckets(gauge_, crossing_, probes, few ? budget : 1024, partners, random.fork(table), executor_);
    }

    std::vector<Index> queries = best_probes(probes, partners), targets;
    for (const Index query : queries) targets.push_back(component_[partners.at(query, 0).point]);
    const int rounds = probes.size() < static_cast<std::size_t>(size()) ? steps : 0;
    for (int step = 0; step < rounds; ++step) {
      const Groups aimed_at(count, [&](auto add) {
        for (std::size_t i = 0; i < queries.size(); ++i) add(targets[i], queries[i]);
      });
      scan_components(aimed_at, members, partners, random.fork(steps + step));
      if (step + 1 < rounds) turn_round(queries, targets, partners);
    }
    for (const Index query : queries) {
      const Neighbour partner = partners.at(query, 0);
      bridges_.push_back({query, partner.point, partner.estimate});
    }
  }

  // As many points of each component as fit the budget, and at least two.
  static std::vector<Index> sample_components(const Groups& members, std::size_t budget, Random& random) {
    const auto total = [&](std::size_t quota) {
      std::size_t sum = 0;
      for (std::size_t c = 0; c < members.size(); ++c) sum += std::min(quota, members[c].size());
      return sum;
    };
    std::size_t quota = budget;
    while (quota > 2 && total(quota) > budget) quota = quota * 3 / 4;
    std::vector<Index> probes;
    for (std::size_t c = 0; c < members.size(); ++c) {
      for (const Index point : random.sample(members[c], quota)) probes.push_back(point);
    }
    return probes;
  }

  // The probes are in order of component.
  std::vector<Index> best_probes(std::vector<Index> probes, const NeighbourLists& partners) const {
    std::erase_if(probes, [&](Index probe) { return partners.at(probe, 0).point == none; });
    const auto by_component_and_weight = [&](Index probe) {
      return std::uint64_t(component_[probe]) << 32 | std::bit_cast<std::uint32_t>(partners.at(probe, 0).estimate);
    };
    sort_by_key(std::span(probes), by_component_and_weight, executor_);
    std::vector<Index> best, aims;
    for (std::size_t i = 0; i < probes.size(); ++i) {
      if (i > 0 && component_[probes[i]] != component_[probes[i - 1]]) aims.clear();
      const Index aim = component_[partners.at(probes[i], 0).point];
      if (aims.size() == starts || std::ranges::count(aims, aim) == starts_per_partner) continue;
      aims.push_back(aim);
      best.push_back(probes[i]);
    }
    return best;
  }

  void scan_components(const Groups& queries, const Groups& members, NeighbourLists& partners, Random random) const {
    const auto scan = [&](Index component) {
      const auto asking = queries[component];
      if (asking.empty()) return;
      // A large component that very many ask for is thinned, to keep the work linear.
      const std::size_t affordable = 1024 * (members[component].size() + asking.size()) / asking.size();
      const std::vector<Index> rows = random.fork(component).sample(members[component], affordable);
      executor_.for_chunks(rows.size(), 2048, [&](std::size_t begin, std::size_t end) {
        Scanner(crossing_, executor_).join(asking, std::span(rows).subspan(begin, end - begin), partners, false);
      });
    };
    for_groups(members, size(), scan, executor_);
  }

  // Replaces each query by its partner, aimed back at the query's component.
  void turn_round(std::vector<Index>& queries, std::vector<Index>& targets, NeighbourLists& partners) const {
    std::vector<Edge> turned;
    for (const Index query : queries)
      turned.push_back({partners.at(query, 0).point, query, partners.at(query, 0).estimate});
    const auto aim = [&](const Edge& edge) { return std::uint64_t(edge.a) << 32 | component_[edge.b]; };
    sort_by_key(std::span(turned), aim, executor_);
    queries.clear(), targets.clear();
    for (std::size_t i = 0; i < turned.size(); ++i) {
      partners.offer(turned[i].a, {turned[i].b, static_cast<float>(turned[i].weight)});
      if (i > 0 && aim(turned[i]) == aim(turned[i - 1])) continue;
      queries.push_back(turned[i].a);
      targets.push_back(component_[turned[i].b]);
    }
  }

  const Gauge& gauge_;
  const NeighbourLists& lists_;
  const Executor& executor_;
  UnionFind sets_;
  Buffer<Index> component_;
  Buffer<std::uint8_t> on_border_;  // Whether the point's list may still leave its component.
  const CrossingGauge crossing_;
  std::vector<Edge> bridges_;
};

}  // namespace denscan::approximate
