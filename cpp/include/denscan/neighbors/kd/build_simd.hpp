#pragma once

// Orders points by splits of the widest axis at exact ranks, so no distribution can unbalance the tree.

#include "denscan/neighbors/kd/layout.hpp"
#include "denscan/support/lanes_simd.hpp"

namespace denscan::kd {

template <class A>
struct Builder {
  using Lanes = simd::Lanes<A>;

  struct Pivot {
    double value;
    std::size_t ties;  // How many keys equal to it go left.
  };

  // For each of 8 * vectors keys, how many are smaller.
  template <int vectors>
  DENSCAN_INLINE static void count_smaller(const double* keys, Lanes (&rank)[vectors]) {
    DENSCAN_UNROLL for (int v = 0; v < vectors; ++v) rank[v] = 0.0;
    for (int j = 0; j < 8 * vectors; ++j) {
      DENSCAN_UNROLL for (int v = 0; v < vectors; ++v) {
        rank[v] = select(Lanes(keys[j]) < Lanes::load(keys + 8 * v), rank[v] + 1.0, rank[v]);
      }
    }
  }

  template <int vectors>
  DENSCAN_INLINE static double of_rank(const double* keys, const Lanes (&rank)[vectors], double wanted) {
    Lanes found = -infinity;
    DENSCAN_UNROLL for (int v = 0; v < vectors; ++v) {
      found = select(rank[v] <= wanted, max(found, Lanes::load(keys + 8 * v)), found);
    }
    return found.highest();
  }

  template <int vectors>
  static Pivot select_few(const double* keys, std::size_t wanted) {
    Lanes rank[vectors];
    count_smaller<vectors>(keys, rank);
    const double value = of_rank<vectors>(keys, rank, static_cast<double>(wanted));
    DENSCAN_UNROLL for (int v = 0; v < vectors; ++v) {
      wanted -= simd::count_bits<A>((Lanes::load(keys + 8 * v) < value).bits());
    }
    return {value, wanted};
  }

  // The key of rank `wanted` among n, a multiple of eight. Two pivots from a sample bracket it in each pass.
  static Pivot select_rank(const double* keys, std::size_t n, std::size_t wanted, double* scratch) {
    std::size_t real = n;
    for (std::uint64_t random = n, spread = 2; n > 32;) {
      double sample[16];
      for (std::size_t j = 0; j < 16; ++j) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        sample[j] = keys[((j << 28) + (random >> 36)) * real >> 32];
      }
      Lanes rank[2];
      count_smaller<2>(sample, rank);
      const std::size_t centre = 16 * wanted / real;
      const double low = of_rank<2>(sample, rank, static_cast<double>(centre > spread ? centre - spread : 0));
      const double high = of_rank<2>(sample, rank, static_cast<double>(centre + spread));
      std::size_t below = 0, through = 0;
      for (std::size_t i = 0; i < n; i += 8) {
        below += simd::count_bits<A>((Lanes::load(keys + i) < low).bits());
        through += simd::count_bits<A>((Lanes::load(keys + i) <= high).bits());
      }
      std::size_t kept = 0;
      const auto keep = [&](auto test) {
        for (std::size_t i = 0; i < n; i += 8) {
          const unsigned bits = test(Lanes::load(keys + i)).bits();
          simd::keep_eight<A>(keys + i, bits, scratch + kept);
          kept += simd::count_bits<A>(bits);
        }
      };
      if (wanted < below) {
        keep([&](const Lanes& key) { return key < low; });
      } else if (wanted >= through) {
        keep([&](const Lanes& key) { return Lanes(high) < key; });
        wanted -= through;
      } else if (low == high) {
        return {low, wanted - below};
      } else {
        keep([&](const Lanes& key) { return (Lanes(low) <= key) & (key <= high); });
        wanted -= below;
      }
      const std::size_t before = n;
      for (n = real = kept; n % 8 != 0;) scratch[n++] = infinity;
      spread = n < before ? 2 : 0;  // A single pivot always makes progress.
      keys = scratch;
    }
    if (n <= 16) return n == 8 ? select_few<1>(keys, wanted) : select_few<2>(keys, wanted);
    return n == 24 ? select_few<3>(keys, wanted) : select_few<4>(keys, wanted);
  }

  struct Axes {
    std::size_t widest, next;
  };

