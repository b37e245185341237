#pragma once

// Neighbour lists from the building of a hierarchical navigable small world (Malkov and Yashunin 2018).
//
// hnswlib holds the graph, searches it and picks the links. Its own concurrent insertion depends on timing, so points
// are inserted in batches here: all of a batch search the graph as it stands, and then their links are added in a
// fixed order. What those searches find fills the lists, so there is no round of queries.

#include <hnswlib/hnswlib.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

#include "denscan/approximate/gauge.hpp"
#include "denscan/approximate/groups.hpp"
#include "denscan/approximate/random.hpp"
#include "denscan/support/sort.hpp"

namespace denscan::approximate {

struct HnswShape {
  std::size_t links, beam;  // hnswlib's M and ef_construction.
};

class HnswBuild {
 public:
  HnswBuild(const Gauge& gauge, HnswShape shape, NeighbourLists& lists, const Executor& executor)
      : space_(gauge),
        graph_(&space_, lists.size(), shape.links, std::max(shape.beam, lists.length())),
        lists_(lists),
        executor_(executor) {
    space_.first = graph_.getDataByInternalId(0), space_.stride = graph_.size_data_per_element_;
  }

  void run(Random random) {
    executor_.stage("building the small world");
    const std::size_t n = lists_.size();
    Buffer<Index> order = all_points(n);
    executor_.in_order(n, [&](Index point) {
      add_node(point, static_cast<int>(-std::log(random.uniform()) * graph_.mult_));
      std::swap(order[point], order[random.below(point + 1)]);
    });
    entry_ = order[0];
    // Points of one batch cannot find each other, so a batch is a small share of the graph.
    for (std::size_t begin = 1, end; begin < n; begin = end) {
      end = std::min(n, begin + 1 + begin / 50);
      // In order of number, one search follows much the same path as the last, which is still in the cache.
      const auto batch = std::span(order).subspan(begin, end - begin);
      sort_by_key(batch, [](Index point) { return static_cast<std::uint32_t>(point); }, executor_);
      insert(batch);
    }
  }

 private:
  using Graph = hnswlib::HierarchicalNSW<float>;
  using Found = decltype(std::declval<Graph>().searchBaseLayer(0, nullptr, 0));

  // A node has no data. Its address tells its number, which saves a read from memory for each distance.
  struct GaugeSpace final : hnswlib::SpaceInterface<float> {
    explicit GaugeSpace(const Gauge& gauge) : gauge(gauge) {}
    std::size_t get_data_size() override { return 0; }
    void* get_dist_func_param() override { return this; }
    hnswlib::DISTFUNC<float> get_dist_func() override {
      return [](const void* a, const void* b, const void* self) {
        const auto& space = *static_cast<const GaugeSpace*>(self);
        return space.gauge.between(space.number(a), space.number(b));
      };
    }
    Index number(const void* data) const {
      return static_cast<Index>((static_cast<const char*>(data) - first) / stride);
    }

    const Gauge& gauge;
    const char* first = nullptr;
    std::size_t stride = 0;
  };

  struct Link {
    Index from, to;
    int level;
  };

  int level_of(Index point) const { return graph_.element_levels_[point]; }

  std::span<hnswlib::tableint> links(Index point, int level) const {
    auto* list = graph_.get_linklist_at_level(point, level);
    return {list + 1, graph_.getListCount(list)};
  }

  // A node without links, as addPoint lays it out. The graph frees the memory.
  void add_node(Index point, int level) {
    std::memset(graph_.get_linklist0(point), 0, graph_.size_data_per_element_);
    if (level > 0) {
      // The search prefetches through the place after a list's last.
      graph_.linkLists_[point] = static_cast<char*>(std::calloc(level + 1, graph_.size_links_per_element_));
      if (!graph_.linkLists_[point]) throw std::bad_alloc();
    }
    graph_.element_levels_[point] = level;
    ++graph_.cur_element_count;
  }

  void insert(std::span<const Index> batch) {
    executor_.for_each(batch.size(), [&](Index i) { link_forward(batch[i]); }, 8);
    std::vector<Link> back;
    for (const Index point : batch) {
      for (int level = 0; level <= level_of(point); ++level) {
        for (const Index to : links(point, level)) back.push_back({to, point, level});
      }
    }
    sort_by_key(
        std::span(back), [](const Link& link) { return std::uint64_t(link.from) << 8 | link.level; }, executor_);
    const auto same_list = [&](std::size_t i, std::size_t j) {
      return j < back.size() && back[i].from == back[j].from && back[i].level == back[j].level;
    };
    const auto extend = [&](std::size_t first) {
      if (first > 0 && same_list(first - 1, first)) return;
      std::size_t end = first + 1;
      while (same_list(first, end)) ++end;
      link_back(std::span(back).subspan(first, end - first));
    };
    executor_.for_each(back.size(), extend, 128);
    for (const Index point : batch) {
      if (level_of(point) > level_of(entry_)) entry_ = point;
    }
  }

  void link_forward(Index point) {
    Index at = entry_;
    float least = space_.gauge.between(point, at);
    for (int level = level_of(entry_); level > level_of(point); --level) {
      for (Index from = none; from != at;) {
        for (const Index to : links(from = at, level)) {
          if (const float estimate = space_.gauge.between(point, to); estimate < least) least = estimate, at = to;
        }
      }
    }
    for (int level = std::min(level_of(point), level_of(entry_)); level >= 0; --level) {
      Found found = graph_.searchBaseLayer(at, graph_.getDataByInternalId(point), level);
      for (Found rest = level == 0 ? found : Found(); !rest.empty(); rest.pop()) {
        lists_.offer_both(point, {static_cast<Index>(rest.top().second), rest.top().first});
      }
      keep(point, level, found, graph_.M_);
      at = links(point, level).back();
    }
  }

  // All of `added` extend one list.
  void link_back(std::span<const Link> added) {
    const auto [point, first, level] = added[0];
    const std::size_t room = level == 0 ? graph_.maxM0_ : graph_.maxM_;
    const auto held = links(point, level);
    if (held.size() + added.size() <= room) {
      std::ranges::transform(added, held.data() + held.size(), &Link::to);
      return graph_.setListCount(graph_.get_linklist_at_level(point, level), held.size() + added.size());
    }
    Found found;
    for (const Index to : held) found.emplace(space_.gauge.between(point, to), to);
    for (const Link& link : added) found.emplace(space_.gauge.between(point, link.to), link.to);
    keep(point, level, found, room);
  }

  // Makes a diverse few of those found the point's links, the nearest last.
  void keep(Index point, int level, Found& found, std::size_t room) {
    graph_.getNeighborsByHeuristic2(found, room);
    graph_.setListCount(graph_.get_linklist_at_level(point, level), found.size());
    for (auto& to : links(point, level)) to = found.top().second, found.pop();
  }

  GaugeSpace space_;
  Graph graph_;
  NeighbourLists& lists_;
  const Executor& executor_;
  Index entry_ = none;
};

}  // namespace denscan::approximate
