#pragma once

// Soft clustering, as the hdbscan package defines it for training rows (McInnes, Healy and Astels 2017).

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "denscan/model/queries.hpp"

namespace denscan {

// The selected clusters within the condensed tree, in an order in which those under any one node are consecutive.
class SelectionOutline {
 public:
  // Per node of the tree its parent, which comes before it, and the finite λ at which it ends; per label its node.
  SelectionOutline(std::span<const Index> parents, std::span<const double> ends, std::span<const Index> selected)
      : ends_(ends), selected_(selected), nodes_(parents.size()), labels_(selected.size()) {
    for (const Index node : selected) nodes_[node].count = 1, nodes_[node].inside = true;
    for (std::size_t node = parents.size(); node-- > 1;) nodes_[parents[node]].count += nodes_[node].count;
    std::vector<Index> placed(parents.size());
    for (std::size_t node = 1; node < parents.size(); ++node) {
      const Node& parent = nodes_[parents[node]];
      Node& own = nodes_[node];
      if (parent.inside) {
        own = parent;
      } else {
        own.first = parent.first + placed[parents[node]];
        own.fork = parent.count > own.count ? parents[node] : parent.fork;
        placed[parents[node]] += own.count;
      }
    }
    for (std::size_t label = 0; label < selected.size(); ++label) {
      labels_[nodes_[selected[label]].first] = static_cast<Index>(label);
    }
  }

  std::size_t clusters() const { return labels_.size(); }
  double end_of_node(Index node) const { return ends_[node]; }
  double end_of_label(Index label) const { return ends_[selected_[label]]; }

  // Calls visit(labels, λ) for all labels, by falling λ at which they part from a point that leaves `home` at `level`.
  template <class Visit>
  void for_partings(Index home, double level, Visit visit) const {
    const auto range = [&](Index begin, Index end) { return std::span(labels_).subspan(begin, end - begin); };
    const Node* inner = &nodes_[home];
    visit(range(inner->first, inner->first + inner->count), level);
    for (; inner->fork != none; inner = &nodes_[inner->fork]) {
      const Node& outer = nodes_[inner->fork];
      const double parting = std::min(level, ends_[inner->fork]);
      visit(range(outer.first, inner->first), parting);
      visit(range(inner->first + inner->count, outer.first + outer.count), parting);
    }
  }

 private:
  struct Node {
    Index first = 0, count = 0;
    Index fork = none;    // The nearest ancestor with further selected clusters under it.
    bool inside = false;  // At or below a selected cluster.
  };

  std::span<const double> ends_;
  std::span<const Index> selected_;
  std::vector<Node> nodes_;
  std::vector<Index> labels_;
};

namespace detail {

class Membership final : public Collector {
 public:
  Membership(const SelectionOutline& outline, std::span<const Index> labels, const Metric& metric, Index home,
             double level, std::span<double> row)
      : outline_(outline), labels_(labels), metric_(metric), home_(home), level_(level), row_(row) {
    std::ranges::fill(row_, infinity);
  }

  void add(Index target, std::span<const double> reduced) override {
    for (std::size_t j = 0; j < reduced.size();) {
      const Index label = labels_[target + j];
      double least = row_[label];
      for (; j < reduced.size() && labels_[target + j] == label; ++j) least = std::min(least, reduced[j]);
      row_[label] = least;
    }
  }

  void finish() override {
    for (double& value : row_) value = metric_.distance(value);
    const double nearest = std::ranges::min(row_);
    if (!(level_ > 0 && nearest < infinity)) return std::ranges::fill(row_, 0.0), void();
    // Of the clusters that the point stays with longest, the nearest sets its chance of being in any.
    double total = 0, top = -1, top_distance = infinity, top_end = 0;
    outline_.for_partings(home_, level_, [&](std::span<const Index> labels, double parting) {
      if (labels.empty()) return;
      const double tie = parting > 0 ? std::exp(std::exp(-outline_.end_of_node(home_) / parting)) : 1;
      for (const Index label : labels) {
        double& value = row_[label];
        if (parting > top || (parting == top && value < top_distance)) {
          top = parting, top_distance = value, top_end = outline_.end_of_label(label);
        }
        total += value = tie * (value == nearest ? 1 : nearest / value);
      }
    });
    // The last factor keeps the rounded sum of a row at or below 1.
    const double chance = std::min(top / std::max(level_, top_end), 1 - 0x1p-52 * static_cast<double>(row_.size() - 1));
    for (double& value : row_) value = value / total * chance;
  }

 private:
  const SelectionOutline& outline_;
  const std::span<const Index> labels_;
  const Metric& metric_;
  const Index home_;
  const double level_;
  const std::span<double> row_;
};

}  // namespace detail

// Writes a row of outline.clusters() values per query. The targets are the exemplars, with `labels`. Each query leaves
// the node homes[query] at the finite λ levels[query].
inline void membership_vectors(const Queries& queries, std::span<const Index> labels, const SelectionOutline& outline,
                               std::span<const Index> homes, std::span<const double> levels, std::span<double> out,
                               const Executor& executor) {
  const std::size_t k = outline.clusters();
  const auto make = [&](Index q) {
    return std::make_unique<detail::Membership>(outline, labels, queries.metric(), homes[q], levels[q],
                                                out.subspan(q * k, k));
  };
  queries.run(make, 0, executor);
}

}  // namespace denscan
