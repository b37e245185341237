#include "denscan/cluster/optics.hpp"

#include <pybind11/native_enum.h>

#include "common.hpp"
#include "denscan/space/duplicates.hpp"

using namespace denscan;
using namespace denscan::bindings;

namespace {

// Checks that the values are 0 to size - 1, and that each occurs.
template <class T>
std::span<const T> covering(const Array<T>& array, std::size_t size, const char* message) {
  const std::span<const T> values = view(array);
  std::vector<std::uint8_t> seen(size + 1);
  for (const T value : values) seen[std::min(static_cast<std::size_t>(value), size)] = true;
  if (values.size() > max_points || std::ranges::find(seen, false) != seen.end() - 1) throw py::value_error(message);
  return values;
}

std::span<const std::ptrdiff_t> view_ordering(const Array<std::ptrdiff_t>& ordering) {
  return covering(ordering, ordering.size(), "ordering must hold each row once");
}

const Unit unit("optics", [](py::module_& m) {
  py::native_enum<NeighbourMode>(m, "NeighbourMode", "enum.Enum")
      .value("auto", NeighbourMode::automatic)
      .value("skeleton", NeighbourMode::skeleton)
      .value("precompute", NeighbourMode::precompute)
      .value("on_demand", NeighbourMode::on_demand)
      .finalize();
  py::native_enum<CoreDistanceMode>(m, "CoreDistanceMode", "enum.Enum")
      .value("auto", CoreDistanceMode::automatic)
      .value("scan", CoreDistanceMode::scan)
      .value("knn", CoreDistanceMode::knn)
      .finalize();
  py::class_<OpticsOptions>(m, "Options").def(py::init<double, double, NeighbourMode, CoreDistanceMode, std::size_t>());

  for (const auto& [name, find] : {std::pair{"first_copies", &first_copies}, {"crowded_copies", &crowded_copies}}) {
    m.def(name, [find = find](const py::array& array, const Runtime& runtime) {
      const Points points = view_points(array);
      return to_numpy(without_gil(runtime, [&](const Executor& executor) { return find(points, executor); }));
    });
  }

  m.def("order",
        [](const NeighbourSource& source, const OpticsOptions& options, const std::optional<Array<double>>& weights,
           const std::optional<Array<Index>>& copies, const Runtime& runtime) {
          const Weights row_weights = view(weights, source.size());
          const auto rows =
              copies ? covering(*copies, source.size(), "copies must name each point") : std::span<const Index>{};
          Ordering result = without_gil(
              runtime, [&](const Executor& executor) { return optics(source, options, row_weights, rows, executor); });
          return py::make_tuple(to_numpy(std::move(result.ordering)), to_numpy(std::move(result.core_distance)),
                                to_numpy(std::move(result.reachability)), to_numpy(std::move(result.predecessor)));
        });

  m.def("cut_at_eps", [](const Array<std::ptrdiff_t>& ordering, const Array<double>& reachability,
                         const Array<double>& core, double eps, const Runtime& runtime) {
    const auto order = view_ordering(ordering);
    const auto reach = view(reachability, order.size()), cores = view(core, order.size());
    return to_numpy(
        without_gil(runtime, [&](const Executor& executor) { return cut_at_eps(order, reach, cores, eps, executor); }));
  });

  m.def("cut_by_xi", [](const Array<std::ptrdiff_t>& ordering, const Array<double>& reachability,
                        const Array<std::ptrdiff_t>& predecessor, double xi, Index min_samples, Index min_cluster_size,
                        bool correct, const Runtime& runtime) {
    const auto order = view_ordering(ordering), from = view(predecessor, order.size());
    const auto reach = view(reachability, order.size());
    XiClusters result = without_gil(runtime, [&](const Executor& executor) {
      return cut_by_xi(order, reach, from, {xi, min_samples, min_cluster_size, correct}, executor);
    });
    return py::make_tuple(to_numpy(std::move(result.labels)), to_numpy(std::move(result.ranges)));
  });
});

}  // namespace
