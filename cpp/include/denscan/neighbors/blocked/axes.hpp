#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "denscan/neighbors/blocked/kernels.hpp"
#include "denscan/space/frame.hpp"
#include "denscan/support/executor.hpp"

namespace denscan::blocked {

// In eight fixed lanes: quick, and the same at every instruction set.
template <class T>
T dot(const T* a, const T* b, std::size_t dim) {
  T sums[8] = {};
  std::size_t k = 0;
  for (; k + 8 <= dim; k += 8) {
    for (std::size_t lane = 0; lane < 8; ++lane) sums[lane] += a[k + lane] * b[k + lane];
  }
  for (; k < dim; ++k) sums[0] += a[k] * b[k];
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

// Orthonormal axes near the principal ones, by subspace iteration on a sample. A poor fit only costs time.
class Axes {
 public:
  Axes(const Space& space, const Frame& frame, std::span<const Index> rows, std::size_t count, const Executor& executor)
      : dim_(space.dim()), count_(count), width_((count + fan - 1) / fan * fan), matrix_(dim_ * width_, 0.f) {
    if (rows.size() < 512) {  // Too few leaves to repay a fit.
      for (std::size_t j = 0; j < count; ++j) matrix_[j * width_ + j] = 1;
      return;
    }
    const std::size_t size =
        std::min(rows.size(), std::clamp<std::size_t>(std::min(rows.size() / 16, (1 << 22) / dim_), 32, 1024));
    const Buffer<float> sample = unit_sample(space, frame, rows, size);
    Buffer<float> scores(size * width_), pulled(dim_ * width_);
    std::vector<double> axes(count * dim_);
    for (std::size_t i = 0; i < axes.size(); ++i) axes[i] = scrambled(i) * 0x1p-31 - 1;
    adopt(axes, executor);
    for (int round = 0; round < 3; ++round) {
      project(sample.data(), size, scores.data());
      kernels_.product(sample.data(), dim_, 1, dim_, scores.data(), size, width_, pulled.data());
      // A trace of the old axes keeps the new ones independent where the sample has too few directions.
      for (std::size_t j = 0; j < count; ++j) {
        for (std::size_t k = 0; k < dim_; ++k) axes[j * dim_ + k] = pulled[k * width_ + j] + 1e-2 * axes[j * dim_ + k];
      }
      adopt(axes, executor);
    }
  }

  std::size_t count() const { return count_; }
  std::size_t padded_count() const { return width_; }

  // Writes padded_count() coordinates for each row of `values`.
  void project(const float* values, std::size_t rows, float* out) const {
    kernels_.product(values, rows, dim_, 1, matrix_.data(), dim_, width_, out);
  }

 private:
  static std::uint32_t scrambled(std::uint64_t i) {
    i = (i + 1) * 0x9e3779b97f4a7c15;
    return static_cast<std::uint32_t>((i ^ i >> 31) * 0xbf58476d1ce4e5b9 >> 32);
  }

  // Unit length gives an outlier no more say than any other row.
  Buffer<float> unit_sample(const Space& space, const Frame& frame, std::span<const Index> rows,
                            std::size_t size) const {
    Buffer<float> sample(size * dim_), mean(dim_, 0.f);
    std::vector<double> coordinates(dim_);
    for (std::size_t i = 0; i < size; ++i) {
      float* row = &sample[i * dim_];
      space.coordinates(rows[sampled_row(i, size, rows.size())], coordinates.data());
      frame.place(coordinates.data(), row);
      const float shrink = 1 / (std::sqrt(dot(row, row, dim_)) + Frame::smallest), share = 1.f / size;
      for (std::size_t k = 0; k < dim_; ++k) mean[k] += share * (row[k] *= shrink);
    }
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t k = 0; k < dim_; ++k) sample[i * dim_ + k] -= mean[k];
    }
    return sample;
  }

  // Gram-Schmidt, twice over, which leaves the axes orthonormal far beyond float32's precision.
  void adopt(std::vector<double>& axes, const Executor& executor) {
    for (std::size_t j = 0; j < count_; ++j) {
      executor.poll();
      double* axis = &axes[j * dim_];
      for (int pass = 0; pass < 2; ++pass) {
        for (const double* earlier = axes.data(); earlier != axis; earlier += dim_) {
          const double along = dot(axis, earlier, dim_);
          for (std::size_t k = 0; k < dim_; ++k) axis[k] -= along * earlier[k];
        }
        const double shrink = 1 / std::sqrt(dot(axis, axis, dim_));
        for (std::size_t k = 0; k < dim_; ++k) axis[k] *= shrink;
      }
      for (std::size_t k = 0; k < dim_; ++k) matrix_[k * width_ + j] = static_cast<float>(axis[k]);
    }
  }

  Kernels kernels_ = kernels<Kernels>();
  std::size_t dim_, count_, width_;
  Buffer<float> matrix_;
};

}  // namespace denscan::blocked
