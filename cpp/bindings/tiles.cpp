// What a tile of a distributed DBSCAN needs beyond its labels.

#include <mutex>

#include "common.hpp"
#include "denscan/sources/source.hpp"

namespace denscan::bindings {
namespace {

// The input rows (centre, neighbour) of each arc of at most `radius` from the chosen rows, in no fixed order.
py::array pairs_within(const NeighbourSource& source, double radius, const Array<bool>& centres,
                       const Runtime& runtime) {
  const auto chosen = view(centres, source.size());
  std::vector<Index> pairs;
  without_gil(runtime, [&](const Executor& executor) {
    const auto rows = source.rows();
    const double reduced = source.metric().reduce(radius);
    Buffer<double> radii(rows.size());
    executor.for_each(rows.size(), [&](Index point) { radii[point] = chosen[rows[point]] ? reduced : -1; });
    std::mutex mutex;
    const auto keep = [&](std::span<const Edge> arcs) {
      const std::lock_guard lock(mutex);
      for (const Edge& arc : arcs) pairs.insert(pairs.end(), {rows[arc.a], rows[arc.b]});
    };
    source.visit_balls(radii, keep, executor);
  });
  return to_numpy(std::move(pairs)).reshape({-1, 2});
}

const Unit unit("tiles", [](py::module_& m) { m.def("pairs_within", pairs_within); });

}  // namespace
}  // namespace denscan::bindings
