#pragma once

// The choice of instruction set.
//
// A family of kernels is a struct of function pointers with `template <SimdLevel> static Table build();`. Its header
// includes the *_simd.hpp that defines build() unless DENSCAN_SEPARATE_KERNELS is set; then a unit in cpp/kernels
// instantiates it once per level.
//
// The linker keeps one copy of each inline function, and a copy compiled for AVX-512 would crash an older processor.
// So every function in a *_simd.hpp is a template on the xsimd architecture, takes raw pointers, and calls nothing
// from the standard library that has a body.

#include <algorithm>
#include <atomic>

namespace denscan {

enum class SimdLevel { baseline, avx2, avx512 };

#if defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
constexpr SimdLevel compiled_level = SimdLevel::avx512;
#elif defined(__AVX2__)
constexpr SimdLevel compiled_level = SimdLevel::avx2;
#else
constexpr SimdLevel compiled_level = SimdLevel::baseline;
#endif

inline SimdLevel supported_simd_level() {
#ifdef DENSCAN_RUNTIME_DISPATCH
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return SimdLevel::baseline;
  }
  const bool wide = __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return wide ? SimdLevel::avx512 : SimdLevel::avx2;
#else
  return compiled_level;
#endif
}

// Lowers the level that runs, to test or time the narrower kernels. Set it between calls, not during one.
inline std::atomic<SimdLevel> simd_limit = SimdLevel::avx512;

inline SimdLevel simd_level() {
#ifdef DENSCAN_RUNTIME_DISPATCH
  return std::min(supported_simd_level(), simd_limit.load(std::memory_order_relaxed));
#else
  return compiled_level;
#endif
}

template <class Table, class... Args>
Table kernels(Args... args) {
#ifdef DENSCAN_RUNTIME_DISPATCH
  if (simd_level() == SimdLevel::avx512) return Table::template build<SimdLevel::avx512>(args...);
  if (simd_level() == SimdLevel::avx2) return Table::template build<SimdLevel::avx2>(args...);
#endif
  return Table::template build<compiled_level>(args...);
}

}  // namespace denscan
