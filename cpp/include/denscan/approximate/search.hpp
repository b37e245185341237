#pragma once

// The course of every approximate search: pick a gauge, fill the lists, add what they lack, measure.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "denscan/approximate/bridges.hpp"
#include "denscan/approximate/byte_gauge.hpp"
#include "denscan/approximate/graph.hpp"
#include "denscan/approximate/recall.hpp"
#include "denscan/approximate/refinement.hpp"
#include "denscan/sources/source.hpp"

namespace denscan::approximate {

// What the graph must hold: for each point a weight of min_samples, its own included, and `neighbours` other points.
struct Demand {
  double min_samples;
  Weights weights;             // Not negative.
  std::size_t neighbours = 0;  // Or 0 for a few more than min_samples takes.
  double radius = infinity;    // In the caller's units. Longer edges may be left out, at the cost of connection.

  double total_weight(std::size_t n) const {
    return weights.empty() ? n : std::accumulate(weights.begin(), weights.end(), 0.0);
  }

  // How many others make up min_samples for most of n points.
  std::size_t core_neighbours(std::size_t n) const {
    double count = min_samples;
    if (!weights.empty()) {
      const double least = std::ranges::min(weights), typical = 2 * min_samples * n / total_weight(n) + 8;
      count = least > 0 ? std::min(min_samples / least, typical) : typical;
    }
    return static_cast<std::size_t>(std::clamp<double>(std::ceil(count) - 1, 0, n - 1));
  }
};

class Search {
 public:
  // There are at least two points. Unless `estimate`, lists are ranked by true distances from the start.
  Search(const Geometry& geometry, const Demand& demand, bool estimate, Random random, const Executor& executor)
      : size_(geometry.size()),
        min_samples_(demand.min_samples),
        radius_(geometry.metric().largest_reduced(demand.radius)),
        random_(random),
        executor_(executor),
        k_(demand.core_neighbours(size_)) {
    std::size_t length = demand.neighbours ? std::max(demand.neighbours, k_) : std::max<std::size_t>(16, k_ + 2);
    k_ = std::min({std::max<std::size_t>(k_, 4), length, size_ - 1});
    // Few columns cost little to measure, and a byte is too coarse for them.
    if (estimate && geometry.embeds_distances() && geometry.features() > 12 && size_ > 4 * length + 256) {
      try_bytes(geometry);
    }
    if (bytes_) length = std::max(length, sample_->needed_length());
    executor.stage("ordering");
    const Gauge& gauge = bytes_ ? static_cast<const Gauge&>(*bytes_) : geometry;
    geometry_.emplace(geometry, bucket_order(gauge, size_, random.fork(2), executor), executor);
    if (bytes_) bytes_->renumber(geometry_->order(), executor), sample_->renumber(*geometry_);
    weights_ = in_source_order(demand.weights, geometry_->order(), executor);
    lists_.emplace(size_, std::min(length, size_ - 1), executor);
  }

  // All that follows is in the numbers of geometry().
  std::size_t size() const { return size_; }
  const Renumbered& geometry() const { return *geometry_; }
  const Gauge& gauge() const { return bytes_ ? static_cast<const Gauge&>(*bytes_) : *geometry_; }
  bool is_quantized() const { return bytes_.has_value(); }
  NeighbourLists& lists() { return *lists_; }

  // How well the lists hold the neighbours that make up min_samples by now, estimated on a sample.
  Quality quality() {
    if (exhaustive_ && !bytes_) return {1, 0};
    if (!sample_) sample_.emplace(*geometry_, *geometry_, k_, k_ + 2, random_.fork(0), executor_);
    return sample_->judge(*lists_, executor_);
  }

  void compare_all() {
    executor_.stage("comparing all pairs");
    const Buffer<Index> points = all_points(size());
    // Near points first, or the lists would fill many times over on the way to them.
    executor_.for_chunks(size() > 4096 ? size() : 0, 512, [&](std::size_t begin, std::size_t end) {
      join_all(gauge(), std::span(points).subspan(begin, end - begin), *lists_, executor_);
    });
    join_all(gauge(), points, *lists_, executor_);
    exhaustive_ = true;
  }

