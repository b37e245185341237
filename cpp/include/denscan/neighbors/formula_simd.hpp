#pragma once

#include <cstdint>
#include <utility>

#include "denscan/neighbors/formula_kernels.hpp"
#include "denscan/support/lanes_simd.hpp"

namespace denscan {
namespace detail {

template <class A, Formula formula>
struct FormulaLanes {
  using Lanes = simd::Lanes<A>;
  using Shape = FormulaKernels::Shape;

  static Lanes ratio(Lanes part, Lanes whole) { return part / select(part == 0, 1, whole); }

  static Lanes numeric(const Shape& shape, const double* point, const double* panel) {
    Lanes total = 0, whole = 0;
    for (std::size_t k = 0; k < shape.dim; ++k) {
      const Lanes a = point[8 * k], b = Lanes::load(panel + 8 * k), gap = a - b;
      if constexpr (formula == Formula::braycurtis) total = total + abs(gap), whole = whole + abs(a + b);
      if constexpr (formula == Formula::canberra) total = total + ratio(abs(gap), abs(a) + abs(b));
      if constexpr (formula == Formula::hamming) total = select(a != b, total + 1, total);
      if constexpr (formula == Formula::seuclidean) total = total + gap * gap / shape.parameters[k];
      if constexpr (formula == Formula::mahalanobis) {
        Lanes mixed = 0;
        for (std::size_t j = 0; j < shape.dim; ++j) {
          mixed = mixed + (point[8 * j] - Lanes::load(panel + 8 * j)) * shape.parameters[k * shape.dim + j];
        }
        total = total + gap * mixed;
      }
    }
    if constexpr (formula == Formula::braycurtis) return ratio(total, whole);
    if constexpr (formula == Formula::hamming) return total / static_cast<double>(shape.dim);
    return formula == Formula::canberra ? total : sqrt(total);
  }

  static Lanes boolean(const Shape& shape, const double* point, const double* panel) {
    const auto bits = [](const double& cell) { return __builtin_bit_cast(std::uint64_t, cell); };
    int counts[8] = {};
    for (std::size_t k = 8; k < 8 * shape.cells; k += 8) {
      const std::uint64_t mine = bits(point[k]);
      DENSCAN_UNROLL for (int lane = 0; lane < 8; ++lane) {
        counts[lane] += __builtin_popcountll(mine & bits(panel[k + lane]));
      }
    }
    double shared[8];
    for (int lane = 0; lane < 8; ++lane) shared[lane] = counts[lane];
    const Lanes all = static_cast<double>(shape.dim), both = Lanes::load(shared);
    const Lanes only_mine = point[0] - both, only_theirs = Lanes::load(panel) - both, one = only_mine + only_theirs;
    if constexpr (formula == Formula::dice) return ratio(one, both + both + one);
    if constexpr (formula == Formula::jaccard) return ratio(one, both + one);
    if constexpr (formula == Formula::rogerstanimoto) return ratio(one + one, all + one);
    if constexpr (formula == Formula::russellrao) return (all - both) / all;
    if constexpr (formula == Formula::sokalsneath) return ratio(one + one, one + one + both);
    const Lanes discord = only_mine * only_theirs;
    return ratio(discord + discord, both * (all - both - one) + discord);
  }

  static void measure(const Shape& shape, const double* point, const double* panels, std::size_t count, double* out) {
    for (std::size_t i = 0; i < count; ++i) {
      (is_boolean(formula) ? boolean : numeric)(shape, point, panels + 8 * shape.cells * i).store(out + 8 * i);
    }
  }
};

}  // namespace detail

template <SimdLevel>
FormulaKernels FormulaKernels::build(Formula formula) {
  return [&]<int... each>(std::integer_sequence<int, each...>) {
    constexpr FormulaKernels all[] = {{detail::FormulaLanes<xsimd::default_arch, Formula(each)>::measure}...};
    return all[static_cast<int>(formula)];
  }(std::make_integer_sequence<int, static_cast<int>(Formula::yule) + 1>());
}

}  // namespace denscan
