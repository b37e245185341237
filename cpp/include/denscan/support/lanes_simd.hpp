#pragma once

// Eight doubles under any instruction set, so that layouts and results are the same on all of them.

#include "denscan/support/types.hpp"
#include "denscan/support/xsimd.hpp"

#ifdef __SANITIZE_ADDRESS__  // Instrumenting the flattened kernels takes many minutes.
#define DENSCAN_INLINE inline
#define DENSCAN_UNROLL
#else
#define DENSCAN_INLINE [[gnu::always_inline]] inline
#define DENSCAN_UNROLL _Pragma("GCC unroll 32")
#endif

namespace denscan::simd {

template <class A>
struct Lanes {
  using Batch = xsimd::batch<double, A>;
  static constexpr int width = Batch::size, parts = 8 / width;

#define DENSCAN_EACH_PART(Result, expression)                                 \
  Result result;                                                              \
  DENSCAN_UNROLL for (int i = 0; i < parts; ++i) result.part[i] = expression; \
  return result

  struct Mask {
    typename Batch::batch_bool_type part[parts];

    DENSCAN_INLINE friend Mask operator&(const Mask& a, const Mask& b) {
      DENSCAN_EACH_PART(Mask, a.part[i] & b.part[i]);
    }
    DENSCAN_INLINE unsigned bits() const {
      unsigned all = 0;
      DENSCAN_UNROLL for (int i = 0; i < parts; ++i) all |= static_cast<unsigned>(part[i].mask()) << (i * width);
      return all;
    }
  };

  Batch part[parts];

  Lanes() = default;
  DENSCAN_INLINE Lanes(double value) { DENSCAN_UNROLL for (int i = 0; i < parts; ++i) part[i] = Batch(value); }
  DENSCAN_INLINE static Lanes load(const double* from) {
    DENSCAN_EACH_PART(Lanes, Batch::load_unaligned(from + i * width));
  }
  DENSCAN_INLINE void store(double* to) const {
    DENSCAN_UNROLL for (int i = 0; i < parts; ++i) part[i].store_unaligned(to + i * width);
  }

#define DENSCAN_BINARY(Result, name, expression) \
  DENSCAN_INLINE friend Result name(const Lanes& a, const Lanes& b) { DENSCAN_EACH_PART(Result, expression); }
  DENSCAN_BINARY(Lanes, operator+, a.part[i] + b.part[i])
  DENSCAN_BINARY(Lanes, operator-, a.part[i] - b.part[i])
  DENSCAN_BINARY(Lanes, operator*, a.part[i] * b.part[i])
  DENSCAN_BINARY(Lanes, operator/, a.part[i] / b.part[i])
  DENSCAN_BINARY(Lanes, min, xsimd::min(a.part[i], b.part[i]))
  DENSCAN_BINARY(Lanes, max, xsimd::max(a.part[i], b.part[i]))
  DENSCAN_BINARY(Mask, operator<, a.part[i] < b.part[i])
  DENSCAN_BINARY(Mask, operator<=, a.part[i] <= b.part[i])
  DENSCAN_BINARY(Mask, operator==, a.part[i] == b.part[i])
  DENSCAN_BINARY(Mask, operator!=, a.part[i] != b.part[i])
#undef DENSCAN_BINARY

  DENSCAN_INLINE friend Lanes abs(const Lanes& a) { DENSCAN_EACH_PART(Lanes, xsimd::abs(a.part[i])); }
  DENSCAN_INLINE friend Lanes sqrt(const Lanes& a) { DENSCAN_EACH_PART(Lanes, xsimd::sqrt(a.part[i])); }
  DENSCAN_INLINE friend Lanes select(const Mask& mask, const Lanes& yes, const Lanes& no) {
    DENSCAN_EACH_PART(Lanes, xsimd::select(mask.part[i], yes.part[i], no.part[i]));
  }
  DENSCAN_INLINE static Mask mask_of(unsigned bits) {
    DENSCAN_EACH_PART(Mask, Batch::batch_bool_type::from_mask(bits >> (i * width) & ((1u << width) - 1)));
  }
#undef DENSCAN_EACH_PART

  // In one order on every instruction set.
  DENSCAN_INLINE double total() const {
    double v[8];
    store(v);
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
  }
  DENSCAN_INLINE double lowest() const {
    Batch all = part[0];
    DENSCAN_UNROLL for (int i = 1; i < parts; ++i) all = xsimd::min(all, part[i]);
    return xsimd::reduce_min(all);
  }
  DENSCAN_INLINE double highest() const {
    Batch all = part[0];
    DENSCAN_UNROLL for (int i = 1; i < parts; ++i) all = xsimd::max(all, part[i]);
    return xsimd::reduce_max(all);
  }
};

template <class A>
DENSCAN_INLINE Lanes<A> least_of(const Lanes<A> (&v)[8]) {
  return min(min(min(v[0], v[1]), min(v[2], v[3])), min(min(v[4], v[5]), min(v[6], v[7])));
}

// Of eight values, writes those whose bit is set to `chosen` and the others to `rest`, both in order.
template <class A, class T>
DENSCAN_INLINE void split_eight(const T* values, unsigned bits, T* chosen, T* rest) {
#ifdef __AVX512VL__
  // Compressing straight into memory is very slow on some processors.
  const unsigned front = (1u << __builtin_popcount(bits)) - 1, back = 0xff >> __builtin_popcount(bits);
  if constexpr (sizeof(T) == 8) {
    const __m512i all = _mm512_loadu_si512(values);
    _mm512_mask_storeu_epi64(chosen, front, _mm512_mask_compress_epi64(all, bits, all));
    _mm512_mask_storeu_epi64(rest, back, _mm512_mask_compress_epi64(all, ~bits, all));
  } else {
    const __m256i all = _mm256_loadu_epi32(values);
    _mm256_mask_storeu_epi32(chosen, front, _mm256_mask_compress_epi32(all, bits, all));
    _mm256_mask_storeu_epi32(rest, back, _mm256_mask_compress_epi32(all, ~bits, all));
  }
#else
  DENSCAN_UNROLL for (int i = 0; i < 8; ++i) {
    const unsigned bit = bits >> i & 1;
    *(bit ? chosen : rest) = values[i];
    chosen += bit, rest += 1 - bit;
  }
#endif
}

// Writes the values whose bit is set to `chosen`, which may trail `values`, and garbage up to chosen[7].
template <class A>
DENSCAN_INLINE void keep_eight(const double* values, unsigned bits, double* chosen) {
#ifdef __AVX512VL__
  const __m512d all = _mm512_loadu_pd(values);
  _mm512_storeu_pd(chosen, _mm512_mask_compress_pd(all, bits, all));
#else
  DENSCAN_UNROLL for (int i = 0; i < 8; ++i)* chosen = values[i], chosen += bits >> i & 1;
#endif
}

template <class A>
DENSCAN_INLINE int count_bits(unsigned eight) {
#if defined(__x86_64__) && !defined(__POPCNT__)
  return (0x4332322132212110 >> 4 * (eight & 15) & 15) + (0x4332322132212110 >> 4 * (eight >> 4) & 15);
#else
  return __builtin_popcount(eight);
#endif
}

}  // namespace denscan::simd
