#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "denscan/space/space.hpp"
#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// For each row, the lowest row with the same values (-0 equals 0).
inline Buffer<Index> first_copies(const Points& points, const Executor& executor) {
  const std::size_t n = points.size(), dim = points.dim(), mask = std::bit_ceil(2 * n) - 1, chunk = 1 + 16384 / dim;
  Buffer<Index> table(mask + 1), first(n);
  executor.for_each(table.size(), [&](Index slot) { table[slot] = none; }, 1 << 18);
  points.visit([&](const auto* values) {
    const auto home = [&](std::size_t row) {
      std::uint64_t hash = 0;
      for (std::size_t k = 0; k < dim; ++k) {
        const auto bits = std::bit_cast<std::uint64_t>(values[row * dim + k] + 0.0);
        hash = std::rotl(hash, 23) + (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15;
      }
      return static_cast<Index>(((hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9 >> 32) & mask);
    };
    // A slot belongs to one value for good, and holds the lowest row seen with it. first[] holds slots for now.
    const auto insert = [&](Index row) {
      const auto* mine = values + row * dim;
      for (Index& slot = first[row];;) {
        const std::atomic_ref entry(table[slot]);
        Index held = entry.load(std::memory_order_relaxed);
        if (held != none && !std::equal(mine, mine + dim, values + held * dim)) {
          slot = static_cast<Index>((slot + std::size_t{1}) & mask);
        } else if ((held != none && held < row) || entry.compare_exchange_weak(held, row, std::memory_order_relaxed)) {
          return;
        }
      }
    };
    executor.for_chunks(n, chunk, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) __builtin_prefetch(&table[first[row] = home(row)]);
      for (std::size_t row = begin; row < end; ++row) insert(static_cast<Index>(row));
    });
  });
  executor.for_each(n, [&](Index row) { first[row] = table[first[row]]; });
  return first;
}

// The same if there are more pairs of equal rows than rows, so that listing neighbours would grow with the square of
// the heaps. Otherwise empty.
inline Buffer<Index> crowded_copies(const Points& points, const Executor& executor) {
  Buffer<Index> first = first_copies(points, executor), seen(first.size(), 0);
  std::size_t pairs = 0;
  executor.in_order(first.size(), [&](Index row) {
    if (first[row] != row) pairs += ++seen[first[row]];
  });
  if (pairs <= first.size()) return {};
  return first;
}

}  // namespace denscan
