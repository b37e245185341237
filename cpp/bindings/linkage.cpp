#include "denscan/cluster/linkage.hpp"

#include "common.hpp"

#include <pybind11/native_enum.h>

using namespace denscan;
using namespace denscan::bindings;

namespace {

using OptionalWeights = std::optional<Array<double>>;

const Unit unit("linkage", [](py::module_& m) {
  py::native_enum<Linkage>(m, "Linkage", "enum.Enum")
      .value("single", Linkage::single)
      .value("complete", Linkage::complete)
      .value("average", Linkage::average)
      .value("ward", Linkage::ward)
      .finalize();
  py::native_enum<MergeOptions::Search>(m, "Search", "enum.Enum")
      .value("auto", MergeOptions::Search::automatic)
      .value("centroids", MergeOptions::Search::centroids)
      .value("scan", MergeOptions::Search::scan)
      .value("rows", MergeOptions::Search::rows)
      .finalize();

  const MergeOptions defaults;
  m.def(
      "from_space",
      [](const Space& space, Linkage linkage, const OptionalWeights& weights, const Runtime& runtime, double limit,
         MergeOptions::Search search, std::size_t row_budget) {
        const Weights row_weights = view(weights, space.size());
        return to_numpy(without_gil(runtime, [&](const Executor& executor) {
          return linkage_merges(space, linkage, row_weights, {limit, search, row_budget}, executor);
        }));
      },
      py::arg(), py::arg(), py::arg(), py::arg(), py::kw_only(), py::arg("limit") = defaults.limit,
      py::arg("search") = defaults.search, py::arg("row_budget") = defaults.row_budget);

  m.def("from_source", [](const NeighbourSource& source, const Runtime& runtime) {
    return to_numpy(without_gil(runtime, [&](const Executor& executor) { return single_merges(source, executor); }));
  });

  // `rows` takes row numbers, and returns their finite distances to all n rows: squared for ward.
  m.def("from_rows", [](const py::function& rows, Index n, Linkage linkage, const OptionalWeights& weights,
                        const Runtime& runtime) {
    if (n < 1 || linkage == Linkage::single) throw py::value_error("this needs a row, and a linkage but single");
    const MeasureRows measure = [&](std::span<const Index> from, double* out, std::size_t stride, const Executor&) {
      const py::gil_scoped_acquire acquire;
      const auto block = rows(Array<Index>(from.size(), from.data())).cast<Array<double>>();
      const std::span<const double> values = view(block, from.size() * n);
      for (std::size_t i = 0; i < from.size(); ++i) std::ranges::copy(values.subspan(i * n, n), out + i * stride);
    };
    const Metric metric{linkage == Linkage::ward ? MetricKind::euclidean : MetricKind::precomputed};
    const Weights row_weights = view(weights, n);
    return to_numpy(without_gil(runtime, [&](const Executor& executor) {
      return reducible_merges(measure, n, metric, linkage, row_weights, {}, executor);
    }));
  });

  m.def("cut", [](const Array<double>& matrix, Index n_clusters, const Runtime& runtime) {
    const std::span<const double> values = view(matrix);
    return to_numpy(without_gil(
        runtime, [&](const Executor& executor) { return cut_linkage_matrix(values, n_clusters, executor); }));
  });
});

}  // namespace
