// Sources over graphs of near neighbours.

#include <pybind11/native_enum.h>

#include "common.hpp"
#include "denscan/sources/approximate_source.hpp"

using namespace denscan;
using namespace denscan::approximate;
using namespace denscan::bindings;

namespace {

using OptionalWeights = std::optional<Array<double>>;

py::tuple sorted_rows(const ApproximateSource& source, const Runtime& runtime) {
  SparseGraph rows = without_gil(runtime, [&](const Executor& executor) { return source.sorted_rows(executor); });
  return py::make_tuple(to_numpy(std::move(rows.distance)), to_numpy(std::move(rows.neighbour)),
                        to_numpy(std::move(rows.start)));
}

void bind(py::module_& m) {
  py::native_enum<Projection>(m, "Projection", "enum.Enum")
      .value("auto", Projection::automatic)
      .value("gaussian", Projection::gaussian)
      .value("hadamard", Projection::hadamard)
      .finalize();
  py::native_enum<Divergence>(m, "Divergence", "enum.Enum")
      .value("chi2", Divergence::chi2)
      .value("jensenshannon", Divergence::jensenshannon)
      .finalize();

  py::class_<Input>(m, "Input")
      .def(py::init<const Space&>(), py::keep_alive<1, 2>())
      .def(py::init(
               [](const py::array& points, Divergence divergence) { return Input(view_points(points), divergence); }),
           py::keep_alive<1, 2>());

  py::class_<ApproximateSource, NeighbourSource>(m, "ApproximateSource")
      .def_property_readonly("recall", &ApproximateSource::recall)
      .def("sorted_rows", sorted_rows);

  using Count = std::optional<std::size_t>;
  m.def(
      "ceos_source",
      [](const Input& input, double min_samples, const OptionalWeights& weights, double radius, Count directions,
         Count top_vectors, Count top_points, Projection projection, std::uint64_t seed, const Runtime& runtime) {
        const Demand demand{min_samples, view(weights, input.points.size()), 0, radius};
        const CeosOptions options{directions, top_vectors, top_points, projection};
        return without_gil(
            runtime, [&](const Executor& executor) { return ceos_source(input, demand, options, seed, executor); });
      },
      py::keep_alive<0, 1>());

  m.def(
      "hnsw_source",
      [](const Space& space, double min_samples, const OptionalWeights& weights, std::size_t neighbours,
         std::size_t links, std::size_t beam, std::uint64_t seed, const Runtime& runtime) {
        const Demand demand{min_samples, view(weights, space.size()), neighbours};
        return without_gil(runtime, [&](const Executor& executor) {
          return hnsw_source(space, demand, {links, beam}, seed, executor);
        });
      },
      py::keep_alive<0, 1>());

  m.def(
      "knn_graph_source",
      [](const NeighbourSource& exact, double min_samples, const OptionalWeights& weights, std::size_t neighbours,
         const Runtime& runtime) {
        const Demand demand{min_samples, view(weights, exact.size()), neighbours};
        return without_gil(runtime,
                           [&](const Executor& executor) { return knn_graph_source(exact, demand, executor); });
      },
      py::keep_alive<0, 1>());
}

const Unit unit("approximate", bind);

}  // namespace
