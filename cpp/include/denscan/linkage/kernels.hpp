#pragma once

#include <cstddef>

#include "denscan/linkage/method.hpp"
#include "denscan/support/simd.hpp"

namespace denscan {

// A block holds one value per lane for each of its fields. It has eight lanes under every instruction set, and sums
// run lane by lane, so they round alike everywhere.
struct LinkageKernels {
  static constexpr std::size_t lanes = 8;

  // Rows of dim coordinates and a weight, picked by index.
  struct Members {
    const double* rows;
    const Index* indices;
    std::size_t size;
  };
  // Blocks with the same dim + 1 fields. Spare lanes repeat a point, with no weight.
  struct Cloud {
    const double* blocks;
    std::size_t size;
  };
  struct Query {
    const double *low, *high;  // A box around the cluster's centroid.
    double statistic;
  };

  // A block of boxes has the fields low[dim], high[dim] and the least statistic inside: the weight for ward, the mean
  // squared radius for complete. Writes, per lane, a lower bound on Criterion::reduce(value).
  void (*bounds)(const double* boxes, Query query, std::size_t dim, double p, double* out);
  // The largest reduced distance, or any that reaches `enough`.
  double (*farthest)(Members a, Cloud b, std::size_t dim, double p, double enough);
  // The sum of weight × weight × reduced distance, or its root.
  double (*total)(Members a, Cloud b, std::size_t dim, double p);

  // Adds the reduced distances from a point to the row of its cluster. `n` is a multiple of the lanes.
  void (*fold)(double* row, const double* reduced, double weight, const double* weights, std::size_t n);
  // The first cluster of least value in a's row.
  Edge (*least)(const double* row, Index a, const double* weights, const double* scatters, std::size_t n);

  // The first j in [from, n) whose Ward value, from squared[j] and the weights, is below `limit`; else n or more. Both
  // arrays cover whole blocks.
  std::size_t (*next_below)(const double* squared, const double* weights, std::size_t from, std::size_t n,
                            double weight, double limit);

  template <SimdLevel>
  static LinkageKernels build(Linkage linkage, Norm norm, bool root);

  static LinkageKernels of(const Criterion& criterion);
};

}  // namespace denscan

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/linkage/kernels_simd.hpp"
#endif

inline denscan::LinkageKernels denscan::LinkageKernels::of(const Criterion& criterion) {
  return kernels<LinkageKernels>(criterion.linkage(), criterion.metric().norm(), criterion.takes_root());
}
