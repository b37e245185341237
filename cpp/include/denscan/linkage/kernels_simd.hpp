#pragma once

#include "denscan/linkage/kernels.hpp"
#include "denscan/support/xsimd.hpp"

namespace denscan {
namespace detail {

template <class Arch>
struct LinkageSimd {
  using Batch = xsimd::batch<double, Arch>;
  using Members = LinkageKernels::Members;
  using Cloud = LinkageKernels::Cloud;
  static constexpr std::size_t lanes = LinkageKernels::lanes, width = Batch::size;

  static Batch load(const double* values) { return Batch::load_unaligned(values); }

  template <Norm norm>
  static Batch accumulate(Batch total, Batch gap, double p) {
    if constexpr (norm == Norm::l2) return total + gap * gap;
    if constexpr (norm == Norm::l1) return total + xsimd::abs(gap);
    if constexpr (norm == Norm::max) return xsimd::max(total, xsimd::abs(gap));
    double powers[width];
    xsimd::abs(gap).store_unaligned(powers);
    for (double& power : powers) power = __builtin_pow(power, p);
    return total + load(powers);
  }

  template <Norm norm>
  static Batch reduced(const double* point, const double* block, std::size_t dim, double p) {
    Batch total = accumulate<norm>(Batch(0.0), load(block) - Batch(point[0]), p);
    for (std::size_t k = 1; k < dim; ++k) total = accumulate<norm>(total, load(block + k * lanes) - Batch(point[k]), p);
    return total;
  }

  template <Norm norm, Linkage linkage>
  static void bounds(const double* boxes, LinkageKernels::Query query, std::size_t dim, double p, double* out) {
    for (std::size_t lane = 0; lane < lanes; lane += width) {
      const double *low = boxes + lane, *high = low + dim * lanes;
      Batch bound(0.0);
      for (std::size_t k = 0; k < dim; ++k) {
        const Batch below = load(low + k * lanes) - Batch(query.high[k]);
        const Batch above = Batch(query.low[k]) - load(high + k * lanes);
        bound = accumulate<norm>(bound, xsimd::max(xsimd::max(below, above), Batch(0.0)), p);
      }
      const Batch mine(query.statistic), theirs = load(high + dim * lanes);
      // In this form an empty box, whose statistic is infinite, gives infinity.
      if constexpr (linkage == Linkage::ward) bound = bound * ((mine + mine) / (Batch(1.0) + mine / theirs));
      // The mean squared distance between members, which the largest is no less than.
      if constexpr (linkage == Linkage::complete) bound = bound + (mine + theirs);
      bound.store_unaligned(out + lane);
    }
  }

  template <Norm norm>
  static double farthest(Members a, Cloud b, std::size_t dim, double p, double enough) {
    Batch most(0.0);
    for (std::size_t i = 0; i < a.size && !xsimd::any(most >= Batch(enough)); ++i) {
      const double* point = a.rows + a.indices[i] * (dim + 1);
      for (std::size_t j = 0; j < b.size; ++j) {
        for (std::size_t lane = 0; lane < lanes; lane += width) {
          most = xsimd::max(most, reduced<norm>(point, b.blocks + j * (dim + 1) * lanes + lane, dim, p));
        }
      }
    }
    return xsimd::reduce_max(most);
  }

  template <Norm norm, bool root>
  static double total(Members a, Cloud b, std::size_t dim, double p) {
    double sums[lanes];
    for (std::size_t lane = 0; lane < lanes; lane += width) {
      Batch all(0.0);
      for (std::size_t i = 0; i < a.size; ++i) {
        const double *point = a.rows + a.indices[i] * (dim + 1), *block = b.blocks + lane;
        Batch sum(0.0);
        for (std::size_t j = 0; j < b.size; ++j, block += (dim + 1) * lanes) {
          const Batch term = reduced<norm>(point, block, dim, p);
          sum = sum + (root ? xsimd::sqrt(term) : term) * load(block + dim * lanes);
        }
        all = all + sum * Batch(point[dim]);
      }
      all.store_unaligned(sums + lane);
    }
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  }

  template <bool largest, bool root>
  static void fold(double* row, const double* reduced, double weight, const double* weights, std::size_t n) {
    for (std::size_t j = 0; j < n; j += width) {
      const Batch term = root ? xsimd::sqrt(load(reduced + j)) : load(reduced + j), held = load(row + j);
      (largest ? xsimd::max(held, term) : held + term * (Batch(weight) * load(weights + j))).store_unaligned(row + j);
    }
  }

  template <Linkage linkage>
  static Edge least(const double* row, Index a, const double* weights, const double* scatters, std::size_t n) {
    constexpr double first[lanes] = {0, 1, 2, 3, 4, 5, 6, 7};
    const Batch weight(weights[a]), scatter(scatters[a]);
    Batch best(infinity), where(0.0), index = load(first);
    for (std::size_t j = 0; j < n; j += width, index = index + Batch(double{width})) {
      Batch value = load(row + j);
      if constexpr (linkage == Linkage::average) value = value / (weight * load(weights + j));
      if constexpr (linkage == Linkage::ward) {
        const Batch between = value - (load(weights + j) * scatter + weight * load(scatters + j));
        value = (between + between) / (weight + load(weights + j));
      }
      where = xsimd::select(value < best, index, where);
      best = xsimd::min(value, best);
    }
    const double value = xsimd::reduce_min(best);
    const double b = xsimd::reduce_min(xsimd::select(best == Batch(value), where, Batch(infinity)));
    return {a, static_cast<Index>(b), value > 0 ? value : 0};
  }

  static std::size_t next_below(const double* squared, const double* weights, std::size_t from, std::size_t n,
                                double weight, double limit) {
    const Batch own(weight), half_limit(limit / 2);
    for (std::size_t j = from / width * width, skipped = from % width; j < n; j += width, skipped = 0) {
      const Batch theirs = load(weights + j);
      const auto below = (load(squared + j) * (own * theirs) < half_limit * (own + theirs)).mask() >> skipped;
      if (below) return j + skipped + __builtin_ctzll(below);
    }
    return n;
  }

  template <Norm norm>
  static void set_norm(LinkageKernels& table) {
    table.bounds = bounds<norm, Linkage::average>;
    table.farthest = farthest<norm>;
    table.total = total<norm, false>;
  }
};

}  // namespace detail

template <SimdLevel>
LinkageKernels LinkageKernels::build(Linkage linkage, Norm norm, bool root) {
  using Simd = detail::LinkageSimd<xsimd::default_arch>;
  LinkageKernels table;
  if (norm == Norm::l2) Simd::set_norm<Norm::l2>(table);
  if (norm == Norm::l1) Simd::set_norm<Norm::l1>(table);
  if (norm == Norm::max) Simd::set_norm<Norm::max>(table);
  if (norm == Norm::power) Simd::set_norm<Norm::power>(table);
  table.fold = root ? Simd::fold<false, true> : Simd::fold<false, false>;
  table.least = Simd::least<Linkage::average>;
  table.next_below = Simd::next_below;
  if (root) table.total = Simd::total<Norm::l2, true>;
  if (linkage == Linkage::ward) {
    table.bounds = Simd::bounds<Norm::l2, Linkage::ward>;
    table.least = Simd::least<Linkage::ward>;
  } else if (linkage == Linkage::complete) {
    if (norm == Norm::l2) table.bounds = Simd::bounds<Norm::l2, Linkage::complete>;
    table.fold = Simd::fold<true, false>;
    table.least = Simd::least<Linkage::complete>;
  }
  return table;
}

}  // namespace denscan
