#pragma once

// Lanes run across points, so each pair's coordinates are accumulated in the order of Metric::reduced.

#include "denscan/neighbors/distance_blocks.hpp"
#include "denscan/support/xsimd.hpp"

namespace denscan {
namespace detail {

template <class Arch, Norm norm>
struct DistanceBlocks {
  using Batch = xsimd::batch<double, Arch>;
  static constexpr std::size_t lanes = Batch::size;

  static double term(double gap, double p) {
    if constexpr (norm == Norm::l2) return gap * gap;
    return norm == Norm::power ? __builtin_pow(__builtin_fabs(gap), p) : __builtin_fabs(gap);
  }
  static Batch term(Batch gap) { return norm == Norm::l2 ? gap * gap : xsimd::abs(gap); }
  static double add(double total, double next) {
    return norm == Norm::max ? (total < next ? next : total) : total + next;
  }
  static Batch add(Batch total, Batch next) { return norm == Norm::max ? xsimd::max(total, next) : total + next; }

  template <std::size_t height, std::size_t width>
  static void tile(const double* const* rows, const double* columns, std::size_t stride, std::size_t dim, double* out,
                   std::size_t out_stride) {
    Batch total[height * width];
#pragma GCC unroll 16
    for (Batch& sum : total) sum = Batch(0.0);
    for (std::size_t k = 0; k < dim; ++k, columns += stride) {
#pragma GCC unroll 16
      for (std::size_t t = 0; t < height * width; ++t) {
        total[t] = add(total[t], term(Batch(rows[t / width][k]) - Batch::load_unaligned(columns + t % width * lanes)));
      }
    }
#pragma GCC unroll 16
    for (std::size_t t = 0; t < height * width; ++t) {
      total[t].store_unaligned(out + t / width * out_stride + t % width * lanes);
    }
  }

  template <std::size_t width>
  static void strip(const double* const* rows, std::size_t n_rows, const double* columns, std::size_t stride,
                    std::size_t dim, double* out, std::size_t out_stride) {
    constexpr std::size_t height = lanes == 8 || width == 1 ? 4 : 2;
    std::size_t i = 0;
    for (; i + height <= n_rows; i += height) {
      tile<height, width>(rows + i, columns, stride, dim, out + i * out_stride, out_stride);
    }
    for (; i < n_rows; ++i) tile<1, width>(rows + i, columns, stride, dim, out + i * out_stride, out_stride);
  }

  static void block(const double* const* rows, std::size_t n_rows, const double* columns, std::size_t n_columns,
                    std::size_t stride, std::size_t dim, double p, double* out, std::size_t out_stride) {
    // No vector pow rounds as the C library's does.
    if (norm == Norm::power || n_columns < lanes) {
      for (std::size_t i = 0; i < n_rows; ++i) {
        for (std::size_t j = 0; j < n_columns; ++j) {
          double total = 0;
          for (std::size_t k = 0; k < dim; ++k) total = add(total, term(rows[i][k] - columns[k * stride + j], p));
          out[i * out_stride + j] = total;
        }
      }
      return;
    }
    std::size_t j = 0;
    for (; j + 4 * lanes <= n_columns; j += 4 * lanes)
      strip<4>(rows, n_rows, columns + j, stride, dim, out + j, out_stride);
    for (; j < n_columns; j += lanes) {
      const std::size_t first = j + lanes <= n_columns ? j : n_columns - lanes;  // The last vector overlaps.
      strip<1>(rows, n_rows, columns + first, stride, dim, out + first, out_stride);
    }
  }

  template <class T>
  static Batch widened(const T* values) {
    using Wide [[gnu::vector_size(8 * lanes)]] = double;
    using Narrow [[gnu::vector_size(sizeof(T) * lanes)]] = T;
    Narrow narrow;
    __builtin_memcpy(&narrow, values, sizeof narrow);
#ifdef __AVX512F__  // GCC 12 converts a wide vector in halves.
    if constexpr (sizeof(T) == 4) return _mm512_cvtps_pd(narrow);
#elif defined(__AVX__)
    if constexpr (sizeof(T) == 4) return _mm256_cvtps_pd(narrow);
#endif
    return __builtin_bit_cast(typename Batch::register_type, __builtin_convertvector(narrow, Wide));
  }

