#pragma once

// Flat clusters from a reachability ordering, equal to scikit-learn's. Arrays are per row, but for the ordering.

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// OPTICS exhausts a cluster before it leaves it, so only a jump above eps can open a new one.
inline Buffer<std::ptrdiff_t> cut_at_eps(std::span<const std::ptrdiff_t> ordering, std::span<const double> reachability,
                                         std::span<const double> core_distance, double eps, const Executor& executor) {
  Buffer<std::ptrdiff_t> labels(ordering.size());
  std::ptrdiff_t current = noise;
  executor.in_order(ordering.size(), [&](Index i) {
    const std::ptrdiff_t row = ordering[i];
    const bool jump = reachability[row] > eps, is_core = core_distance[row] <= eps;
    current += jump & is_core;
    labels[row] = jump && !is_core ? noise : current;
  });
  return labels;
}

struct XiOptions {
  double xi = 0.05;
  Index min_samples = 5, min_cluster_size = 5;
  bool predecessor_correction = true;
};

struct XiClusters {
  Buffer<std::ptrdiff_t> labels;
  Buffer<std::ptrdiff_t> ranges;  // The first and last position of each cluster, inner ones before outer ones.
};

namespace detail {

// A cluster is a valley of the reachability plot between a steep fall and a steep rise (Ankerst et al. 1999, with the
// predecessor correction of Schubert and Gertz 2018).
class ValleyFinder {
 public:
  ValleyFinder(std::span<const std::ptrdiff_t> ordering, std::span<const double> reachability,
               std::span<const std::ptrdiff_t> predecessor, const XiOptions& options, const Executor& executor)
      : n_(static_cast<Index>(ordering.size())),
        options_(options),
        keep_(1 - options.xi),
        plot_(n_ + 1),
        slope_(n_),
        predecessor_at_(n_) {
    Buffer<Index> position(n_);
    executor.for_each(n_, [&](Index i) { plot_[i] = reachability[ordering[i]], position[ordering[i]] = i; });
    plot_[n_] = infinity;
    executor.for_each(n_, [&](Index i) {
      const double ratio = plot_[i] / plot_[i + 1];
      slope_[i] =
          (ratio <= keep_) * steep_rise | (ratio >= 1 / keep_) * steep_fall | (ratio < 1) * rise | (ratio > 1) * fall;
      const std::ptrdiff_t from = predecessor[ordering[i]];
      predecessor_at_[i] = from >= 0 && from < n_ ? position[from] : none;
    });
  }

  Buffer<std::ptrdiff_t> run(const Executor& executor) {
    Buffer<std::ptrdiff_t> ranges;
    std::vector<Fall> falls;
    double highest = 0;  // Since the last steep area.
    for (Index i = 0, work = 0; i < n_; ++i) {
      highest = std::max(highest, plot_[i]);
      if (!(slope_[i] & (steep_rise | steep_fall))) continue;
      if ((work += static_cast<Index>(falls.size()) + 1) > 65536) executor.poll(), work = 0;
      std::erase_if(falls,
                    [&](const Fall& open) { return highest == infinity || !(highest <= plot_[open.first] * keep_); });
      for (Fall& open : falls) open.highest_since = std::max(open.highest_since, highest);
      const Index first = i;
      if (slope_[i] & steep_fall) {
        falls.push_back({first, i = area_end(first, steep_fall, rise), 0});
      } else {
        i = area_end(first, steep_rise, fall);
        for (auto open = falls.rbegin(); open != falls.rend(); ++open) add_valley(*open, first, i, ranges);
      }
      highest = 0;
    }
    return ranges;
  }

 private:
  enum Slope : std::uint8_t { rise = 1, fall = 2, steep_rise = 4, steep_fall = 8 };
  struct Fall {
    Index first, last;
    double highest_since;
  };

  // An area never goes the opposite way, and has at most min_samples gentle steps in a row.
  Index area_end(Index first, Slope steep, Slope opposite) const {
    Index last = first;
    for (Index i = first + 1; i < n_; ++i) {
      if (slope_[i] & steep) {
        last = i;
      } else if ((slope_[i] & opposite) || i - last > options_.min_samples) {
        break;
      }
    }
    return last;
  }

  void add_valley(const Fall& entry, Index rise_first, Index rise_last, Buffer<std::ptrdiff_t>& ranges) const {
    Index first = entry.first, last = rise_last;
    const double left = plot_[first], right = plot_[last + 1];
    if (right * keep_ < entry.highest_since) return;
    // The higher wall is cut down to the lower one.
    if (left * keep_ >= right) {
      while (first < entry.last && plot_[first + 1] > right) ++first;
    } else if (right * keep_ >= left) {
      while (last > rise_first && plot_[last - 1] > left) --last;
    }
    // A point on the rise belongs only if it was reached from inside.
    while (options_.predecessor_correction && last >= rise_first && !(plot_[first] > plot_[last]) &&
           !(predecessor_at_[last] >= first && predecessor_at_[last] < last)) {
      --last;
    }
    if (last >= rise_first && last - first + 1 >= options_.min_cluster_size)
      ranges.push_back(first), ranges.push_back(last);
  }

  const Index n_;
  const XiOptions options_;
  const double keep_;
  Buffer<double> plot_;
  Buffer<std::uint8_t> slope_;
  Buffer<Index> predecessor_at_;
};

}  // namespace detail

// A cluster gets a label if it overlaps none that has one.
inline XiClusters cut_by_xi(std::span<const std::ptrdiff_t> ordering, std::span<const double> reachability,
                            std::span<const std::ptrdiff_t> predecessor, const XiOptions& options,
                            const Executor& executor) {
  executor.stage("clusters");
  XiClusters result{Buffer<std::ptrdiff_t>(ordering.size()),
                    detail::ValleyFinder(ordering, reachability, predecessor, options, executor).run(executor)};
  Buffer<Index> label_at(ordering.size(), noise);
  // Each cluster ends on a rise that no earlier one has passed, so it overlaps a labelled one only by starting early.
  std::ptrdiff_t taken = -1;
  for (std::size_t c = 0, label = 0; c < result.ranges.size(); c += 2) {
    if (result.ranges[c] <= taken) continue;
    taken = result.ranges[c + 1];
    std::fill(label_at.begin() + result.ranges[c], label_at.begin() + taken + 1, static_cast<Index>(label++));
  }
  executor.for_each(ordering.size(), [&](Index i) { result.labels[ordering[i]] = label_at[i]; });
  return result;
}

}  // namespace denscan
