#pragma once

#include "denscan/neighbors/blocked/kernels.hpp"
#include "denscan/support/xsimd.hpp"

namespace denscan::blocked {

template <class Arch>
struct SimdKernels {
  using Batch = xsimd::batch<float, Arch>;
  static constexpr std::size_t lanes = Batch::size, parts = fan / lanes;

  static void product(const float* a, std::size_t rows, std::size_t row_stride, std::size_t step, const float* b,
                      std::size_t depth, std::size_t width, float* out) {
    constexpr std::size_t height = 8 / parts;
    for (std::size_t i = 0; i < rows; i += height) {
      const float* row[height];
      for (std::size_t r = 0; r < height; ++r) row[r] = a + (i + r < rows ? i + r : i) * row_stride;
      for (std::size_t j = 0; j < width; j += fan) {
        Batch total[8];
#pragma GCC unroll 8
        for (Batch& sum : total) sum = Batch(0.f);
        for (std::size_t k = 0; k < depth; ++k) {
#pragma GCC unroll 8
          for (std::size_t t = 0; t < 8; ++t) {
            total[t] += row[t / parts][k * step] * Batch::load_unaligned(b + k * width + j + t % parts * lanes);
          }
        }
#pragma GCC unroll 8
        for (std::size_t t = 0; t < 8; ++t) {
          if (i + t / parts < rows) total[t].store_unaligned(out + (i + t / parts) * width + j + t % parts * lanes);
        }
      }
    }
  }

  static void boxes(const float* rows, std::size_t dim, const Index* chosen, std::size_t count, const float* boxes,
                    float* out) {
    constexpr std::size_t height = 4 / parts;
    for (std::size_t i = 0; i < count; i += height) {
      const float* row[height];
      for (std::size_t r = 0; r < height; ++r) row[r] = rows + chosen[i + r < count ? i + r : i] * dim;
      Batch total[4] = {0.f, 0.f, 0.f, 0.f};
      for (std::size_t k = 0; k < dim; ++k) {
#pragma GCC unroll 4
        for (std::size_t t = 0; t < 4; ++t) {
          const float* low = boxes + 2 * fan * k + t % parts * lanes;
          const Batch x(row[t / parts][k]);
          const Batch gap = x - xsimd::min(xsimd::max(x, Batch::load_aligned(low)), Batch::load_aligned(low + fan));
          total[t] = xsimd::fma(gap, gap, total[t]);
        }
      }
#pragma GCC unroll 4
      for (std::size_t t = 0; t < 4; ++t) {
        if (i + t / parts < count) total[t].store_unaligned(out + i * fan + t * lanes);
      }
    }
  }

  static constexpr std::size_t tile_width = lanes == 16 ? 4 : 2;

  template <std::size_t height, std::size_t width>
  static void tile(const float* rows, std::size_t dim, const Index* chosen, const float* panel, const float* limits,
                   float* out, Mask* hits) {
    const float* row[height];
    for (std::size_t i = 0; i < height; ++i) row[i] = rows + chosen[i] * dim, hits[i] = 0;
    for (std::size_t first = 0; first < leaf_size; first += width * lanes) {
      const float* column = panel + first;
      Batch total[height * width];
#pragma GCC unroll 24
      for (std::size_t t = 0; t < height * width; ++t) total[t] = Batch::load_aligned(column + t % width * lanes);
      std::size_t k = 0;
      do {
        column += leaf_size;
#pragma GCC unroll 24
        for (std::size_t t = 0; t < height * width; ++t) {
          total[t] = xsimd::fma(Batch(row[t / width][k]), Batch::load_aligned(column + t % width * lanes), total[t]);
        }
      } while (++k < dim);
#pragma GCC unroll 6
      for (std::size_t i = 0; i < height; ++i) {
        const Batch limit(limits[chosen[i]]);
        Mask found = 0;
#pragma GCC unroll 8
        for (std::size_t w = 0; w < width; ++w) {
          total[i * width + w].store_aligned(out + i * leaf_size + first + w * lanes);
          found |= (total[i * width + w] <= limit).mask() << w * lanes;
        }
        hits[i] |= found << first;
      }
    }
  }

