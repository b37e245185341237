#pragma once

#include <cstddef>
#include <span>

#include "denscan/support/buffer.hpp"
#include "denscan/support/executor.hpp"

namespace denscan {

// Renumbers labels below `limit` as 0, 1, ... in order of first appearance; noise stays. Returns each one's old number.
inline Buffer<Index> number_by_first_row(std::span<std::ptrdiff_t> labels, std::size_t limit,
                                         const Executor& executor) {
  constexpr Index unseen = -2;
  Buffer<Index> renamed(limit + 1, unseen), old;
  renamed[0] = noise;
  executor.in_order(labels.size(), [&](Index row) {
    Index& label = renamed[labels[row] + 1];
    if (label == unseen) {
      label = static_cast<Index>(old.size());
      old.push_back(static_cast<Index>(labels[row]));
    }
    labels[row] = label;
  });
  return old;
}

}  // namespace denscan
