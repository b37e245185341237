#pragma once

// The float32 kernels of the blocked index. Only `product` decides the order of the points, so only it must give the
// same bits everywhere. The others are filters, whose margins allow for fused and unfused arithmetic.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "denscan/neighbors/quantized.hpp"
#include "denscan/support/simd.hpp"
#include "denscan/support/types.hpp"

namespace denscan::blocked {

inline constexpr std::size_t leaf_size = QuantizedKernels::width;  // Points in a leaf: one bit each in a Mask.
inline constexpr std::size_t fan = 16;                             // Leaves in a group, and boxes tested at once.
inline constexpr std::size_t max_ranked = 64;
using Mask = std::uint64_t;

template <class Body>
void for_bits(Mask mask, const Body& body) {
  for (; mask; mask &= mask - 1) body(std::countr_zero(mask));
}

// Bounds on a squared distance in the Frame.
struct Interval {
  float low, high;
};

struct Kernels {
  // out[i * width + j] is the sum over k of a[i * row_stride + k * step] * b[k * width + j]; 16 divides the width.
  void (*product)(const float* a, std::size_t rows, std::size_t row_stride, std::size_t step, const float* b,
                  std::size_t depth, std::size_t width, float* out);

  // out[i * fan + j] is the squared distance from row chosen[i] to box j. Each axis has `fan` lows, then the highs.
  void (*boxes)(const float* rows, std::size_t dim, const Index* chosen, std::size_t count, const float* boxes,
                float* out);

  // A panel holds its points' squared lengths, then each coordinate times -2. out[i * leaf_size + j] is the squared
  // distance from row chosen[i] to point j, less the row's squared length; hits[i] marks those up to limits[chosen[i]].
  void (*sketches)(const float* rows, std::size_t dim, const Index* chosen, std::size_t count, const float* panel,
                   const float* limits, float* out, Mask* hits);

  // Marks the j for which values[j] + offset is at most limits[j].
  Mask (*within)(const float* values, float offset, const float* limits);

  // Marks the columns that may lie within `reach` of a row, given the estimates from its code, or within their own.
  Mask (*screen)(const float* estimates, const Code& row, const QuantizedKernels::Header& columns, float reach,
                 const float* column_reach);

  // Merges the marked upper bounds into the k least so far, kept in order among max_ranked. Returns the k-th.
  float (*rank)(float* least, std::size_t k, const Interval* bounds, Mask mask);

  // A code's error is at least 2^-14 of its row's length, so this factor also covers every float32 rounding.
  static constexpr float error_factor = 1.02f;

  template <SimdLevel>
  static Kernels build();
};

}  // namespace denscan::blocked

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/neighbors/blocked/kernels_simd.hpp"
#endif
