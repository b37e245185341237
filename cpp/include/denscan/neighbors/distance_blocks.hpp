#pragma once

// Many reduced distances at once, each bit-equal to Metric::reduced at every instruction set.

#include <algorithm>
#include <cstddef>
#include <span>

#include "denscan/space/space.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/simd.hpp"

namespace denscan {

// Get one with kernels<DistanceKernels>(metric.norm()). `p` is the metric's. Nothing needs alignment or padding.
struct DistanceKernels {
  // out[i * out_stride + j] is the distance from rows[i] to the point whose coordinate k is columns[k * stride + j].
  void (*block)(const double* const* rows, std::size_t n_rows, const double* columns, std::size_t n_columns,
                std::size_t stride, std::size_t dim, double p, double* out, std::size_t out_stride);

  // A row of the input, whose coordinates are value * scale / divisor.
  struct Stored {
    const void* values;
    double scale, divisor;
  };
  // By [the values are float32][the divisor is used, under Norm::l2 only]. See RowDistances.
  void (*list[2][2])(const double* row, const Stored* others, std::size_t count, std::size_t dim, double p,
                     double* out);

  template <SimdLevel>
  static DistanceKernels build(Norm norm);
};

// Some rows of a Space, packed as columns. Panels keep the coordinates that one step of the kernel reads together.
class PackedPoints {
 public:
  explicit PackedPoints(const Space& space)
      : space_(space), kernels_(kernels<DistanceKernels>(space.metric().norm())) {}

  std::size_t size() const { return size_; }

  // Replaces the contents.
  void pack(std::span<const Index> rows) {
    size_ = rows.size();
    values_.resize((size_ + width - 1) / width * width * space_.dim());
    for (std::size_t j = 0; j < size_; ++j) {
      space_.coordinates(rows[j], &values_[j / width * width * space_.dim() + j % width], width);
    }
  }

  // out[i * out_stride + j] is the distance from the coordinates rows[i] to packed point j. Safe to call concurrently.
  void distances(std::span<const double* const> rows, double* out, std::size_t out_stride) const {
    for (std::size_t j = 0; j < size_; j += width) {
      kernels_.block(rows.data(), rows.size(), &values_[j * space_.dim()], std::min(width, size_ - j), width,
                     space_.dim(), space_.metric().p, out + j, out_stride);
    }
  }

 private:
  static constexpr std::size_t width = 32;

  Space space_;
  DistanceKernels kernels_;
  Buffer<double> values_;
  std::size_t size_ = 0;
};

// Distances from one point to scattered rows of a Space, read where they lie. Each thread needs its own.
class RowDistances {
 public:
  explicit RowDistances(const Space& space)
      : space_(space), kernels_(kernels<DistanceKernels>(space.metric().norm())) {}

  // out[j] is the distance from the point with these coordinates to the row others[j].
  void operator()(const double* point, std::span<const Index> others, double* out) {
    const std::size_t dim = space_.dim();
    const bool in_place = dim == space_.points().dim(), divide = in_place && space_.metric().kind == MetricKind::cosine;
    const std::size_t chunk = in_place ? 64 : 8;
    if (!in_place) made_.resize(chunk * dim);
    space_.points().visit([&]<class T>(const T* values) {
      DistanceKernels::Stored stored[64];
      for (std::size_t first = 0; first < others.size(); first += chunk) {
        const std::size_t count = std::min(chunk, others.size() - first);
        for (std::size_t j = 0; j < count; ++j) {
          const Index row = others[first + j];
          if (divide) {
            stored[j] = {values + row * dim, space_.length(row).scale, space_.length(row).length};
          } else if (in_place) {
            stored[j] = {values + row * dim, space_.metric().scale, 1};
          } else {
            space_.coordinates(row, &made_[j * dim]);
            stored[j] = {&made_[j * dim], 1, 1};
          }
        }
        kernels_.list[in_place && sizeof(T) == 4][divide](point, stored, count, dim, space_.metric().p, out + first);
      }
    });
  }

 private:
  Space space_;
  DistanceKernels kernels_;
  Buffer<double> made_;
};

}  // namespace denscan

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/neighbors/distance_blocks_simd.hpp"
#endif
