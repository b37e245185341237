#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "denscan/linkage/kernels.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// The complete or average linkage value of one cluster and each of several others, from their members. It holds
// scratch memory, so each thread needs its own.
class ClusterPair {
 public:
  using Members = std::span<const Index>;

  // Each of `rows` is dim coordinates and a weight.
  ClusterPair(const double* rows, std::size_t dim, const Criterion& criterion, const LinkageKernels& kernels,
              const Executor& executor)
      : rows_(rows), dim_(dim), criterion_(criterion), kernels_(kernels), executor_(executor) {}

  void set_first(Members first) {
    first_ = first;
    cloud_.clear();
  }

  // The sum over all pairs of weight × weight × term(reduced distance).
  double total(Members second) {
    double sum = 0;
    if (criterion_.is_curved()) {
      for (const Index b : second) {
        executor_.poll();
        double part = 0;
        for (const Index a : first_) part += point(a)[dim_] * criterion_.term(reduced(point(a), point(b)));
        sum += part * point(b)[dim_];
      }
      return sum;
    }
    const LinkageKernels::Cloud cloud = first_cloud();
    // A piece of the cloud stays in the first-level cache while the other cluster passes by.
    for (std::size_t j = 0; j < cloud.size; j += piece_blocks) {
      const LinkageKernels::Cloud piece{cloud.blocks + j * block_size(), std::min(piece_blocks, cloud.size - j)};
      for (std::size_t i = 0; i < second.size(); i += piece_members) {
        if (i + j > 0) executor_.poll();
        sum += kernels_.total({rows_, &second[i], std::min(piece_members, second.size() - i)}, piece, dim_, p());
      }
    }
    return sum;
  }

  // The largest reduced distance, or any that reaches `enough`.
  double farthest(Members second, double enough) {
    if (is_small(first_, second)) return farthest(second, first_cloud(), enough);
    // Members at the extremes come first, and mostly show at once that a cluster is too far.
    const auto lead = [&](Members members) { return members.first(std::min(members.size(), 2 * dim_)); };
    found_ = farthest(lead(second), gather(lead(first_), survivors_), enough), enough_ = enough;
    if (found_ >= enough) return found_;
    left_.assign(first_.begin(), first_.end());
    right_.assign(second.begin(), second.end());
    narrow(left_, right_);
    return found_;
  }

 private:
  static constexpr std::size_t lanes = LinkageKernels::lanes, piece_blocks = 128, piece_members = 1024;

  const double* point(Index i) const { return rows_ + i * (dim_ + 1); }
  double p() const { return criterion_.metric().p; }
  double reduced(const double* a, const double* b) const { return criterion_.metric().reduced(a, b, dim_); }
  std::size_t block_size() const { return (dim_ + 1) * lanes; }

  // Narrowing costs about as much per point as this many pairs do in the kernel.
  bool is_small(Members a, Members b) const { return a.size() * b.size() <= 32 * dim_ * (a.size() + b.size()); }

  LinkageKernels::Cloud gather(Members members, Buffer<double>& cloud) const {
    const std::size_t blocks = (members.size() + lanes - 1) / lanes;
    cloud.resize(blocks * block_size());
    for (std::size_t i = 0; i < blocks * lanes; ++i) {
      const double* from = point(members[i < members.size() ? i : 0]);
      double* to = &cloud[i / lanes * block_size() + i % lanes];
      for (std::size_t k = 0; k < dim_; ++k) to[k * lanes] = from[k];
      to[dim_ * lanes] = i < members.size() ? from[dim_] : 0;
    }
    return {cloud.data(), blocks};
  }

  LinkageKernels::Cloud first_cloud() {
    return cloud_.empty() ? gather(first_, cloud_) : LinkageKernels::Cloud{cloud_.data(), cloud_.size() / block_size()};
  }

  double farthest(Members members, LinkageKernels::Cloud cloud, double enough) const {
    return kernels_.farthest({rows_, members.data(), members.size()}, cloud, dim_, p(), enough);
  }

  void enclose(Members members) {
    low_.assign(dim_, infinity), high_.assign(dim_, -infinity);
    for (const Index i : members) {
      for (std::size_t k = 0; k < dim_; ++k) {
        low_[k] = std::min(low_[k], point(i)[k]), high_[k] = std::max(high_[k], point(i)[k]);
      }
    }
  }

  // Raises found_ with the most promising point of `a`, and returns those that could still beat it: the ones from which
  // the far corner of b's box is farther.
  std::span<Index> promising(std::span<Index> a, Members b) {
    enclose(b);
    corner_.resize(dim_), reach_.resize(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double* x = point(a[i]);
      for (std::size_t k = 0; k < dim_; ++k) corner_[k] = x[k] - low_[k] > high_[k] - x[k] ? low_[k] : high_[k];
      reach_[i] = reduced(x, corner_.data());
    }
    const double* best = point(a[std::ranges::max_element(reach_) - reach_.begin()]);
    for (const Index i : b) found_ = std::max(found_, reduced(best, point(i)));
    std::size_t kept = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (reach_[i] > found_) std::swap(a[kept++], a[i]);
    }
    return a.first(kept);
  }

  // Branch and bound. It only permutes its arguments, and each call halves one, so the depth is logarithmic.
  void narrow(std::span<Index> a, std::span<Index> b) {
    for (std::size_t before = -1; !is_small(a, b) && a.size() * b.size() < before / 2;) {
      executor_.poll();
      before = a.size() * b.size();
      if ((a = promising(a, b)).empty() || found_ >= enough_) return;
      if ((b = promising(b, a)).empty() || found_ >= enough_) return;
    }
    if (a.size() < b.size()) std::swap(a, b);
    if (is_small(a, b)) {
      found_ = std::max(found_, farthest(b, gather(a, survivors_), enough_));
      return;
    }
    enclose(a);
    std::size_t axis = 0;
    for (std::size_t k = 1; k < dim_; ++k) axis = high_[k] - low_[k] > high_[axis] - low_[axis] ? k : axis;
    const std::size_t half = a.size() / 2;
    std::ranges::nth_element(a, a.begin() + half, {}, [&](Index i) { return point(i)[axis]; });
    narrow(b, a.first(half));
    if (found_ < enough_) narrow(b, a.subspan(half));
  }

  const double* const rows_;
  const std::size_t dim_;
  const Criterion& criterion_;
  const LinkageKernels& kernels_;
  const Executor& executor_;
  Members first_;
  Buffer<double> cloud_, survivors_, reach_;
  std::vector<double> low_, high_, corner_;
  std::vector<Index> left_, right_;
  double found_ = 0, enough_ = infinity;
};

}  // namespace denscan