  // By variance, which a few stray points sway less than they do the extent.
  static Axes widest_axes(const Columns& columns, std::size_t begin, std::size_t end, int side) {
    std::size_t widest = 0, next = 0;
    double widest_spread = -1, next_spread = -1;
    for (std::size_t axis = 0; axis < columns.dim; ++axis) {
      const double* values = columns.values[side] + axis * columns.stride;
      const Lanes origin = values[begin], last = Lanes::load(values + end - 8);
      Lanes sum = select(last < infinity, last - origin, 0.0), squares = sum * sum;
      for (std::size_t i = begin; i < end - 8; i += 8) {
        const Lanes offset = Lanes::load(values + i) - origin;
        sum = sum + offset, squares = squares + offset * offset;
      }
      const double total = sum.total(), spread = squares.total() - total / static_cast<double>(end - begin) * total;
      const bool first = spread > widest_spread, second = spread > next_spread;
      next = first ? widest : second ? axis : next;
      next_spread = first ? widest_spread : second ? spread : next_spread;
      widest = first ? axis : widest;
      widest_spread = first ? spread : widest_spread;
    }
    return {widest, next};
  }

  template <class T>
  DENSCAN_INLINE static void move(const T* from, T* to, const std::uint8_t* goes_left, std::size_t begin,
                                  std::size_t middle, std::size_t end) {
    T *left = to + begin, *right = to + middle;
    for (std::size_t i = begin; i < end; i += 8) {
      const unsigned bits = goes_left[i / 8];
      simd::split_eight<A>(from + i, bits, left, right);
      left += simd::count_bits<A>(bits), right += 8 - simd::count_bits<A>(bits);
    }
  }

  // Stable, so the padding, which is infinite on every axis, stays at the very end.
  static void split(const Columns& columns, std::size_t begin, std::size_t middle, std::size_t end, int side) {
    const auto [widest, next] = widest_axes(columns, begin, end, side);
    const double *keys = columns.values[side] + widest * columns.stride,
                 *seconds = columns.values[side] + next * columns.stride;
    double* const scratch = columns.values[1 - side] + begin;
    const auto [pivot, ties] = select_rank(keys + begin, end - begin, middle - begin, scratch);
    // A plane of equal keys is cut along the next axis. Dealt out by row, it would widen boxes on both sides.
    Pivot second{0, ties};
    if (ties > 0) {
      std::size_t count = 0;
      for (std::size_t i = begin; i < end; i += 8) {
        const unsigned equal = (Lanes::load(keys + i) == pivot).bits();
        simd::keep_eight<A>(seconds + i, equal, scratch + count);
        count += simd::count_bits<A>(equal);
      }
      while (count % 8 != 0) scratch[count++] = infinity;
      second = select_rank(scratch, count, ties, scratch);
    }
    std::uint8_t* const goes_left = columns.goes_left;
    for (std::size_t i = begin; i < end; i += 8) {
      unsigned bits = (Lanes::load(keys + i) < pivot).bits();
      if (ties > 0) {
        const auto tied = Lanes::load(keys + i) == pivot;
        bits |= (tied & (Lanes::load(seconds + i) < second.value)).bits();
        unsigned equal = (tied & (Lanes::load(seconds + i) == second.value)).bits();
        for (; equal && second.ties > 0; equal &= equal - 1, --second.ties) bits |= equal & -equal;
      }
      goes_left[i / 8] = static_cast<std::uint8_t>(bits);
    }
    for (std::size_t axis = 0; axis < columns.dim; ++axis) {
      const std::size_t offset = axis * columns.stride;
      move(columns.values[side] + offset, columns.values[1 - side] + offset, goes_left, begin, middle, end);
    }
    move(columns.rows[side], columns.rows[1 - side], goes_left, begin, middle, end);
  }

  static void write_leaf(const Columns& columns, std::size_t begin, int side) {
    const std::size_t leaf = begin / 8, dim = columns.dim;
    double* box = columns.boxes + leaf / 8 * dim * 16 + leaf % 8;
    for (std::size_t axis = 0; axis < dim; ++axis) {
      const Lanes values = Lanes::load(columns.values[side] + axis * columns.stride + begin);
      values.store(columns.values[0] + axis * columns.stride + begin);
      box[axis * 16] = values.lowest(), box[axis * 16 + 8] = select(values < infinity, values, -infinity).highest();
    }
    __builtin_memmove(columns.rows[0] + begin, columns.rows[side] + begin, 8 * sizeof(Index));
  }

  // Level by level: splits of one size follow each other, so their branches predict well and their latencies overlap.
  static void finish(const Columns& columns, std::size_t begin, std::size_t end, int side) {
    std::size_t half = 4;
    while (2 * half < end - begin) half *= 2;
    for (; half >= 8; half /= 2, side = 1 - side) {
      for (std::size_t first = begin; first < end; first += 2 * half) {
        if (first + half < end) {
          split(columns, first, first + half, first + 2 * half < end ? first + 2 * half : end, side);
        } else {
          finish(columns, first, end, side);
          end = first;
        }
      }
    }
    for (std::size_t first = begin; first < end; first += 8) write_leaf(columns, first, side);
  }
};

}  // namespace denscan::kd
