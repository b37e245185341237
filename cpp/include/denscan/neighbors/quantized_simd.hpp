#pragma once

#include "denscan/neighbors/quantized.hpp"
#include "denscan/support/xsimd.hpp"

namespace denscan {
namespace detail {

// Ways to add the products of four pairs of signed bytes, none of them -128, to each 32-bit lane. A tile of
// height x width vectors fits the registers. The sums come out too large by `bias` times the sum of b's bytes.

#ifdef __AVX512BW__
template <class Arch>
struct VnniDot {
  using Words = xsimd::batch<std::int32_t, Arch>;
  static constexpr std::size_t height = 6, width = 4;
  static constexpr std::uint32_t bias = 128;

  static Words add(Words total, Words a, Words b) {
    __m512i sums = total, unsigned_a = a ^ Words(static_cast<std::int32_t>(0x80808080)), signed_b = b;
    // Assembly, since a compiler that is allowed this instruction may use it anywhere in the unit.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_a), "v"(signed_b));
    return sums;
  }
};
#endif

template <class Arch>
struct PlainDot {
  static constexpr std::size_t height = 4, width = 2;
  static constexpr std::uint32_t bias = 0;

#if defined(__AVX2__)
  using Words = xsimd::batch<std::int32_t, xsimd::avx2>;
  // The multiplication wants one side unsigned. With b's sign moved to a, no pair of products saturates.
  static Words add(Words total, Words a, Words b) {
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(b), _mm256_sign_epi8(a, b));
    return _mm256_add_epi32(total, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
#elif defined(__SSE2__)
  using Words = xsimd::batch<std::int32_t, xsimd::sse2>;
  static Words add(Words total, Words a, Words b) {
    const auto odd = [](__m128i bytes) { return _mm_srai_epi16(bytes, 8); };
    const __m128i even = _mm_madd_epi16(odd(_mm_slli_epi16(a, 8)), odd(_mm_slli_epi16(b, 8)));
    return _mm_add_epi32(total, _mm_add_epi32(even, _mm_madd_epi16(odd(a), odd(b))));
  }
#elif defined(__aarch64__)
  using Words = xsimd::batch<std::int32_t, Arch>;
  static Words add(Words total, Words a, Words b) {
    const int8x16_t x = vreinterpretq_s8_s32(a), y = vreinterpretq_s8_s32(b);
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(total, x, y);
#else
    return vpadalq_s16(total, vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y)));
#endif
  }
#else
  using Words = xsimd::batch<std::int32_t, Arch>;
  static Words add(Words total, Words a, Words b) {
    for (int shift = 0; shift < 32; shift += 8) total += (a << shift >> 24) * (b << shift >> 24);
    return total;
  }
#endif
};

template <class Dot>
struct Quantized {
  using Words = typename Dot::Words;
  using Floats = xsimd::batch<float, typename Words::arch_type>;
  using Rows = QuantizedKernels::Rows;
  using Header = QuantizedKernels::Header;
  static constexpr std::size_t lanes = Words::size, panel = QuantizedKernels::width;

  // Only integers are summed, so the compiler may vectorize in any order.
  static Code encode(const float* __restrict values, std::size_t dim, std::int8_t* __restrict bytes) {
    std::int32_t top = 0;
    for (std::size_t k = 0; k < dim; ++k) {
      const std::int32_t bits = __builtin_bit_cast(std::int32_t, values[k]) & INT32_MAX;
      top = bits > top ? bits : top;
    }
    // Long rows get fewer levels, so that no sum leaves 32 bits.
    const float levels = dim <= 1 << 17 ? 127 : 46, magnitude = __builtin_bit_cast(float, top);
    const float step = (magnitude > 0x1p-40f ? magnitude : 0x1p-40f) / levels, inverse = 1 / step;
    std::uint32_t squared = 0, missed = 0;
    for (std::size_t k = 0; k < dim; ++k) {
      const float exact = values[k] * inverse, nearest = (exact + 0x1.8p23f) - 0x1.8p23f;
      const auto level = static_cast<std::int32_t>(nearest);
      const auto miss = static_cast<std::int32_t>(__builtin_fabsf(exact - nearest) * levels + 1.01f);  // Rounded up.
      bytes[k] = static_cast<std::int8_t>(level);
      squared += level * level, missed += miss * miss;
    }
    for (std::size_t k = dim; k % 64; ++k) bytes[k] = 0;
    return {step, step * step * static_cast<float>(squared),
            step / levels * __builtin_sqrtf(static_cast<float>(missed)) * 1.0001f};
  }

