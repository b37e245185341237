#pragma once

// The size, shape and timing of each cluster of localizations.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "denscan/cluster/groups.hpp"
#include "denscan/shape/polygon.hpp"
#include "denscan/shape/polyhedron.hpp"
#include "denscan/sources/choose.hpp"

namespace denscan {

// Lengths are in the unit of the positions. Means are unweighted and variances divide by the count.
struct Measures {
  std::int64_t group, id, count;
  double centre[3], covariance[3][3];
  double area, perimeter, volume;
  std::int64_t first_frame, last_frame, distinct_frames;
  double frame_mean, frame_sd;
  double photons, photon_count;  // Over the finite values.
  double nearest;                // To another centre in the group, or NaN.
};

struct Localizations {
  GroupedPoints points;  // In two or three dimensions.
  std::span<const std::int64_t> ids, frames;
  std::span<const double> photons;  // May be empty.
};

namespace detail {

class Measurer {
 public:
  Measurer(const Localizations& data, const Executor& executor) : data_(data), executor_(executor) {}

  Measures operator()(std::span<const Index> rows) {
    Measures result{};
    result.group = data_.points.group(rows[0]);
    result.id = data_.ids[rows[0]];
    result.count = std::ssize(rows);
    result.nearest = std::numeric_limits<double>::quiet_NaN();
    measure_shape(rows, result);
    measure_frames(rows, result);
    for (const Index row : data_.photons.empty() ? rows.first(0) : rows) {
      if (std::isfinite(data_.photons[row])) result.photons += data_.photons[row], ++result.photon_count;
    }
    return result;
  }

 private:
  void measure_shape(std::span<const Index> rows, Measures& result) {
    const std::size_t dim = data_.points.dim;
    const double count = static_cast<double>(rows.size());
    // Offsets from the first point are exactly zero for a cluster at one position.
    const auto origin = data_.points[rows[0]];
    std::array<double, 3> mean = {};
    offsets_.assign(rows.size(), {});
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t k = 0; k < dim; ++k) mean[k] += offsets_[i][k] = data_.points[rows[i]][k] - origin[k];
    }
    for (std::size_t k = 0; k < dim; ++k) result.centre[k] = origin[k] + (mean[k] /= count);
    plane_.clear();
    for (const auto& p : offsets_) {
      for (int j = 0; j < 3; ++j) {
        for (int k = 0; k < 3; ++k) result.covariance[j][k] += (p[j] - mean[j]) * (p[k] - mean[k]);
      }
      plane_.push_back({p[0], p[1]});
    }
    for (auto& line : result.covariance) {
      for (double& value : line) value /= count;
    }
    const Polygon polygon = convex_polygon(plane_);
    result.area = polygon.area, result.perimeter = polygon.perimeter;
    if (dim == 3) result.volume = polyhedron_.volume(offsets_, executor_);
  }

  void measure_frames(std::span<const Index> rows, Measures& result) {
    frames_.clear();
    for (const Index row : rows) frames_.push_back(data_.frames[row]);
    if (!std::ranges::is_sorted(frames_)) std::ranges::sort(frames_);
    const double count = static_cast<double>(rows.size());
    double sum = 0, squares = 0;
    for (const std::int64_t frame : frames_) sum += static_cast<double>(frame);
    result.frame_mean = sum / count;
    for (const std::int64_t frame : frames_) squares += std::pow(static_cast<double>(frame) - result.frame_mean, 2);
    result.frame_sd = std::sqrt(squares / count);
    result.first_frame = frames_.front(), result.last_frame = frames_.back();
    result.distinct_frames = std::unique(frames_.begin(), frames_.end()) - frames_.begin();
  }

  const Localizations& data_;
  const Executor& executor_;
  std::vector<std::array<double, 3>> offsets_;
  std::vector<std::array<double, 2>> plane_;
  std::vector<std::int64_t> frames_;
  ConvexPolyhedron polyhedron_;
};

inline void find_nearest(std::span<Measures> clusters, std::size_t dim, const Executor& executor) {
  if (clusters.size() < 2) return;
  std::vector<double> centres;
  for (const Measures& cluster : clusters) centres.insert(centres.end(), cluster.centre, cluster.centre + dim);
  const Space space(Points(centres.data(), clusters.size(), dim), Metric{}, executor);
  const auto source = make_source(space, Algorithm::automatic, executor);
  const Buffer<double> reduced = source->core_distances(2, {}, executor);
  for (Index i = 0; i < source->size(); ++i)
    clusters[source->rows()[i]].nearest = source->metric().distance(reduced[i]);
}

}  // namespace detail

// One entry for each group and positive id, in ascending order of both. Rows that are not finite take no part.
inline std::vector<Measures> measure_clusters(const Localizations& data, const Executor& executor) {
  const GroupedPoints& points = data.points;
  const auto is_member = [&](Index row, Index& item) { return item = row, data.ids[row] > 0 && points.is_finite(row); };
  Buffer<Index> rows = collect<Index>(points.size(), is_member, executor);
  sort_rows(rows, data.ids, executor);
  sort_rows(rows, points.groups, executor);
  const auto starts =
      run_starts(rows.size(), [&](std::size_t i) { return std::pair(points.group(rows[i]), data.ids[rows[i]]); });

  std::vector<Measures> clusters(starts.size() - 1);
  executor.for_chunks(clusters.size(), 64, [&](std::size_t begin, std::size_t end) {
    detail::Measurer measure(data, executor);
    for (std::size_t c = begin; c < end; ++c) {
      executor.poll();
      clusters[c] = measure({&rows[starts[c]], starts[c + 1] - starts[c]});
    }
  });
  const auto groups = run_starts(clusters.size(), [&](std::size_t c) { return clusters[c].group; });
  const auto find_in_group = [&](std::size_t g, const Executor& threads) {
    detail::find_nearest({&clusters[groups[g]], groups[g + 1] - groups[g]}, points.dim, threads);
  };
  for_each_run(groups, find_in_group, executor);
  return clusters;
}

}  // namespace denscan
