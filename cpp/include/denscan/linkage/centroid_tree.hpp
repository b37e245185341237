#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "denscan/linkage/kernels.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// Boxes around items that move and vanish. Eight consecutive items make a block, and so do the boxes of eight
// consecutive blocks, level by level. The shape never changes: after a merge only the boxes above it are refitted.
class CentroidTree {
 public:
  static constexpr std::size_t lanes = LinkageKernels::lanes;

  // Items should be numbered so that near ones are near. All start empty.
  CentroidTree(std::size_t n, std::size_t dim, const Executor& executor)
      : dim_(dim), block_size_((2 * dim + 1) * lanes) {
    do {
      n = (n + lanes - 1) / lanes;
      Level& level = levels_.emplace_back(Level{Buffer<double>(n * block_size_), std::vector<bool>(n)});
      const auto clear_block = [&](Index block) {
        for (std::size_t lane = 0; lane < lanes; ++lane) clear(&level.boxes[block * block_size_ + lane]);
      };
      executor.for_each(n, clear_block, 4096);
    } while (n > 1);
  }

  // Items may be set and removed concurrently. Call refit() with them before the next search.
  void set(Index item, std::size_t axis, double low, double high) {
    double* box = slot(0, item);
    box[axis * lanes] = low, box[(dim_ + axis) * lanes] = high;
  }
  void set_statistic(Index item, double statistic) { slot(0, item)[2 * dim_ * lanes] = statistic; }
  void remove(Index item) { clear(slot(0, item)); }

  void refit(std::vector<Index> changed, const Executor& executor) {
    for (std::size_t level = 0; level + 1 < levels_.size(); ++level) {
      std::vector<bool>& listed = levels_[level].listed;
      std::size_t count = 0;
      for (const Index item : changed) {
        if (!listed[item / lanes]) listed[changed[count++] = item / lanes] = true;
      }
      changed.resize(count);
      for (const Index block : changed) listed[block] = false;
      executor.for_each(count, [&](Index i) { enclose(level, changed[i]); }, 1024);
    }
  }

  // Calls visit(other) for each other item whose bound is below `limit`, roughly nearest first. It returns a new limit.
  template <class Visit>
  void search(Index item, const LinkageKernels& kernels, double p, Buffer<double>& scratch, Visit visit) const {
    scratch.resize(2 * dim_);
    const double* own = &levels_[0].boxes[item / lanes * block_size_ + item % lanes];
    for (std::size_t k = 0; k < 2 * dim_; ++k) scratch[k] = own[k * lanes];
    const LinkageKernels::Query query{scratch.data(), scratch.data() + dim_, own[2 * dim_ * lanes]};
    double limit = infinity;
    const auto open = [&](const auto& self, std::size_t level, std::size_t block, unsigned skipped) -> void {
      double bounds[lanes];
      kernels.bounds(&levels_[level].boxes[block * block_size_], query, dim_, p, bounds);
      for (unsigned left = ((1u << lanes) - 1) & ~skipped; (left &= below(bounds, limit));) {
        unsigned best = std::countr_zero(left);
        for (unsigned rest = left & (left - 1); rest; rest &= rest - 1) {
          const unsigned lane = std::countr_zero(rest);
          best = bounds[lane] < bounds[best] ? lane : best;
        }
        left &= ~(1u << best);
        if (level > 0) {
          self(self, level - 1, block * lanes + best, 0);
        } else {
          limit = visit(static_cast<Index>(block * lanes + best));
        }
      }
    };
    for (std::size_t level = 0, node = item; level < levels_.size(); ++level, node /= lanes) {
      open(open, level, node / lanes, 1u << node % lanes);
    }
  }

 private:
  struct Level {
    Buffer<double> boxes;
    std::vector<bool> listed;
  };

  static unsigned below(const double* bounds, double limit) {
    unsigned mask = 0;
    for (unsigned lane = 0; lane < lanes; ++lane) mask |= unsigned{bounds[lane] < limit} << lane;
    return mask;
  }

  double* slot(std::size_t level, std::size_t node) {
    return &levels_[level].boxes[node / lanes * block_size_ + node % lanes];
  }

  bool is_upper(std::size_t field) const { return field >= dim_ && field < 2 * dim_; }

  void clear(double* box) const {
    for (std::size_t field = 0; field <= 2 * dim_; ++field) box[field * lanes] = is_upper(field) ? -infinity : infinity;
  }

  void enclose(std::size_t level, std::size_t block) {
    double* box = slot(level + 1, block);
    for (std::size_t field = 0; field <= 2 * dim_; ++field) {
      const double* values = &levels_[level].boxes[block * block_size_ + field * lanes];
      double low = values[0], high = values[0];
      for (std::size_t lane = 1; lane < lanes; ++lane) {
        low = std::min(low, values[lane]), high = std::max(high, values[lane]);
      }
      box[field * lanes] = is_upper(field) ? high : low;
    }
  }

  const std::size_t dim_, block_size_;
  std::vector<Level> levels_;
};

}  // namespace denscan
