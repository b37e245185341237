#pragma once

#include <cstddef>

#include "denscan/support/simd.hpp"
#include "denscan/support/types.hpp"

namespace denscan {

// Per point, padded to a multiple of eight. A point in the tree has an infinite core distance and weight.
struct Frontier {
  const double* distance;  // From the point added last.
  const double* core;
  double *weight, *partner;  // Its lightest edge to the tree.
};

struct PrimKernels {
  // Offers the edges from `added` to points [begin, end), and returns the first of them with the lightest edge.
  std::size_t (*relax)(const Frontier&, std::size_t begin, std::size_t end, Index added, double own_core);

  template <SimdLevel>
  static PrimKernels build();
};

}  // namespace denscan
