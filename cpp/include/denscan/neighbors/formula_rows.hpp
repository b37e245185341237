#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "denscan/neighbors/distance_rows.hpp"
#include "denscan/neighbors/formula_kernels.hpp"

#ifndef DENSCAN_SEPARATE_KERNELS
#include "denscan/neighbors/formula_simd.hpp"
#endif

namespace denscan {

// Distances under a Formula, computed as they are read from a copy of the points.
class FormulaRows final : public DistanceRows {
 public:
  // `parameters` are the variances of seuclidean, or the inverse covariance matrix of mahalanobis.
  FormulaRows(Points points, Formula formula, std::span<const double> parameters, const Executor& executor)
      : formula_(formula),
        size_(points.size()),
        dim_(points.dim()),
        cells_(is_boolean(formula) ? 1 + (dim_ + 63) / 64 : dim_),
        parameters_(parameters.begin(), parameters.end()),
        kernels_(kernels<FormulaKernels>(formula)),
        panels_(pack(points, executor)) {
    if (parameters.size() != (formula == Formula::seuclidean    ? dim_
                              : formula == Formula::mahalanobis ? dim_ * dim_
                                                                : 0)) {
      throw std::invalid_argument("the size of V or VI in metric_params does not match the number of columns");
    }
  }

  Index size() const override { return size_; }
  Index columns_per_task() const override { return 64 * static_cast<Index>(1 + 256 / cells_); }
  void read(const Block& block, double* out) const override { measure(panels_, block, out); }

  // The distances from each of some other points to all of these, row after row.
  Buffer<double> distances_from(Points others, const Executor& executor) const {
    if (others.dim() != dim_) throw std::invalid_argument("the points have another number of columns");
    const Buffer<double> packed = pack(others, executor);
    Buffer<double> out(static_cast<std::size_t>(others.size()) * size_);
    executor.for_chunks(others.size(), 8 + columns_per_task() / (size_ + 1), [&](Index begin, Index end) {
      measure(packed, {begin, end - begin, 0, size_}, &out[static_cast<std::size_t>(begin) * size_]);
    });
    return out;
  }

 private:
  std::size_t first_cell(Index point) const { return point / 8 * 8 * cells_ + point % 8; }

  Buffer<double> pack(Points points, const Executor& executor) const {
    Buffer<double> panels((points.size() + 7) / 8 * 8 * cells_, 0);
    points.visit([&](const auto* values) {
      const auto store = [&](Index point) {
        const auto* in = values + point * dim_;
        double* cell = &panels[first_cell(point)];
        if (!is_boolean(formula_)) {
          for (std::size_t k = 0; k < dim_; ++k) cell[8 * k] = in[k];
          return;
        }
        for (std::size_t first = 0; first < dim_; first += 64) {
          std::uint64_t bits = 0;
          for (std::size_t k = first; k < std::min(dim_, first + 64); ++k) bits = bits << 1 | (in[k] != 0);
          cell[0] += std::popcount(bits), cell[8 + first / 8] = std::bit_cast<double>(bits);
        }
      };
      executor.for_each(points.size(), store, 8 * (1 + 16384 / dim_));
    });
    return panels;
  }

  // A few panels at a time, which stay in the cache while the rows pass.
  void measure(const Buffer<double>& from, const Block& block, double* out) const {
    const FormulaKernels::Shape shape{dim_, cells_, parameters_.data()};
    constexpr Index most = 256;
    const Index step = std::clamp<Index>(static_cast<Index>(4096 / cells_) / 8 * 8, 8, most);
    const Index end = block.first_column + block.columns;
    double found[most];
    std::int64_t faults = 0;
    for (Index first = block.first_column / 8 * 8; first < end; first += step) {
      const Index begin = std::max(first, block.first_column), stop = std::min(first + step, end);
      for (Index row = 0; row < block.rows; ++row) {
        kernels_.measure(shape, &from[first_cell(block.first_row + row)], &panels_[first_cell(first)],
                         (stop - first + 7) / 8, found);
        double* to = out + static_cast<std::size_t>(row) * block.columns + (begin - block.first_column);
        for (Index i = 0; i < stop - begin; ++i) to[i] = found[begin - first + i], faults += to[i] != to[i];
      }
    }
    if (faults)
      throw std::invalid_argument("the metric gave a NaN distance: check its parameters and the data's scale");
  }

  Formula formula_;
  Index size_;
  std::size_t dim_, cells_;
  std::vector<double> parameters_;
  FormulaKernels kernels_;
  Buffer<double> panels_;
};

}  // namespace denscan
