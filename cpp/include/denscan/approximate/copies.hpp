#pragma once

// Equal rows would fill each other's lists and leave no way out. So searches see each value once, with the weight of
// all its copies, and the copies join the finished graph.

#include <algorithm>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "denscan/approximate/graph.hpp"
#include "denscan/approximate/groups.hpp"
#include "denscan/neighbors/arcs.hpp"
#include "denscan/space/duplicates.hpp"

namespace denscan::approximate {

class DistinctRows {
 public:
  DistinctRows(const Points& points, Weights weights, const Executor& executor)
      : points_(points), input_weights_(weights), input_size_(points.size()) {
    Buffer<Index> value = first_copies(points, executor);
    Index count = 0;
    executor.in_order(input_size_, [&](Index row) { value[row] = value[row] == row ? count++ : value[value[row]]; });
    if (count == input_size_) return;
    copies_.emplace(count, [&](auto add) { executor.in_order(input_size_, [&](Index row) { add(value[row], row); }); });
    weights_.assign(count, 0);
    executor.in_order(input_size_, [&](Index row) { weights_[value[row]] += weight_of(weights, row); });
    const std::size_t dim = points.dim();
    points.visit([&]<class T>(const T* values) {
      Buffer<T>& kept = values_.emplace<Buffer<T>>(count * dim);
      const auto copy = [&](Index v) { std::copy_n(values + (*copies_)[v][0] * dim, dim, &kept[v * dim]); };
      executor.for_each(count, copy, 1 + 65536 / dim);
      points_ = Points(kept.data(), count, dim);
    });
  }
  DistinctRows(const DistinctRows&) = delete;

  const Points& points() const { return points_; }
  Weights weights() const { return copies_ ? Weights(weights_) : input_weights_; }

  // Per input row, its number among the distinct rows, or none if it repeats an earlier one.
  Buffer<Index> numbers() const {
    if (!copies_) return all_points(input_size_);
    Buffer<Index> numbers(input_size_, none);
    for (Index value = 0; value < points_.size(); ++value) numbers[(*copies_)[value][0]] = value;
    return numbers;
  }

  bool has_copies() const { return copies_.has_value(); }

  // From a graph whose point i is the distinct row order[i], the graph of the input rows, of which some are copies.
  // First copies keep their edges. Besides, every row gets edges to the nearest copies,
  // its own included, that make up a weight of min_samples: more would change no core distance and no connection.
  SparseGraph expand(SparseGraph graph, std::span<const Index> order, double min_samples,
                     const Executor& executor) const {
    const auto copies = [&](Index point) { return (*copies_)[order[point]]; };
    constexpr std::size_t chunk = 1024;
    std::vector<std::vector<Edge>> found((order.size() + chunk - 1) / chunk);
    executor.for_chunks(order.size(), chunk, [&](Index begin, Index end) {
      std::vector<Edge>& edges = found[begin / chunk];
      std::vector<std::pair<double, Index>> near;
      for (Index value = begin; value < end; ++value) {
        near.assign(1, {-1, value});
        graph.for_row(value, [&](Index other, double distance) {
          near.emplace_back(distance, other);
          if (value < other) edges.push_back({copies(value)[0], copies(other)[0], distance});
        });
        std::ranges::sort(near);
        double held = 0;
        for (const auto& [distance, other] : near) {
          for (const Index to : copies(other)) {
            if (held >= min_samples) break;
            held += weight_of(input_weights_, to);
            const bool first = to == copies(other)[0];
            if (!first && weight_of(input_weights_, to) == 0) continue;
            if (copies(value).size() > chunk) executor.poll();
            for (const Index from : copies(value).subspan(first ? 1 : 0)) {
              if (from != to) edges.push_back({from, to, std::max(distance, 0.0)});
            }
          }
        }
      }
    });
    graph = {};
    std::vector<Edge> edges;
    executor.in_order(found.size(), [&](Index c) { edges.insert(edges.end(), found[c].begin(), found[c].end()); }, 1);
    found = {};
    drop_repeats(edges, executor);
    return symmetric_graph(input_size_, in_batches(edges), executor);
  }

 private:
  Points points_;
  Weights input_weights_;
  Index input_size_;
  std::optional<Groups> copies_;  // The input rows of each value, unless all differ.
  std::variant<Buffer<float>, Buffer<double>> values_;
  Buffer<double> weights_;
};

}  // namespace denscan::approximate
