#pragma once

// Where new points fall in a fitted HDBSCAN* or DBSCAN.

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "denscan/model/queries.hpp"
#include "denscan/support/buffer.hpp"

namespace denscan {

struct FittedDensity {
  std::span<const double> core_distances, weights;  // One per target, in the caller's units.
  double min_samples;
  double alpha = 1;
  // A target this near, as a share of the query's core distance, is the query itself: for inexact distances.
  double tolerance = 0;
};

// For each query, the target through which it joins the hierarchy and their mutual reachability. That is 0 for a query
// that is a target. With no target at a finite distance they are none and infinity.
struct Attachments {
  Buffer<Index> neighbours;
  Buffer<double> distances;
};

namespace detail {

// The neighbour is the one of least mutual reachability, and then the nearest, among the nearest targets that hold
// twice min_samples. The query adds no density of its own, so its core distance tends to a target's as it nears it.
class Attach final : public Collector {
 public:
  Attach(const FittedDensity& fit, const Metric& metric, Index& neighbour, double& distance)
      : fit_(fit), metric_(metric), neighbour_(neighbour), distance_(distance) {
    nearest_.reserve(32);
  }

  void add(Index target, std::span<const double> reduced) override {
    for (const double value : reduced) {
      if (value <= bound) keep(value, target);
      ++target;
    }
  }

  void finish() override {
    std::ranges::sort(nearest_);
    double core = infinity, held = 0;
    for (const auto& [reduced, target] : nearest_) {
      core = metric_.distance(reduced);
      if ((held += fit_.weights[target]) >= fit_.min_samples) break;
    }
    neighbour_ = none, distance_ = infinity;
    if (core == infinity && (nearest_.empty() || nearest_[0].first > 0)) return;
    if (nearest_[0].first == 0 || metric_.distance(nearest_[0].first) <= fit_.tolerance * core) {
      neighbour_ = nearest_[0].second, distance_ = 0;
      return;
    }
    for (const auto& [reduced, target] : nearest_) {
      const double reach = std::max({core, fit_.core_distances[target], metric_.distance(reduced) / fit_.alpha});
      if (reach < distance_ && fit_.weights[target] > 0) neighbour_ = target, distance_ = reach;
    }
  }

 private:
  void keep(double reduced, Index target) {
    nearest_.emplace_back(reduced, target);
    std::ranges::push_heap(nearest_);
    weight_ += fit_.weights[target];
    while (weight_ - fit_.weights[nearest_[0].second] >= 2 * fit_.min_samples) {
      weight_ -= fit_.weights[nearest_[0].second];
      std::ranges::pop_heap(nearest_);
      nearest_.pop_back();
    }
    if (weight_ >= 2 * fit_.min_samples) bound = nearest_[0].first;
  }

  const FittedDensity& fit_;
  const Metric& metric_;
  Index& neighbour_;
  double& distance_;
  std::vector<std::pair<double, Index>> nearest_;
  double weight_ = 0;
};

class LowestLabel final : public Collector {
 public:
  LowestLabel(std::span<const Index> labels, double radius, Index& label) : labels_(labels), label_(label) {
    bound = radius;
    label = noise;
  }

  void add(Index target, std::span<const double> reduced) override {
    for (const double value : reduced) {
      if (value <= bound && (value == 0 || label_ == noise || labels_[target] < label_)) {
        label_ = labels_[target];
        if (label_ == 0 || value == 0) bound = value == 0 ? -1 : 0;
      }
      ++target;
    }
  }

 private:
  const std::span<const Index> labels_;
  Index& label_;
};

}  // namespace detail

inline Attachments attach(const Queries& queries, const FittedDensity& fit, const Executor& executor) {
  Attachments result{Buffer<Index>(queries.size()), Buffer<double>(queries.size())};
  const auto make = [&](Index q) {
    return std::make_unique<detail::Attach>(fit, queries.metric(), result.neighbours[q], result.distances[q]);
  };
  queries.run(make, static_cast<std::size_t>(std::clamp(2 * fit.min_samples, 1.0, 1e9)), executor);
  return result;
}

// The lowest label among the targets within eps, or noise: DBSCAN's rule for a border point. A query that is a target
// keeps that one's label, which differs only if an approximate fit missed a link.
inline Buffer<Index> lowest_labels(const Queries& queries, std::span<const Index> labels, double eps,
                                   const Executor& executor) {
  Buffer<Index> result(queries.size());
  const double radius = queries.metric().reduce(eps);
  queries.run([&](Index q) { return std::make_unique<detail::LowestLabel>(labels, radius, result[q]); }, 15, executor);
  return result;
}

}  // namespace denscan
