#pragma once

#include "denscan/approximate/byte_gauge.hpp"
#include "denscan/neighbors/quantized_simd.hpp"

namespace denscan::approximate {
namespace detail {

template <class Dot>
struct ByteStrips {
  using Words = typename Dot::Words;
  using Floats = xsimd::batch<float, typename Words::arch_type>;
  using Rows = QuantizedKernels::Rows;
  static constexpr std::size_t lanes = Words::size, header = ByteKernels::header_words * panel_lanes;

  static std::size_t strip_words(Rows rows) { return header + (rows.dim + 3) / 4 * panel_lanes; }

  static void fetch(Rows rows, Index row) {
    for (std::size_t k = 0; k < rows.dim; k += 64) __builtin_prefetch(rows.bytes + row * rows.stride + k);
  }

  static void pack(Rows rows, const Index* columns, std::size_t count, std::int32_t* strip) {
    const std::size_t depth = (rows.dim + 3) / 4;
    for (std::size_t first = 0; first < count; first += panel_lanes, strip += strip_words(rows)) {
      for (std::size_t j = 0; j < panel_lanes; ++j) {
        if (first + j + 4 < count) fetch(rows, columns[first + j + 4]);
        const Index row = columns[first + j < count ? first + j : first];
        const std::int8_t* bytes = rows.bytes + row * rows.stride;
        __builtin_memcpy(strip + j, &rows.codes[row].step, 4);
        __builtin_memcpy(strip + panel_lanes + j, &rows.codes[row].squared, 4);
#pragma GCC unroll 8
        for (std::size_t g = 0; g < depth; ++g)
          __builtin_memcpy(strip + header + g * panel_lanes + j, bytes + 4 * g, 4);
      }
      for (std::size_t j = 0; j < panel_lanes; j += lanes) {
        Words excess(0);
        for (std::size_t g = 0; Dot::bias && g < depth; ++g) {
          excess = Dot::add(excess, Words(0), Words::load_aligned(strip + header + g * panel_lanes + j));
        }
        (-excess).store_aligned(strip + 2 * panel_lanes + j);
      }
    }
  }

  // `height` rows against `strips` strips.
  template <std::size_t height, std::size_t strips>
  static void tile(Rows rows, const Index* chosen, const Index* next, const std::int32_t* strip, float* out,
                   std::size_t out_stride) {
    constexpr std::size_t parts = panel_lanes / lanes, width = strips * parts;
    const std::size_t words = strip_words(rows);
    const auto place = [&](std::size_t t) { return t % width / parts * words + t % parts * lanes; };
    const std::int8_t* row[height];
    for (std::size_t i = 0; i < height; ++i) row[i] = rows.bytes + chosen[i] * rows.stride;
    Words total[height * width];
#pragma GCC unroll 24
    for (std::size_t t = 0; t < height * width; ++t) total[t] = Words::load_aligned(strip + 2 * panel_lanes + place(t));
    const std::int32_t* column = strip + header;
    // The prefetches walk through the next rows at the pace at which these are used up.
    const std::int8_t* ahead[height];
    for (std::size_t i = 0; i < height; ++i) ahead[i] = rows.bytes + next[i] * rows.stride;
    std::size_t k = 0;
    do {
      __builtin_prefetch(ahead[k / 8 % height] + k);
#pragma GCC unroll 24
      for (std::size_t t = 0; t < height * width; ++t) {
        std::int32_t four;
        __builtin_memcpy(&four, row[t / width] + k, 4);
        total[t] = Dot::add(total[t], Words(four), Words::load_aligned(column + place(t)));
      }
      column += panel_lanes;
    } while ((k += 4) < rows.dim);
#pragma GCC unroll 24
    for (std::size_t t = 0; t < height * width; ++t) {
      const auto field = [&](std::size_t f) {
        return xsimd::bitwise_cast<float>(Words::load_aligned(strip + f * panel_lanes + place(t)));
      };
      const Floats estimate = denscan::detail::Quantized<Dot>::estimate(rows.codes[chosen[t / width]], field(0),
                                                                        field(1), xsimd::to_float(total[t]));
      xsimd::max(estimate, Floats(least_estimate)).store_unaligned(out + t / width * out_stride + t % width * lanes);
    }
  }

  static void estimate(Rows rows, const Index* chosen, std::size_t count, const std::int32_t* strips,
                       std::size_t columns, float* out) {
    constexpr std::size_t height = lanes / 2, together = lanes == 16 ? 2 : 1;
    const std::size_t stride = (columns + panel_lanes - 1) / panel_lanes * panel_lanes;
    Index padded[block_rows + height];
    for (std::size_t i = 0; i < block_rows + height; ++i) padded[i] = chosen[i < count ? i : count - 1];
    for (std::size_t j = 0; j < stride;) {
      const bool wide = j + together * panel_lanes <= stride;
      const std::int32_t* strip = strips + j / panel_lanes * strip_words(rows);
      for (std::size_t i = 0; i < count; i += height) {
        const Index* next = padded + i + height;
        if (wide) {
          tile<height, together>(rows, padded + i, next, strip, out + i * stride + j, stride);
        } else {
          tile<height, 1>(rows, padded + i, next, strip, out + i * stride + j, stride);
        }
      }
      j += (wide ? together : 1) * panel_lanes;
    }
  }

  static float between(const Rows& rows, Index a, Index b) {
    using Steps = denscan::detail::Quantized<Dot>;
    const std::int8_t *x = rows.bytes + a * rows.stride, *y = rows.bytes + b * rows.stride;
    Words total(0), excess(0);
    for (std::size_t k = 0; k < rows.dim; k += 4 * lanes) {
      total = Dot::add(total, Steps::load(x + k), Steps::load(y + k));
      if (Dot::bias) excess = Dot::add(excess, Words(0), Steps::load(y + k));
    }
    const float estimate = Steps::template estimate<float>(rows.codes[a], rows.codes[b].step, rows.codes[b].squared,
                                                           xsimd::reduce_add(total - excess));
    return estimate > least_estimate ? estimate : least_estimate;
  }

  static ByteKernels table() { return {pack, estimate, between}; }
};

}  // namespace detail

template <SimdLevel>
ByteKernels ByteKernels::build() {
#ifdef __AVX512BW__
  if (__builtin_cpu_supports("avx512vnni")) {
    return detail::ByteStrips<denscan::detail::VnniDot<xsimd::default_arch>>::table();
  }
#endif
  return detail::ByteStrips<denscan::detail::PlainDot<xsimd::default_arch>>::table();
}

}  // namespace denscan::approximate
