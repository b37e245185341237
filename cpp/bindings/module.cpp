// The types that every unit takes, and the units themselves.

#include <pybind11/native_enum.h>

#include "common.hpp"
#include "denscan/sources/source.hpp"
#include "denscan/support/simd.hpp"

using namespace denscan;
using namespace denscan::bindings;

std::vector<std::pair<const char*, Unit::Bind>>& Unit::all() {
  static std::vector<std::pair<const char*, Bind>> units;
  return units;
}

PYBIND11_MODULE(_core, m) {
  PYBIND11_NUMPY_DTYPE(Edge, a, b, weight);
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const std::bad_alloc&) {
      py::set_error(PyExc_MemoryError, "this request needs more memory than the process can have");
    }
  });
  m.attr("version") = DENSCAN_VERSION;
  m.attr("max_points") = max_points;

  py::native_enum<SimdLevel>(m, "SimdLevel", "enum.IntEnum")
      .value("baseline", SimdLevel::baseline)
      .value("avx2", SimdLevel::avx2)
      .value("avx512", SimdLevel::avx512)
      .finalize();
  m.def("simd_level", simd_level);
  m.def("limit_simd", [](SimdLevel level) { simd_limit = level; });

  py::native_enum<MetricKind>(m, "MetricKind", "enum.Enum")
      .value("euclidean", MetricKind::euclidean)
      .value("sqeuclidean", MetricKind::sqeuclidean)
      .value("manhattan", MetricKind::manhattan)
      .value("chebyshev", MetricKind::chebyshev)
      .value("minkowski", MetricKind::minkowski)
      .value("cosine", MetricKind::cosine)
      .value("haversine", MetricKind::haversine)
      .finalize();

  py::class_<Runtime>(m, "Runtime").def(py::init<int, py::object>()).def_readonly("threads", &Runtime::threads);

  py::class_<Space>(m, "Space")
      .def(py::init([](const py::array& array, MetricKind kind, double p, const Runtime& runtime) {
             const Points points = view_points(array);
             return without_gil(runtime, [&](const Executor& executor) { return Space(points, {kind, p}, executor); });
           }),
           py::keep_alive<1, 2>());

  py::class_<NeighbourSource>(m, "Source")
      .def_property_readonly("name", &NeighbourSource::name)
      .def("__len__", &NeighbourSource::size);

  for (const auto& [name, bind] : Unit::all()) {
    py::module_ submodule = m.def_submodule(name);
    bind(submodule);
  }
}