  // Each vector holds coordinates of one row, and a transposition turns the lanes across rows.
  template <class T, bool divide>
  static void list(const double* row, const DistanceKernels::Stored* others, std::size_t count, std::size_t dim,
                   double p, double* out) {
    const std::size_t whole = norm == Norm::power ? 0 : dim / lanes * lanes;
    for (std::size_t j = 0; j < count; j += lanes) {
      DistanceKernels::Stored other[lanes];
      const T* next[lanes];
      for (std::size_t l = 0; l < lanes; ++l) {
        other[l] = others[j + l < count ? j + l : j];
        next[l] = static_cast<const T*>(others[j + lanes + l < count ? j + lanes + l : j].values);
      }
      const auto placed = [&](auto value, std::size_t l) {
        return divide ? value * other[l].scale / other[l].divisor : value * other[l].scale;
      };
      Batch total(0.0), terms[lanes];
      for (std::size_t k = 0; k < whole; k += lanes) {
        const Batch mine = Batch::load_unaligned(row + k);
#pragma GCC unroll 8
        for (std::size_t l = 0; l < lanes; ++l) {
          __builtin_prefetch(next[l] + k);
          terms[l] = term(mine - placed(widened(static_cast<const T*>(other[l].values) + k), l));
        }
        transpose(terms);
#pragma GCC unroll 8
        for (std::size_t l = 0; l < lanes; ++l) total = add(total, terms[l]);
      }
      double totals[lanes];
      total.store_unaligned(totals);
      for (std::size_t l = 0; l < lanes && j + l < count; ++l) {
        const T* values = static_cast<const T*>(other[l].values);
        for (std::size_t k = whole; k < dim; ++k) totals[l] = add(totals[l], term(row[k] - placed(values[k], l), p));
        out[j + l] = totals[l];
      }
    }
  }

  // xsimd::transpose goes through memory under AVX-512.
  template <bool high>
  struct Interleave {
    static constexpr std::uint64_t get(std::size_t lane, std::size_t) {
      return lane / 2 + lane % 2 * lanes + high * lanes / 2;
    }
  };
  [[gnu::always_inline]] static void transpose(Batch (&rows)[lanes]) {
    if constexpr (lanes < 8) {
      xsimd::transpose(rows, rows + lanes);
    } else {
#pragma GCC unroll 3
      for (std::size_t round = 1; round < lanes; round *= 2) {
        Batch mixed[lanes];
#pragma GCC unroll 4
        for (std::size_t l = 0; l < lanes / 2; ++l) {
          const Batch a = rows[l], b = rows[l + lanes / 2];
          mixed[2 * l] = xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint64_t, Interleave<false>, Arch>());
          mixed[2 * l + 1] = xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint64_t, Interleave<true>, Arch>());
        }
#pragma GCC unroll 8
        for (std::size_t l = 0; l < lanes; ++l) rows[l] = mixed[l];
      }
    }
  }

  static DistanceKernels table() {
    if constexpr (norm == Norm::l2) {
      return {block, {{list<double, false>, list<double, true>}, {list<float, false>, list<float, true>}}};
    }
    return {block, {{list<double, false>}, {list<float, false>}}};
  }
};

}  // namespace detail

template <SimdLevel>
DistanceKernels DistanceKernels::build(Norm norm) {
  using Arch = xsimd::default_arch;
  if (norm == Norm::l2) return detail::DistanceBlocks<Arch, Norm::l2>::table();
  if (norm == Norm::l1) return detail::DistanceBlocks<Arch, Norm::l1>::table();
  if (norm == Norm::max) return detail::DistanceBlocks<Arch, Norm::max>::table();
  return detail::DistanceBlocks<Arch, Norm::power>::table();
}

}  // namespace denscan