  template <class T>
  static T estimate(const Code& a, T step, T squared, T dot) {
    return (a.squared + squared) - (2 * a.step * step) * dot;
  }

  static Words load(const std::int8_t* bytes) {
    return Words::load_aligned(reinterpret_cast<const std::int32_t*>(bytes));
  }

  static void list(Rows rows, Index row, const Index* others, std::size_t count, float* out) {
    constexpr std::size_t together = 4;
    const std::int8_t* mine = rows.bytes + row * rows.stride;
    Words excess(0);
    for (std::size_t k = 0; Dot::bias && k < rows.stride; k += 4 * lanes)
      excess = Dot::add(excess, Words(0), load(mine + k));
    for (std::size_t j = 0; j < count; j += together) {
      const std::int8_t *other[together], *next[together];
      Words total[together];
#pragma GCC unroll 4
      for (std::size_t t = 0; t < together; ++t) {
        const Index ahead = others[j + t + 2 * together < count ? j + t + 2 * together : j];
        other[t] = rows.bytes + others[j + t < count ? j + t : j] * rows.stride;
        next[t] = rows.bytes + ahead * rows.stride;
        __builtin_prefetch(rows.codes + ahead);
        total[t] = -excess;
      }
      for (std::size_t k = 0; k < rows.stride; k += 4 * lanes) {
#pragma GCC unroll 4
        for (std::size_t t = 0; t < together; ++t) {
          __builtin_prefetch(next[t] + k);
          total[t] = Dot::add(total[t], load(other[t] + k), load(mine + k));
        }
      }
#pragma GCC unroll 4
      for (std::size_t t = 0; t < together; ++t) {
        if (j + t >= count) break;
        const Code& code = rows.codes[others[j + t]];
        out[j + t] = estimate<float>(rows.codes[row], code.step, code.squared, xsimd::reduce_add(total[t]));
      }
    }
  }

  template <std::size_t height>
  static void tile(Rows rows, const Index* chosen, const Header& header, const std::int32_t* words, float* out) {
    constexpr std::size_t width = Dot::width;
    const std::int8_t* row[height];
    for (std::size_t i = 0; i < height; ++i) row[i] = rows.bytes + chosen[i] * rows.stride;
    for (std::size_t first = 0; first < panel; first += width * lanes) {
      Words total[height * width];
#pragma GCC unroll 24
      for (std::size_t t = 0; t < height * width; ++t) {
        total[t] = Words::load_aligned(header.sum + first + t % width * lanes) * -static_cast<std::int32_t>(Dot::bias);
      }
      const std::int32_t* column = words + first;
      std::size_t k = 0;
      do {
#pragma GCC unroll 24
        for (std::size_t t = 0; t < height * width; ++t) {
          std::int32_t four;
          __builtin_memcpy(&four, row[t / width] + k, 4);
          total[t] = Dot::add(total[t], Words(four), Words::load_aligned(column + t % width * lanes));
        }
        column += panel;
      } while ((k += 4) < rows.dim);
#pragma GCC unroll 24
      for (std::size_t t = 0; t < height * width; ++t) {
        const std::size_t j = first + t % width * lanes;
        estimate(rows.codes[chosen[t / width]], Floats::load_aligned(header.step + j),
                 Floats::load_aligned(header.squared + j), xsimd::to_float(total[t]))
            .store_unaligned(out + t / width * panel + j);
      }
    }
  }

  static void block(Rows rows, const Index* chosen, std::size_t count, const Header& header, const std::int32_t* words,
                    float* out) {
    std::size_t i = 0;
    for (; i + Dot::height <= count; i += Dot::height)
      tile<Dot::height>(rows, chosen + i, header, words, out + i * panel);
    for (; i + 2 <= count; i += 2) tile<2>(rows, chosen + i, header, words, out + i * panel);
    if (i < count) tile<1>(rows, chosen + i, header, words, out + i * panel);
  }

  static QuantizedKernels table() { return {encode, list, block}; }
};

}  // namespace detail

template <SimdLevel>
QuantizedKernels QuantizedKernels::build() {
#ifdef __AVX512BW__
  if (__builtin_cpu_supports("avx512vnni")) return detail::Quantized<detail::VnniDot<xsimd::default_arch>>::table();
#endif
  return detail::Quantized<detail::PlainDot<xsimd::default_arch>>::table();
}

}  // namespace denscan
