// Localizations: each method on many datasets in one call, and the measures of the clusters.

#include "common.hpp"
#include "denscan/cluster/dbscan.hpp"
#include "denscan/cluster/groups.hpp"
#include "denscan/cluster/hdbscan.hpp"
#include "denscan/cluster/linkage.hpp"
#include "denscan/cluster/optics_of_points.hpp"
#include "denscan/shape/measures.hpp"

namespace denscan::bindings {
namespace {

using Groups = std::optional<Array<std::int64_t>>;

// A method with its settings, and the size below which its clusters are noise.
struct Method {
  GroupMethod run;
  std::size_t min_size;
};

GroupedPoints view_grouped(const Array<double>& positions, const Groups& groups) {
  const Points points = view_points(positions);
  if (points.dim() != 2 && points.dim() != 3) throw py::value_error("positions need two or three columns");
  return {view(positions), points.dim(), view(groups, points.size())};
}

Method hdbscan_method(Index min_samples, Index min_size, bool leaf, bool allow_single_cluster, double halo_trim_frac) {
  Selection selection;
  selection.min_cluster_size = min_size;
  selection.leaf = leaf;
  selection.allow_single_cluster = allow_single_cluster;
  selection.halo_trim_frac = halo_trim_frac;
  selection.whole_root = true;
  const auto run = [=](const Space& space, const Executor& executor) {
    Hdbscan result = hdbscan(space, std::min(min_samples, space.size()), selection, executor);
    GroupLabels found{std::move(result.flat.labels), {}, {}};
    for (const Index cluster : result.flat.selected) {
      found.stability.push_back(result.condensed.clusters[cluster].stability);
      found.birth.push_back(result.condensed.clusters[cluster].birth);
    }
    return found;
  };
  return {run, static_cast<std::size_t>(min_size)};
}

Method dbscan_method(double eps, Index min_samples) {
  const auto run = [=](const Space& space, const Executor& executor) {
    const auto source = make_source(space, Algorithm::automatic, executor);
    return GroupLabels{dbscan(*source, eps, min_samples, {}, executor).labels, {}, {}};
  };
  return {run, static_cast<std::size_t>(min_samples)};
}

Method optics_method(Index min_samples, double max_eps, double xi, std::optional<double> eps, Index min_size) {
  const auto run = [=](const Space& space, const Executor& executor) {
    if (space.size() < min_samples) return GroupLabels{Buffer<std::ptrdiff_t>(space.size(), noise), {}, {}};
    OpticsOptions options;
    options.min_samples = min_samples;
    options.max_eps = max_eps;
    const Ordering found = optics_of_points(space, options, executor);
    // A cluster opens at a reachability above the radius, and the first point's is infinite.
    const double radius = std::min(eps.value_or(0), std::numeric_limits<double>::max());
    if (eps)
      return GroupLabels{cut_at_eps(found.ordering, found.reachability, found.core_distance, radius, executor), {}, {}};
    const XiOptions steep{xi, min_samples, min_size, true};
    return GroupLabels{
        cut_by_xi(found.ordering, found.reachability, found.predecessor, steep, executor).labels, {}, {}};
  };
  return {run, static_cast<std::size_t>(min_size)};
}

Method linkage_method(Linkage linkage, Index n_clusters, double height, std::size_t min_size) {
  const auto run = [=](const Space& space, const Executor& executor) {
    const Buffer<Index> labels = linkage_labels(space, linkage, {n_clusters, height, true}, executor);
    return GroupLabels{{labels.begin(), labels.end()}, {}, {}};
  };
  return {run, min_size};
}

const Unit unit("smlm", [](py::module_& m) {
  PYBIND11_NUMPY_DTYPE(Measures, group, id, count, centre, covariance, area, perimeter, volume, first_frame, last_frame,
                       distinct_frames, frame_mean, frame_sd, photons, photon_count, nearest);
  py::class_<Method>(m, "Method");
  m.def("hdbscan_method", hdbscan_method);
  m.def("dbscan_method", dbscan_method);
  m.def("optics_method", optics_method);
  m.def("linkage_method", linkage_method);

  m.def("cluster_groups",
        [](const Array<double>& positions, const Groups& groups, const Method& method, const Runtime& runtime) {
          const GroupedPoints points = view_grouped(positions, groups);
          GroupClusters found = without_gil(runtime, [&](const Executor& executor) {
            return cluster_groups(points, method.run, method.min_size, executor);
          });
          return py::make_tuple(to_numpy(std::move(found.ids)), found.nonfinite, to_numpy(std::move(found.sizes)),
                                to_numpy(std::move(found.stability)), to_numpy(std::move(found.birth)));
        });

  m.def("measure_clusters", [](const Array<double>& positions, const Groups& groups, const Array<std::int64_t>& ids,
                               const Array<std::int64_t>& frames, const std::optional<Array<double>>& photons,
                               const Runtime& runtime) {
    const GroupedPoints points = view_grouped(positions, groups);
    const std::size_t n = points.size();
    const Localizations data{points, view(ids, n), view(frames, n), view(photons, n)};
    return to_numpy(without_gil(runtime, [&](const Executor& executor) { return measure_clusters(data, executor); }));
  });
});

}  // namespace
}  // namespace denscan::bindings
