#include "denscan/cluster/dbscan.hpp"

#include "common.hpp"

using namespace denscan;
using namespace denscan::bindings;

namespace {

const Unit unit("dbscan", [](py::module_& m) {
  m.def("dbscan", [](const NeighbourSource& source, double eps, double min_samples,
                     const std::optional<Array<double>>& weights, const Runtime& runtime) {
    const Weights row_weights = view(weights, source.size());
    Dbscan result = without_gil(
        runtime, [&](const Executor& executor) { return dbscan(source, eps, min_samples, row_weights, executor); });
    return py::make_tuple(to_numpy(std::move(result.labels)), to_numpy(std::move(result.core_rows)));
  });

  m.def("core_distances", [](const NeighbourSource& source, double min_samples,
                             const std::optional<Array<double>>& weights, const Runtime& runtime) {
    const Weights row_weights = view(weights, source.size());
    return to_numpy(without_gil(runtime, [&](const Executor& executor) {
      const std::span<const Index> rows = source.rows();
      const Metric metric = source.metric();
      const Buffer<double> core =
          true_core_distances(source, min_samples, in_source_order(row_weights, rows, executor), executor);
      Buffer<double> by_row(core.size());
      executor.for_each(core.size(), [&](Index point) { by_row[rows[point]] = metric.distance(core[point]); });
      return by_row;
    }));
  });
});

}  // namespace