  static void sketches(const float* rows, std::size_t dim, const Index* chosen, std::size_t count, const float* panel,
                       const float* limits, float* out, Mask* hits) {
    std::size_t i = 0;
    for (; i + 6 <= count; i += 6)
      tile<6, tile_width>(rows, dim, chosen + i, panel, limits, out + i * leaf_size, hits + i);
    for (; i + 2 <= count; i += 2) tile<2, 4>(rows, dim, chosen + i, panel, limits, out + i * leaf_size, hits + i);
    if (i < count) tile<1, 4>(rows, dim, chosen + i, panel, limits, out + i * leaf_size, hits + i);
  }

  static Mask screen(const float* estimates, const Code& row, const QuantizedKernels::Header& columns, float reach,
                     const float* column_reach) {
    Mask hits = 0;
#pragma GCC unroll 4
    for (std::size_t j = 0; j < leaf_size; j += lanes) {
      const Batch wider = column_reach ? xsimd::max(Batch(reach), Batch::load_aligned(column_reach + j)) : reach;
      const Batch bound =
          xsimd::fma(Batch::load_aligned(columns.error + j) + row.error, Batch(Kernels::error_factor), wider);
      const Batch slack = (Batch::load_aligned(columns.squared + j) + row.squared) * QuantizedRows::rounding;
      hits |= (Batch::load_aligned(estimates + j) <= xsimd::fma(bound, bound, slack)).mask() << j;
    }
    return hits;
  }

  static Mask within(const float* values, float offset, const float* limits) {
    Mask hits = 0;
#pragma GCC unroll 4
    for (std::size_t j = 0; j < leaf_size; j += lanes) {
      hits |= (Batch::load_aligned(values + j) + offset <= Batch::load_aligned(limits + j)).mask() << j;
    }
    return hits;
  }

  // The last lane of `before`, then all but the last of `after`.
  struct Shifted {
    static constexpr std::uint32_t get(std::size_t lane, std::size_t) { return lane + lanes - 1; }
  };
  static Batch shifted(Batch before, Batch after) {
    return xsimd::shuffle(before, after, xsimd::make_batch_constant<std::uint32_t, Shifted, Arch>());
  }

  // Insertion without a branch: each place takes its own value, its predecessor's or the new one, whichever is between.
  template <std::size_t vectors>
  static void insert(float* least, const Interval* bounds, Mask mask) {
    Batch sorted[vectors];
#pragma GCC unroll 8
    for (std::size_t v = 0; v < vectors; ++v) sorted[v] = Batch::load_unaligned(least + v * lanes);
    for (; mask; mask &= mask - 1) {
      const Batch next(bounds[__builtin_ctzll(mask)].high);
#pragma GCC unroll 8
      for (std::size_t v = vectors; v > 0; --v) {
        const Batch before = shifted(v > 1 ? sorted[v - 2] : Batch(0.f), sorted[v - 1]);
        sorted[v - 1] = xsimd::min(sorted[v - 1], xsimd::max(before, next));
      }
    }
#pragma GCC unroll 8
    for (std::size_t v = 0; v < vectors; ++v) sorted[v].store_unaligned(least + v * lanes);
  }

  static float rank(float* least, std::size_t k, const Interval* bounds, Mask mask) {
    (k <= 16 ? insert<16 / lanes> : k <= 32 ? insert<32 / lanes> : insert<max_ranked / lanes>)(least, bounds, mask);
    return least[k - 1];
  }
};

template <SimdLevel>
Kernels Kernels::build() {
  using Simd = SimdKernels<xsimd::default_arch>;
  return {Simd::product, Simd::boxes, Simd::sketches, Simd::within, Simd::screen, Simd::rank};
}

}  // namespace denscan::blocked
