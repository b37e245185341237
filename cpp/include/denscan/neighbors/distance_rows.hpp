#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "denscan/neighbors/distance_blocks.hpp"
#include "denscan/space/space.hpp"

namespace denscan {

// A matrix of reduced distances that is read piece by piece, and need not exist as a whole.
class DistanceRows {
 public:
  struct Block {
    Index first_row, rows, first_column, columns;
  };

  virtual ~DistanceRows() = default;
  virtual Index size() const = 0;
  // How many columns of one row are worth a thread. Above size(), rows are read whole; with 0, also by the calling
  // thread only.
  virtual Index columns_per_task() const = 0;
  // Writes the block to `out`, row after row.
  virtual void read(const Block& block, double* out) const = 0;
};

// The caller's square matrix, which must outlive this.
class MatrixRows final : public DistanceRows {
 public:
  explicit MatrixRows(Points matrix) : matrix_(matrix) {
    if (matrix.dim() != static_cast<std::size_t>(matrix.size()))
      throw std::invalid_argument("the matrix is not square");
  }

  Index size() const override { return matrix_.size(); }
  Index columns_per_task() const override { return 8192; }
  void read(const Block& block, double* out) const override {
    matrix_.visit([&](const auto* values) {
      for (Index row = block.first_row; row < block.first_row + block.rows; ++row) {
        out = std::copy_n(values + row * matrix_.dim() + block.first_column, block.columns, out);
      }
    });
  }

 private:
  Points matrix_;
};

// Distances in a Space, computed as they are read.
class SpaceRows final : public DistanceRows {
 public:
  SpaceRows(const Space& space, const Executor& executor)
      : space_(space), kernels_(kernels<DistanceKernels>(space.metric().norm())), columns_(space.size() * space.dim()) {
    executor.for_each(size(), [&](Index row) { space.coordinates(row, &columns_[row], size()); }, 256);
  }

  Index size() const override { return space_.size(); }
  Index columns_per_task() const override { return 64 * static_cast<Index>(1 + 256 / space_.dim()); }
  void read(const Block& block, double* out) const override {
    const std::size_t dim = space_.dim();
    std::vector<double> coordinates(block.rows * dim);
    std::vector<const double*> rows(block.rows);
    for (Index i = 0; i < block.rows; ++i) {
      space_.coordinates(block.first_row + i, &coordinates[i * dim]);
      rows[i] = &coordinates[i * dim];
    }
    kernels_.block(rows.data(), rows.size(), &columns_[block.first_column], block.columns, size(), dim,
                   space_.metric().p, out, block.columns);
  }

 private:
  Space space_;
  DistanceKernels kernels_;
  Buffer<double> columns_;
};

}  // namespace denscan
