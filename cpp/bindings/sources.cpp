#include "common.hpp"

#include <pybind11/native_enum.h>

#include "denscan/neighbors/formula_rows.hpp"
#include "denscan/neighbors/sparse_rows.hpp"
#include "denscan/sources/choose.hpp"
#include "denscan/sources/graph_source.hpp"
#include "denscan/sources/pivot_source.hpp"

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

  py::native_enum<Formula>(m, "Formula", "enum.Enum")
      .value("braycurtis", Formula::braycurtis)
      .value("canberra", Formula::canberra)
      .value("hamming", Formula::hamming)
      .value("mahalanobis", Formula::mahalanobis)
      .value("seuclidean", Formula::seuclidean)
      .value("dice", Formula::dice)
      .value("jaccard", Formula::jaccard)
      .value("rogerstanimoto", Formula::rogerstanimoto)
      .value("russellrao", Formula::russellrao)
      .value("sokalsneath", Formula::sokalsneath)
      .value("yule", Formula::yule)
      .finalize();

  py::class_<FormulaRows>(m, "FormulaRows")
      .def(py::init(
          [](const py::array& array, Formula formula, const Array<double>& parameters, const Runtime& runtime) {
            const Points points = view_points(array);
            return without_gil(runtime, [&](const Executor& executor) {
              return FormulaRows(points, formula, view(parameters), executor);
            });
          }))
      .def("distances_from", [](const FormulaRows& rows, const py::array& array, const Runtime& runtime) {
        const Points points = view_points(array);
        return to_numpy(
            without_gil(runtime, [&](const Executor& executor) { return rows.distances_from(points, executor); }));
      });

  m.def("from_formula", [](const FormulaRows& rows, bool triangular, const Runtime& runtime) {
    if (rows.size() < 1) throw py::value_error("there are no points");
    return without_gil(runtime, [&](const Executor& executor) -> Source {
      auto copy = std::make_unique<FormulaRows>(rows);
      if (triangular) return std::make_unique<PivotSource>(std::move(copy), executor);
      return std::make_unique<RowSource>(std::move(copy), true);
    });
  });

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
