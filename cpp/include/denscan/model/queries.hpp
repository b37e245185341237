#pragma once

// Questions about new points, apart from the way their distances to the known points, the targets, are found.

#include <functional>
#include <memory>
#include <span>

#include "denscan/space/metric.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// Answers a question for one query. Its answer must not depend on the order in which the targets come.
class Collector {
 public:
  virtual ~Collector() = default;

  // Takes the reduced distances to the targets first, first + 1, ...
  virtual void add(Index first, std::span<const double> reduced) = 0;
  virtual void finish() {}

  // Targets farther than this may be left out.
  double bound = infinity;
};

using MakeCollector = std::function<std::unique_ptr<Collector>(Index query)>;

class Queries {
 public:
  virtual ~Queries() = default;

  virtual Index size() const = 0;
  virtual Index targets() const = 0;
  virtual const Metric& metric() const = 0;
  // Finishes one collector per query, from several threads. It may make others and drop them unfinished.
  // `likely_targets` is how many of the nearest usually settle a query, or 0 if that is not few. It changes no result.
  virtual void run(const MakeCollector& make, std::size_t likely_targets, const Executor& executor) const = 0;
};

// A matrix in C order with a row per query. It does not own the values.
class MatrixQueries final : public Queries {
 public:
  MatrixQueries(const double* distances, Index size, Index targets)
      : distances_(distances), size_(size), targets_(targets) {}

  Index size() const override { return size_; }
  Index targets() const override { return targets_; }
  const Metric& metric() const override { return metric_; }

  void run(const MakeCollector& make, std::size_t, const Executor& executor) const override {
    const std::size_t width = targets_;
    const auto answer = [&](Index query) {
      const auto collector = make(query);
      collector->add(0, {distances_ + query * width, width});
      collector->finish();
    };
    executor.for_each(size_, answer, 1 + 65536 / (width + 1));
  }

 private:
  const double* distances_;
  Index size_, targets_;
  Metric metric_{MetricKind::precomputed};
};

}  // namespace denscan
