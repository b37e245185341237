#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <vector>

#include "denscan/ordering/offers.hpp"

namespace denscan {

// Each point's core ball, with all that rounds to its edge.
inline Buffer<double> core_radii(const Offers& offers, const Executor& executor) {
  Buffer<double> radius(offers.core().size());
  executor.for_each(radius.size(), [&](Index point) {
    radius[point] = std::min(offers.widen(offers.reduced_core()[point]), offers.limit());
  });
  return radius;
}

// Thins the arcs q → p that only p's core ball puts in the skeleton. Let w be the neighbour that offers p least. If q
// offers w less than it offers p, and so does w, then on whichever side of a cut w lies, a smaller offer crosses it.
class Witnesses {
 public:
  // The test measures a distance per arc, which long lists in few dimensions repay.
  static bool pay(const NeighbourSource& source, std::size_t neighbours) {
    return neighbours >= 48 && source.space() && source.space()->dim() <= most_dimensions;
  }

  Witnesses(const NeighbourSource& source, const Offers& offers, const Executor& executor)
      : metric_(source.metric()),
        offers_(offers),
        dim_(source.space()->dim()),
        points_(source.size() * dim_),
        best_(source.size(), {infinity, none}) {
    executor.for_each(source.size(),
                      [&](Index point) { source.space()->coordinates(source.rows()[point], &points_[point * dim_]); });
  }

  // Takes arcs as an ArcVisitor does.
  void consider(std::span<const Edge> balls) {
    for (const auto& [p, w, distance] : balls) {
      const double offer = std::max(offers_.reduced_core()[w], distance);
      if (offer < best_[p].offer && offers_.core()[w] < infinity) best_[p] = {offer, w};
    }
  }

  // For an arc that is longer than q's core distance, on the thread that considered p's ball.
  bool rule_out(Index q, Index p, double distance) const {
    const auto [offer, w] = best_[p];
    return offer < distance &&
           offers_.widen(std::max(offer, metric_.reduced(&points_[q * dim_], &points_[w * dim_], dim_))) < distance;
  }

 private:
  static constexpr std::size_t most_dimensions = 64;
  struct Witness {
    double offer;
    Index point;
  };

  const Metric& metric_;
  const Offers& offers_;
  const std::size_t dim_;
  Buffer<double> points_;
  Buffer<Witness> best_;
};

// Visits the skeleton: a set of arcs, about `neighbours` per point, that gives the same ordering as all arcs do.
//
// Let p → q make the least offer across a cut. Either q is in p's core ball, or p is in q's, or their distance exceeds
// both core distances. Then it is their mutual reachability, and no edge across the cut has a smaller one, so it lies
// in some minimum spanning tree. Rounding is monotone, so this holds for rounded offers, with all their ties.
//
// `inside` gets the arcs of the core balls, as an ArcVisitor does; `outside` gets the others, with no such guarantee.
inline void visit_skeleton(const NeighbourSource& source, const Offers& offers, std::size_t neighbours,
                           const ArcVisitor& inside, const ArcVisitor& outside, const Executor& executor) {
  const Buffer<double> radius = core_radii(offers, executor);
  std::optional<Witnesses> witnesses;
  if (Witnesses::pay(source, neighbours)) witnesses.emplace(source, offers, executor);
  const auto reverse = [&](std::span<const Edge> arcs, bool both_ways) {
    Buffer<Edge> missing(2 * arcs.size());
    std::size_t count = 0;
    const auto add = [&](Index from, Index to, double distance) {
      missing[count] = {from, to, distance};
      count += (distance > radius[from]) & (distance <= offers.limit());
    };
    for (const auto& [a, b, distance] : arcs) {
      add(b, a, distance);
      if (both_ways) add(a, b, distance);
    }
    missing.resize(count);
    if (witnesses && !both_ways) {
      witnesses->consider(arcs);
      std::erase_if(missing, [&](const Edge& arc) { return witnesses->rule_out(arc.a, arc.b, arc.weight); });
    }
    outside(missing);
  };
  source.visit_balls(radius, [&](std::span<const Edge> arcs) { inside(arcs), reverse(arcs, false); }, executor);
  const TieRequest ties{[&](double reduced) { return std::min(offers.widen(reduced), offers.limit()); },
                        [&](std::span<const Edge> arcs) { reverse(arcs, true); }};
  executor.stage("spanning tree");
  source.spanning_tree(offers.reduced_core(), &ties, executor);
}

// Each point's longest arc in the skeleton, for when the skeleton itself is too large to store.
inline Buffer<double> skeleton_radii(const NeighbourSource& source, const Offers& offers, std::size_t neighbours,
                                     const Executor& executor) {
  Buffer<double> radius(source.size(), 0);
  const auto lengthen = [&](std::span<const Edge> arcs) {
    for (const Edge& arc : arcs) {
      const std::atomic_ref longest(radius[arc.a]);
      for (double held = longest.load(std::memory_order_relaxed); held < arc.weight;) {
        if (longest.compare_exchange_weak(held, arc.weight, std::memory_order_relaxed)) break;
      }
    }
  };
  visit_skeleton(source, offers, neighbours, lengthen, lengthen, executor);
  return radius;
}

}  // namespace denscan
