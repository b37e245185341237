#pragma once

#include <atomic>
#include <numeric>
#include <utility>

#include "denscan/support/buffer.hpp"
#include "denscan/support/types.hpp"

namespace denscan {

// Disjoint sets whose root is their lowest member, so the outcome does not depend on the order of the unions.
template <bool concurrent>
class BasicUnionFind {
 public:
  explicit BasicUnionFind(std::size_t n) : parent_(n) { std::iota(parent_.begin(), parent_.end(), 0); }

  Index find(Index x) {
    for (Index up; (up = parent(x)) != x;) {
      const Index above = parent(up);
      if (above == up) return up;
      slot(x).store(above, std::memory_order_relaxed);
      x = above;
    }
    return x;
  }

  // False if the two were in one set already.
  bool unite(Index a, Index b) {
    while ((a = find(a)) != (b = find(b))) {
      if (a < b) std::swap(a, b);
      if constexpr (concurrent) {
        if (Index root = a; !slot(a).compare_exchange_weak(root, b, std::memory_order_relaxed)) continue;
      } else {
        parent_[a] = b;
      }
      return true;
    }
    return false;
  }

 private:
  std::atomic_ref<Index> slot(Index x) { return std::atomic_ref(parent_[x]); }
  Index parent(Index x) { return slot(x).load(std::memory_order_relaxed); }

  Buffer<Index> parent_;
};

using UnionFind = BasicUnionFind<false>;
using ConcurrentUnionFind = BasicUnionFind<true>;

}  // namespace denscan
