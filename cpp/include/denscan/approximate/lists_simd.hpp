#pragma once

#include <sched.h>

#include "denscan/approximate/lists.hpp"
#include "denscan/support/xsimd.hpp"

namespace denscan::approximate {
namespace detail {

template <class Arch>
struct ListSteps {
  using Keys = xsimd::batch<double, Arch>;
  using Floats = xsimd::batch<float, Arch>;
  using Lists = ListKernels::Lists;

  static float bound(const Lists* lists, Index point) {
    float value = 0;
    if (lists) __atomic_load(&lists->heads[point].bound, &value, __ATOMIC_RELAXED);
    return value;
  }

  // Picks the last lane of one vector, then all but the last of the next.
  struct Shifted {
    static constexpr std::uint64_t get(std::size_t lane, std::size_t lanes) { return lane + lanes - 1; }
  };

  // Each place takes the median of its key, the key before it and the new one, which needs no search and no branch.
  static bool insert(double* keys, std::size_t stride, double key) {
    const Keys wanted(key);
    auto known = Keys::load_aligned(keys) == wanted;
    for (std::size_t i = Keys::size; i < stride; i += Keys::size)
      known = known | (Keys::load_aligned(keys + i) == wanted);
    if (xsimd::any(known)) return false;
    Keys previous(0.0);
    for (std::size_t i = 0; i < stride; i += Keys::size) {
      const Keys here = Keys::load_aligned(keys + i);
      const Keys before = xsimd::shuffle(previous, here, xsimd::make_batch_constant<std::uint64_t, Shifted, Arch>());
      xsimd::min(here, xsimd::max(before, wanted)).store_aligned(keys + i);
      previous = here;
    }
    return true;
  }

  // False if the list held the partner already.
  static bool add(const Lists& lists, Index point, float estimate, Index partner) {
    const std::uint64_t high = __builtin_bit_cast(std::uint32_t, estimate);
    double* keys = lists.keys + point * lists.stride;
    ListKernels::Head& head = lists.heads[point];
    while (__atomic_exchange_n(&head.locked, 1, __ATOMIC_ACQUIRE)) sched_yield();
    const bool added =
        insert(keys, lists.stride, __builtin_bit_cast(double, high << 32 | static_cast<std::uint32_t>(partner)));
    const auto last = static_cast<std::uint32_t>(__builtin_bit_cast(std::uint64_t, keys[lists.length - 1]) >> 32);
    float tightened = __builtin_bit_cast(float, last);
    __atomic_store(&head.bound, &tightened, __ATOMIC_RELAXED);
    __atomic_store_n(&head.locked, 0, __ATOMIC_RELEASE);
    return added;
  }

  static void offer(const Lists& lists, Index point, float estimate, Index partner) {
    if (estimate <= bound(&lists, point)) add(lists, point, estimate, partner);
  }

  static void prefetch(const Lists& lists, Index point) {
    const double* keys = lists.keys + point * lists.stride;
    for (std::size_t i = 0; i < lists.stride && i < 64; i += 8) __builtin_prefetch(keys + i, 1);
  }

  // Finding all hits before serving any gives their lists time to arrive in the cache.
  static void offer_block(const float* estimates, ListKernels::Side rows, ListKernels::Side columns) {
    const std::size_t stride = (columns.count + panel_lanes - 1) / panel_lanes * panel_lanes;
    alignas(64) float column_bounds[block_columns];
    float row_bounds[block_rows];
    for (std::size_t j = 0; j < stride; ++j) {
      column_bounds[j] = j < columns.count ? bound(columns.lists, columns.points[j]) : 0;
    }
    for (std::size_t i = 0; i < rows.count; ++i) row_bounds[i] = bound(rows.lists, rows.points[i]);

    // A bit for each pair that its row or its column may want.
    using Mask = std::uint16_t;
    constexpr std::size_t words = block_columns / 64;
    Mask masks[words][block_rows][4] = {};
    for (std::size_t j = 0; j < stride; j += panel_lanes) {
      for (std::size_t i = 0; i < rows.count; ++i) {
        std::uint64_t mask = 0;
#pragma GCC unroll 4
        for (std::size_t lane = 0; lane < panel_lanes; lane += Floats::size) {
          const Floats bounds = xsimd::max(Floats::load_aligned(column_bounds + j + lane), Floats(row_bounds[i]));
          mask |= (Floats::load_unaligned(estimates + i * stride + j + lane) <= bounds).mask() << lane;
        }
        masks[j / 64][i][j / panel_lanes % 4] = static_cast<Mask>(mask);
      }
    }
    struct Hit {
      std::uint64_t columns;
      std::uint32_t row, first;
    } hits[words * block_rows + 1];
    std::size_t found = 0;
    for (std::uint32_t first = 0; first < columns.count; first += 64) {
      const std::uint64_t used = ~std::uint64_t{0} >> (columns.count - first < 64 ? 64 - (columns.count - first) : 0);
      for (std::uint32_t i = 0; i < rows.count; ++i) {
        const Mask* m = masks[first / 64][i];
        const std::uint64_t word =
            m[0] | std::uint64_t{m[1]} << 16 | std::uint64_t{m[2]} << 32 | std::uint64_t{m[3]} << 48;
        hits[found] = {word & used, i, first};
        found += (word & used) != 0;
      }
    }
    for (std::size_t h = 0; rows.lists && h < found; ++h) prefetch(*rows.lists, rows.points[hits[h].row]);
    const bool same = rows.lists == columns.lists;
    for (const Hit* hit = hits; hit < hits + found; ++hit) {
      const Index row = rows.points[hit->row];
      for (std::uint64_t mask = hit->columns; mask; mask &= mask - 1) {
        const std::size_t j = hit->first + __builtin_ctzll(mask);
        const float estimate = estimates[hit->row * stride + j];
        const Index column = columns.points[j];
        if (same && column == row) continue;
        // A pair that one list holds has been offered to the other too.
        if (estimate <= bound(columns.lists, column) && !add(*columns.lists, column, estimate, row) && same) continue;
        if (estimate <= bound(rows.lists, row)) add(*rows.lists, row, estimate, column);
      }
    }
  }

  // The column replaces the estimate's lowest bits, which leaves a plain minimum for the compiler to vectorize.
  static void nearest(const float* estimates, std::size_t rows, std::size_t columns, std::uint8_t* out) {
    const int count = static_cast<int>(columns), stride = (count + panel_lanes - 1) / panel_lanes * panel_lanes;
    for (std::size_t i = 0; i < rows; ++i, estimates += stride) {
      int best = 0x7fffffff;
      for (int j = 0; j < stride; ++j) {
        const int key = (__builtin_bit_cast(int, estimates[j]) & 0x7fffff80) | j | (j < count ? 0 : 0x7fffff80);
        best = key < best ? key : best;
      }
      out[i] = best & 0x7f;
    }
  }
};

}  // namespace detail

template <SimdLevel>
ListKernels ListKernels::build() {
  using Steps = detail::ListSteps<xsimd::default_arch>;
  return {Steps::offer, Steps::offer_block, Steps::nearest};
}

}  // namespace denscan::approximate
