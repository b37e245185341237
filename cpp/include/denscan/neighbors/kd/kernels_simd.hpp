#pragma once

#include "denscan/neighbors/kd/build_simd.hpp"
#include "denscan/neighbors/kd/core_distances_simd.hpp"
#include "denscan/neighbors/kd/outsiders_simd.hpp"
#include "denscan/neighbors/kd/radius_simd.hpp"

namespace denscan::kd {

template <class Q>
Kernels kernels_of() {
  using Build = Builder<typename Q::Arch>;
  return {Build::split,        Build::finish, core_distances<Q>, lightest_edges<Q>,
          leave_components<Q>, balls<Q>,      find_cores<Q>,     join_cores<Q>};
}

template <SimdLevel>
Kernels Kernels::build(std::size_t dim, Norm norm) {
  using A = xsimd::default_arch;
  if (norm != Norm::l2) return kernels_of<Query<A, 0, true>>();
  if (dim == 2) return kernels_of<Query<A, 2, false>>();
  if (dim == 3) return kernels_of<Query<A, 3, false>>();
  return kernels_of<Query<A, 0, false>>();
}

}  // namespace denscan::kd
