#pragma once

// What the binding units share: conversion, the GIL and registration.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "denscan/space/space.hpp"
#include "denscan/support/executor.hpp"

#include <pybind11/stl.h>

namespace py = pybind11;

namespace denscan::bindings {

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
bool is_aligned_array(py::handle object) {
  return py::isinstance<Array<T>>(object) &&
         reinterpret_cast<std::uintptr_t>(py::reinterpret_borrow<py::array>(object).data()) % alignof(T) == 0;
}

}  // namespace denscan::bindings

// An array that Dask or pickle hands over can start at any byte of a message. Such an argument is copied, as one of
// another type is. NumPy's flag for this would not do: it takes records to need no alignment.
template <class T>
struct pybind11::detail::pyobject_caster<denscan::bindings::Array<T>> {
  using Array = denscan::bindings::Array<T>;
  PYBIND11_TYPE_CASTER(Array, handle_type_name<Array>::name);

  bool load(handle source, bool convert) {
    if (!convert && !denscan::bindings::is_aligned_array<T>(source)) return false;
    if (!(value = Array::ensure(source))) return false;
    if (!denscan::bindings::is_aligned_array<T>(value)) value = Array::ensure(value.attr("copy")());
    return static_cast<bool>(value);
  }
  static handle cast(const handle& array, return_value_policy, handle) { return array.inc_ref(); }
};

namespace denscan::bindings {

// A unit defines one of these at namespace scope, and becomes the submodule denscan._core.<name>.
struct Unit {
  using Bind = void (*)(py::module_&);
  Unit(const char* name, Bind bind) { all().emplace_back(name, bind); }
  static std::vector<std::pair<const char*, Bind>>& all();
};

struct Runtime {
  int threads;
  py::object progress;  // None, or a callable that takes (stage, fraction).
};

// Returns work(executor), run without the GIL. The executor takes it back now and then, for Ctrl-C and progress.
template <class Work>
auto without_gil(const Runtime& runtime, Work&& work) {
  const py::gil_scoped_release release;
  const Executor executor(runtime.threads, [&](const char* stage, double fraction) {
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!runtime.progress.is_none()) runtime.progress(stage, fraction);
  });
  return work(executor);
}

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<const T> view(const Array<T>& array, std::size_t size) {
  if (static_cast<std::size_t>(array.size()) != size) throw py::value_error("an array has the wrong length");
  return view(array);
}

// Empty for None.
template <class T>
std::span<const T> view(const std::optional<Array<T>>& array, std::size_t size) {
  return array ? view(*array, size) : std::span<const T>{};
}

inline Points view_points(const py::array& array) {
  if (array.ndim() == 2) {
    const std::size_t size = array.shape(0), dim = array.shape(1);
    if (is_aligned_array<double>(array)) return {static_cast<const double*>(array.data()), size, dim};
    if (is_aligned_array<float>(array)) return {static_cast<const float*>(array.data()), size, dim};
  }
  throw py::value_error("points must be an aligned 2-D float32 or float64 array in C order");
}

// Adopts the vector's memory without a copy.
template <class T, class Allocator>
py::array to_numpy(std::vector<T, Allocator>&& values) {
  using Vector = std::vector<T, Allocator>;
  auto owned = std::make_unique<Vector>(std::move(values));
  const py::capsule owner(owned.get(), [](void* vector) { delete static_cast<Vector*>(vector); });
  const Vector* vector = owned.release();
  return py::array(py::dtype::of<T>(), {static_cast<py::ssize_t>(vector->size())}, {}, vector->data(), owner);
}

}  // namespace denscan::bindings
