#pragma once

#include "denscan/approximate/histograms.hpp"
#include "denscan/support/xsimd.hpp"

namespace denscan::approximate {
namespace detail {

template <class Arch>
struct HistogramSums {
  using Batch = xsimd::batch<double, Arch>;
  using Bits = xsimd::batch<std::uint64_t, Arch>;
  static constexpr std::size_t period = HistogramKernels::period, parts = period / Batch::size;
  static constexpr double tiny = 0x1p-1000;

  static void scale_floats(const float* values, std::size_t count, double factor, double* out) {
    for (std::size_t k = 0; k < count; ++k) out[k] = values[k] * factor;
  }

  // xsimd's logarithm fuses multiplications where it can, so its last bits differ between instruction sets.
  static Batch logarithm(Batch x) {
    // x = 2^exponent * m, with m from √½ to √2. Then ln m = 2 artanh s, where |s| < 0.172.
    constexpr std::uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd, mantissa = (1ull << 52) - 1;
    const Bits shifted = xsimd::bitwise_cast<std::uint64_t>(x) + (one - root_half);
    const Batch exponent = xsimd::bitwise_cast<double>(shifted >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
    const Batch m = xsimd::bitwise_cast<double>((shifted & mantissa) + root_half);
    const Batch s = (m - 1.0) / (m + 1.0), z = s * s, z2 = z * z, z4 = z2 * z2;
    const Batch low = (2.0 + z * (2.0 / 3)) + z2 * (2.0 / 5 + z * (2.0 / 7));
    const Batch high = (2.0 / 9 + z * (2.0 / 11)) + z2 * (2.0 / 13 + z * (2.0 / 15));
    return exponent * std::numbers::ln2 + s * (low + z4 * (high + z4 * (2.0 / 17 + z * (2.0 / 19))));
  }

  template <bool chi2>
  static double sum(const double* x, const double* y, std::size_t dim) {
    Batch totals[parts];
    for (Batch& total : totals) total = Batch(0.0);
    for (std::size_t k = 0; k < dim; k += period) {
      for (std::size_t part = 0; part < parts; ++part) {
        const Batch a = Batch::load_unaligned(x + k + part * Batch::size);
        const Batch b = Batch::load_unaligned(y + k + part * Batch::size);
        if constexpr (chi2) {
          totals[part] += (a - b) * (a - b) / xsimd::max(a + b, Batch(tiny));
        } else {
          const Batch mean = (a + b) * 0.5;
          totals[part] += mean * logarithm(xsimd::max(mean, Batch(tiny)));
        }
      }
    }
    double t[period];
    for (std::size_t part = 0; part < parts; ++part) totals[part].store_unaligned(t + part * Batch::size);
    return ((t[0] + t[1]) + (t[2] + t[3])) + ((t[4] + t[5]) + (t[6] + t[7]));
  }
};

}  // namespace detail

template <SimdLevel>
HistogramKernels HistogramKernels::build() {
  using Sums = detail::HistogramSums<xsimd::default_arch>;
  return {Sums::scale_floats, Sums::template sum<true>, Sums::template sum<false>};
}

}  // namespace denscan::approximate
