#pragma once

// SciPy's metrics that are not a norm of coordinate differences, in SciPy's order of operations. Unlike there, 0/0 is
// 0.

#include <cstddef>

#include "denscan/support/simd.hpp"

namespace denscan {

enum class Formula {
  braycurtis,
  canberra,
  hamming,
  mahalanobis,
  seuclidean,
  // The rest read each value as true or false.
  dice,
  jaccard,
  rogerstanimoto,
  russellrao,
  sokalsneath,
  yule
};

constexpr bool is_boolean(Formula formula) { return formula >= Formula::dice; }

// Points are stored in panels of eight, as `cells` groups of eight doubles. A cell is a coordinate; under a boolean
// formula the first is the number of true values, and each further one has the bits of 64 values.
struct FormulaKernels {
  struct Shape {
    std::size_t dim, cells;
    const double* parameters;  // The variances, or the inverse covariance matrix.
  };
  // Writes the distances from the point whose cells are point[0], point[8], ... to the points of `count` panels.
  void (*measure)(const Shape& shape, const double* point, const double* panels, std::size_t count, double* out);

  template <SimdLevel>
  static FormulaKernels build(Formula formula);
};

}  // namespace denscan