  // Returns the pairs that it estimated.
  std::size_t refine(std::size_t width) {
    executor_.stage("refining neighbours");
    if (!refinement_) refinement_.emplace(gauge(), *lists_, executor_);
    return refinement_->run(width);
  }

  // Points that have met too few others meet all.
  void fill_short_lists() {
    const auto is_short = [&](Index point, Index& out) { return lists_->at(out = point, k_ - 1).point == none; };
    const Buffer<Index> wanting = collect<Index>(size(), is_short, executor_), points = all_points(size());
    executor_.for_chunks(wanting.size(), 64, [&](std::size_t begin, std::size_t end) {
      Scanner(gauge(), executor_).join(std::span(wanting).subspan(begin, end - begin), points, *lists_);
    });
  }

  // A graph that meets the demand. This ends the search.
  SparseGraph graph() {
    const Buffer<Index> order = refinement_ ? std::move(*refinement_).order() : chain_order(*lists_, executor_);
    refinement_.reset();
    executor_.stage("bridging");
    std::vector<Edge> extra;
    const Buffer<float> core = core_estimates(extra);
    const std::vector<Edge> bridges = BridgeSearch(gauge(), *lists_, core, executor_).run(random_.fork(1));
    extra.insert(extra.end(), bridges.begin(), bridges.end());
    bytes_.reset();
    return measured_graph(*geometry_, *lists_, order, std::move(extra), radius_, executor_);
  }

 private:
  double weight(Index point) const { return weight_of(weights_, point); }

  // Keeps the quantized rows if slightly longer lists make up for their errors.
  void try_bytes(const Geometry& geometry) {
    executor_.stage("quantizing");
    bytes_.emplace(geometry, executor_);
    executor_.stage("sampling");
    sample_.emplace(geometry, *bytes_, k_, 3 * k_ + 48, random_.fork(0), executor_);
    if (sample_->needed_length() > 2 * k_ + 32) bytes_.reset(), sample_.reset();
  }

  // The estimate at which each point holds min_samples. Where its list falls short, the missing edges go to `extra`.
  Buffer<float> core_estimates(std::vector<Edge>& extra) const {
    Buffer<float> core(size());
    const auto read = [&](const NeighbourLists& lists, Index list, Index point, std::vector<Edge>* edges) {
      double held = weight(point);
      int spare = 8;  // The true order may differ a little.
      core[point] = least_estimate;
      lists.for_list(list, [&](Neighbour to) {
        if (to.point == point || (held >= min_samples_ && spare-- <= 0)) return;
        if (held < min_samples_) held += weight(to.point), core[point] = to.estimate;
        if (edges && weight(to.point) > 0) edges->push_back({point, to.point, to.estimate});
      });
      return held >= min_samples_;
    };
    Buffer<std::uint8_t> enough(size());
    executor_.for_each(size(), [&](Index point) { enough[point] = read(*lists_, point, point, nullptr); }, 1024);
    Buffer<Index> wanting = all_points(size());
    for (std::size_t length = lists_->length(); length < size();) {
      std::erase_if(wanting, [&](Index point) { return enough[point]; });
      if (wanting.empty()) break;
      const NeighbourLists longer = scan_all(gauge(), wanting, size(), length *= 4, executor_);
      executor_.in_order(
          wanting.size(), [&](Index i) { enough[wanting[i]] = read(longer, i, wanting[i], &extra); }, 64);
    }
    return core;
  }

  const std::size_t size_;
  const double min_samples_, radius_;
  const Random random_;
  const Executor& executor_;
  std::size_t k_;
  bool exhaustive_ = false;
  Buffer<double> weights_;
  std::optional<Renumbered> geometry_;
  std::optional<ByteGauge> bytes_;
  std::optional<RecallSample> sample_;
  std::optional<NeighbourLists> lists_;
  std::optional<Refinement> refinement_;
};

}  // namespace denscan::approximate
