#pragma once

#include "denscan/mst/prim_kernels.hpp"
#include "denscan/support/lanes_simd.hpp"

namespace denscan {

template <class A>
std::size_t relax_frontier(const Frontier& frontier, std::size_t begin, std::size_t end, Index added, double own_core) {
  using Lanes = simd::Lanes<A>;
  Lanes lightest = infinity, where = 0.0;
  for (std::size_t i = begin; i < end; i += 8) {
    const Lanes offer = max(max(Lanes::load(frontier.distance + i), Lanes::load(frontier.core + i)), own_core);
    const Lanes held = Lanes::load(frontier.weight + i), weight = min(offer, held);
    select(offer < held, Lanes(added), Lanes::load(frontier.partner + i)).store(frontier.partner + i);
    weight.store(frontier.weight + i);
    where = select(weight < lightest, Lanes(static_cast<double>(i)), where);
    lightest = min(lightest, weight);
  }
  constexpr double lane[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  const double least = lightest.lowest();
  if (least == infinity) return begin;
  return static_cast<std::size_t>(select(lightest == least, where + Lanes::load(lane), infinity).lowest());
}

template <SimdLevel>
PrimKernels PrimKernels::build() {
  return {relax_frontier<xsimd::default_arch>};
}

}  // namespace denscan
