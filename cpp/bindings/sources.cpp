#include "common.hpp"

#include <pybind11/native_enum.h>

#include "denscan/neighbors/sparse_rows.hpp"
#include "denscan/sources/choose.hpp"
#include "denscan/sources/graph_source.hpp"

using namespace denscan;
using namespace denscan::bindings;

namespace {

using Source = std::unique_ptr<NeighbourSource>;

// Whole rows from a Python callable that takes (begin, end).
class CallbackRows final : public DistanceRows {
 public:
  CallbackRows(py::function rows, Index size) : rows_(std::move(rows)), size_(size) {}

  Index size() const override { return size_; }
  Index columns_per_task() const override { return 0; }
  void read(const Block& block, double* out) const override {
    const py::gil_scoped_acquire acquire;
    const auto values = rows_(block.first_row, block.first_row + block.rows).cast<Array<double>>();
    std::ranges::copy(view(values, static_cast<std::size_t>(block.rows) * size_), out);
  }

 private:
  py::function rows_;
  Index size_;
};

template <class T>
Buffer<T> copy_of(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

const Unit unit("sources", [](py::module_& m) {
  py::native_enum<Algorithm>(m, "Algorithm", "enum.Enum")
      .value("auto", Algorithm::automatic)
      .value("kd_tree", Algorithm::kd_tree)
      .value("brute", Algorithm::brute)
      .value("dense", Algorithm::dense)
      .finalize();

  m.def(
      "from_space",
      [](const Space& space, Algorithm algorithm, const Runtime& runtime) {
        return without_gil(runtime, [&](const Executor& executor) { return make_source(space, algorithm, executor); });
      },
      py::keep_alive<0, 1>());

  m.def(
      "from_matrix",
      [](const py::array& matrix, bool symmetric) -> Source {
        return std::make_unique<RowSource>(std::make_unique<MatrixRows>(view_points(matrix)), symmetric);
      },
      py::keep_alive<0, 1>());

  m.def("from_rows", [](py::function rows, Index size) -> Source {
    if (size < 1) throw py::value_error("there are no points");
    return std::make_unique<RowSource>(std::make_unique<CallbackRows>(std::move(rows), size), true);
  });

  m.def("from_sparse",
        [](const Array<std::int64_t>& start, const Array<Index>& column, const Array<double>& value, Index columns,
           MetricKind kind) -> Source {
          SparseFeatures features{copy_of(start), copy_of(column), copy_of(value)};
          return std::make_unique<RowSource>(std::make_unique<SparseRows>(std::move(features), columns, kind), true);
        });

  m.def("from_graph",
        [](const Array<std::int64_t>& start, const Array<Index>& neighbour, const Array<double>& distance,
           bool symmetric, double longest) -> Source {
          SparseGraph graph{copy_of(start), copy_of(neighbour), copy_of(distance)};
          graph.validate();
          return std::make_unique<GraphSource>(std::move(graph), Metric{MetricKind::precomputed}, symmetric, longest);
        });
});

}  // namespace
