#include "denscan/cluster/hdbscan.hpp"

#include "common.hpp"
#include "denscan/hierarchy/dendrogram.hpp"

using namespace denscan;
using namespace denscan::bindings;

namespace {

// The arrays may come from a pickle. Checks that each item's highest(item) index is below `limit`.
template <class T, class Highest>
void check_indices(std::span<const T> items, std::size_t limit, Highest highest, const Executor& executor) {
  executor.for_chunks(items.size(), 65536, [&](std::size_t begin, std::size_t end) {
    std::uint32_t top = 0;
    for (std::size_t i = begin; i < end; ++i) top = std::max<std::uint32_t>(top, highest(items[i]));
    if (top >= limit) throw std::invalid_argument("the spanning tree names a point that does not exist");
  });
}

void check_edges(std::span<const Edge> edges, const Executor& executor) {
  const auto highest = [](const Edge& edge) { return std::max<std::uint32_t>(edge.a, edge.b); };
  check_indices(edges, edges.size() + 1, highest, executor);
}

const Unit unit("hdbscan", [](py::module_& m) {
  PYBIND11_NUMPY_DTYPE(Cluster, parent, size, birth, death, finite_death, stability, birth_distance);

  py::class_<Selection>(m, "Selection")
      .def(py::init<double, bool, bool, double, double, double, bool>(), py::kw_only(), py::arg("min_cluster_size"),
           py::arg("leaf"), py::arg("allow_single_cluster"), py::arg("epsilon"), py::arg("max_cluster_size"),
           py::arg("halo_trim_frac"), py::arg("whole_root"));

  m.def("spanning_tree", [](const NeighbourSource& source, double min_samples, double alpha,
                            const std::optional<Array<double>>& weights, const Runtime& runtime) {
    const Weights row_weights = view(weights, source.size());
    SpanningTree tree = without_gil(runtime, [&](const Executor& executor) {
      return mutual_reachability_tree(source, min_samples, alpha, row_weights, executor);
    });
    return py::make_tuple(to_numpy(std::move(tree.rows)), to_numpy(std::move(tree.core)),
                          to_numpy(std::move(tree.edges)),
                          weights ? to_numpy(std::move(tree.weights)) : py::object(py::none()));
  });

  py::class_<MergeTree>(m, "MergeTree")
      .def(py::init([](const Array<Edge>& edges, const Array<double>& core, const Runtime& runtime) {
        const std::span<const double> heights = view(core, edges.size() + 1);
        return without_gil(runtime, [&](const Executor& executor) {
          executor.stage("hierarchy");
          check_edges(view(edges), executor);
          return MergeTree(view(edges), heights, executor);
        });
      }));

  m.def("extract", [](const MergeTree& merges, const Array<Index>& rows, const Array<double>& core,
                      const std::optional<Array<double>>& weights, std::size_t input_rows, const Selection& selection,
                      const Runtime& runtime) {
    const std::size_t n = merges.members.size();
    const SpanningTreeView tree{view(rows, n), view(core, n), {}, view(weights, n)};
    Hdbscan result = without_gil(runtime, [&](const Executor& executor) {
      check_indices(tree.rows, input_rows, std::identity{}, executor);
      return extract_clusters(tree, merges, input_rows, selection, executor);
    });
    auto& [condensed, flat] = result;
    return py::make_tuple(to_numpy(std::move(condensed.clusters)), to_numpy(std::move(condensed.home)),
                          to_numpy(std::move(condensed.lambda)), to_numpy(std::move(flat.labels)),
                          to_numpy(std::move(flat.probabilities)), to_numpy(std::move(flat.selected)));
  });

  m.def("linkage_matrix", [](const Array<Edge>& edges, const Runtime& runtime) {
    Buffer<Edge> copy(edges.data(), edges.data() + edges.size());
    return to_numpy(without_gil(runtime, [&](const Executor& executor) {
      check_edges(copy, executor);
      return linkage_matrix(copy, executor);
    }));
  });
});

}  // namespace
