// What a fitted model is asked later: new points, soft clustering and validity.

#include "common.hpp"
#include "denscan/model/membership.hpp"
#include "denscan/model/point_index.hpp"
#include "denscan/model/predict.hpp"
#include "denscan/model/validity.hpp"
#include "denscan/space/duplicates.hpp"

using namespace denscan;
using namespace denscan::bindings;

namespace {

using OwnedQueries = std::unique_ptr<Queries>;

// The arrays may come from a pickle.
std::span<const Index> indices(const Array<Index>& array, std::size_t size, std::size_t limit) {
  const std::span<const Index> values = view(array, size);
  if (std::ranges::any_of(values, [&](Index i) { return static_cast<std::size_t>(i) >= limit; })) {
    throw py::value_error("the fitted model names a cluster that does not exist");
  }
  return values;
}

std::span<double> writable(Array<double>& array, std::size_t size) {
  return {array.mutable_data(), view(array, size).size()};
}

const Unit unit("model", [](py::module_& m) {
  py::class_<Queries>(m, "Queries");

  py::class_<PointIndex>(m, "PointIndex")
      .def(py::init([](const Space& space, bool prunable, const Runtime& runtime) {
             return without_gil(runtime, [&](const Executor& executor) {
               return std::make_unique<PointIndex>(space, prunable, executor);
             });
           }),
           py::keep_alive<1, 2>())
      .def(
          "queries",
          [](const PointIndex& index, const py::array& array, const Runtime& runtime) {
            const Points points = view_points(array);
            return without_gil(runtime, [&](const Executor& executor) -> OwnedQueries {
              return std::make_unique<IndexQueries>(index, points, executor);
            });
          },
          py::keep_alive<0, 1>(), py::keep_alive<0, 2>());

  m.def(
      "matrix_queries",
      [](const Array<double>& matrix) -> OwnedQueries {
        return std::make_unique<MatrixQueries>(matrix.data(), matrix.shape(0), matrix.shape(1));
      },
      py::arg().noconvert(), py::keep_alive<0, 1>());

  m.def("first_copies", [](const py::array& array, const Runtime& runtime) {
    const Points points = view_points(array);
    return to_numpy(without_gil(runtime, [&](const Executor& executor) { return first_copies(points, executor); }));
  });

  m.def("attach", [](const Queries& queries, const Array<double>& core, const Array<double>& weights,
                     double min_samples, double alpha, double tolerance, const Runtime& runtime) {
    if (!(min_samples > 0)) throw py::value_error("min_samples must be positive");
    const FittedDensity fit{view(core, queries.targets()), view(weights, queries.targets()), min_samples, alpha,
                            tolerance};
    Attachments result = without_gil(runtime, [&](const Executor& executor) { return attach(queries, fit, executor); });
    return py::make_tuple(to_numpy(std::move(result.neighbours)), to_numpy(std::move(result.distances)));
  });

  m.def("lowest_labels", [](const Queries& queries, const Array<Index>& labels, double eps, const Runtime& runtime) {
    const std::span<const Index> of_targets = view(labels, queries.targets());
    return to_numpy(without_gil(
        runtime, [&](const Executor& executor) { return lowest_labels(queries, of_targets, eps, executor); }));
  });

  m.def("membership_vectors", [](const Queries& queries, const Array<Index>& labels, const Array<Index>& parents,
                                 const Array<double>& ends, const Array<Index>& selected, const Array<Index>& homes,
                                 const Array<double>& levels, Array<double>& out, const Runtime& runtime) {
    const std::size_t n = queries.size(), nodes = parents.size(), k = selected.size();
    for (std::size_t node = 1; node < nodes; ++node) {
      if (static_cast<std::size_t>(parents.data()[node]) >= node) throw py::value_error("parents must come first");
    }
    const SelectionOutline outline(view(parents), view(ends, nodes), indices(selected, k, nodes));
    const auto of_targets = indices(labels, queries.targets(), k), of_queries = indices(homes, n, nodes);
    const std::span<const double> query_levels = view(levels, n);
    const std::span<double> rows = writable(out, n * k);
    without_gil(runtime, [&](const Executor& executor) {
      membership_vectors(queries, of_targets, outline, of_queries, query_levels, rows, executor);
    });
  });

  m.def("distance_sums", [](const Queries& queries, const Array<double>& weights, const Runtime& runtime) {
    const std::span<const double> of_targets = view(weights, queries.targets());
    return to_numpy(
        without_gil(runtime, [&](const Executor& executor) { return distance_sums(queries, of_targets, executor); }));
  });

  m.def("sparseness", [](const NeighbourSource& source, std::size_t dim, const Runtime& runtime) {
    const auto* rows = dynamic_cast<const RowSource*>(&source);
    if (!rows) throw py::value_error("this needs a dense source");
    Sparseness result =
        without_gil(runtime, [&](const Executor& executor) { return density_sparseness(*rows, dim, executor); });
    return py::make_tuple(result.value, to_numpy(std::move(result.core_distances)),
                          to_numpy(std::move(result.is_inner)));
  });

  m.def("lower_separations", [](const Queries& queries, Index first, const Array<Index>& labels,
                                const Array<double>& core, Array<double>& least, const Runtime& runtime) {
    if (first < 0 || first > queries.targets() - queries.size()) throw py::value_error("the queries must be targets");
    const auto of_targets = indices(labels, queries.targets(), least.size());
    const std::span<const double> cores = view(core, queries.targets());
    const std::span<double> out = writable(least, least.size());
    without_gil(runtime, [&](const Executor& executor) {
      density_separation(queries, first, of_targets, cores, out, executor);
    });
  });
});

}  // namespace
