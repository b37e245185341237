#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"
#include "denscan/support/types.hpp"

namespace denscan {

// Keys that order as non-negative doubles do, infinity included.
inline std::uint64_t order_bits(double value) { return std::bit_cast<std::uint64_t>(value + 0.0); }

namespace detail {

// Most significant digit first, on the range that the keys really span: skewed keys cost a pass per 11 bits that
// they share, never more than six. Leaves the result in `items`.
template <class T, class Key>
void radix_sort(T* items, T* spare, std::size_t n, const Key& key, const Executor& executor) {
  if (n <= 24) {
    for (std::size_t i = 1; i < n; ++i) {
      const T item = items[i];
      std::size_t j = i;
      for (; j > 0 && key(items[j - 1]) > key(item); --j) items[j] = items[j - 1];
      items[j] = item;
    }
    return;
  }
  const std::size_t piece = std::max<std::size_t>(32768, n / 256), pieces = (n + piece - 1) / piece;
  const auto for_pieces = [&](auto body) {
    pieces == 1 ? body(std::size_t{0}, n) : executor.for_chunks(n, piece, body);
  };
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges(pieces);
  for_pieces([&](std::size_t begin, std::size_t end) {
    std::uint64_t low = ~std::uint64_t{0}, high = 0;
    for (std::size_t i = begin; i < end; ++i) {
      low = std::min<std::uint64_t>(low, key(items[i]));
      high = std::max<std::uint64_t>(high, key(items[i]));
    }
    ranges[begin / piece] = {low, high};
  });
  auto [low, high] = ranges[0];
  for (const auto& range : ranges) low = std::min(low, range.first), high = std::max(high, range.second);
  if (low == high) return;

  const int bits = std::min<int>(11, std::bit_width(n)), shift = std::max<int>(0, std::bit_width(high - low) - bits);
  const std::size_t buckets = ((high - low) >> shift) + 1;
  const auto bucket = [&key, low = low, shift](const T& item) { return (key(item) - low) >> shift; };
  std::vector<std::size_t> cursor(pieces * buckets);
  for_pieces([&](std::size_t begin, std::size_t end) {
    std::size_t* count = &cursor[begin / piece * buckets];
    for (std::size_t i = begin; i < end; ++i) ++count[bucket(items[i])];
  });
  for (std::size_t b = 0, total = 0; b < buckets; ++b) {
    for (std::size_t p = 0; p < pieces; ++p) total += std::exchange(cursor[p * buckets + b], total);
  }
  for_pieces([&](std::size_t begin, std::size_t end) {
    std::size_t* next = &cursor[begin / piece * buckets];
    for (std::size_t i = begin; i < end; ++i) spare[next[bucket(items[i])]++] = items[i];
  });

  const std::size_t* bucket_end = &cursor[(pieces - 1) * buckets];
  const auto finish = [&](std::size_t first, std::size_t last) {
    std::size_t begin = first ? bucket_end[first - 1] : 0;
    std::copy(spare + begin, spare + bucket_end[last - 1], items + begin);
    for (std::size_t b = first; b < last; begin = bucket_end[b++]) {
      if (bucket_end[b] - begin > 1) radix_sort(items + begin, spare + begin, bucket_end[b] - begin, key, executor);
    }
  };
  pieces == 1 ? finish(0, buckets) : executor.for_chunks(buckets, 8, finish);
}

}  // namespace detail

// A stable parallel sort by an unsigned integer key.
template <class T, class Key>
void sort_by_key(std::span<T> items, const Key& key, const Executor& executor) {
  Buffer<T> spare(items.size());
  detail::radix_sort(items.data(), spare.data(), items.size(), key, executor);
}

inline void sort_by_weight(std::span<Edge> edges, const Executor& executor) {
  sort_by_key(edges, [](const Edge& edge) { return order_bits(edge.weight); }, executor);
}

// The items for which make(i, item) is true, in order of i. `make` runs twice for each.
template <class T, class Make>
Buffer<T> collect(std::size_t n, const Make& make, const Executor& executor) {
  constexpr std::size_t chunk = 16384;
  std::vector<std::size_t> start((n + chunk - 1) / chunk + 1);
  executor.for_chunks(n, chunk, [&](std::size_t begin, std::size_t end) {
    std::size_t count = 0;
    for (T item; begin < end; ++begin) count += make(static_cast<Index>(begin), item);
    start[(end - 1) / chunk + 1] = count;
  });
  for (std::size_t c = 1; c < start.size(); ++c) start[c] += start[c - 1];
  Buffer<T> items(start.back());
  executor.for_chunks(n, chunk, [&](std::size_t begin, std::size_t end) {
    const std::size_t last = start[begin / chunk + 1];
    for (std::size_t next = start[begin / chunk]; begin < end && next < last; ++begin) {
      next += make(static_cast<Index>(begin), items[next]);
    }
  });
  return items;
}

}  // namespace denscan
