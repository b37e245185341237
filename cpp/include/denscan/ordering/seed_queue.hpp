#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

#include "denscan/support/buffer.hpp"
#include "denscan/support/types.hpp"

namespace denscan {

// OPTICS's waiting points, by least reachability and then lowest row.
//
// The next point is nearly always one that was offered to a moment ago. So recent ones wait in a short unsorted list,
// where an update is a store and the minimum a scan without branches, and only its overflow enters a heap. An entry of
// the heap goes stale when its point is offered less, and is dropped when it surfaces.
class SeedQueue {
 public:
  explicit SeedQueue(std::size_t points) : place_(points, outside) {}

  // Adds the point, or lowers its reachability.
  void offer(Index point, Index row, double reachability) {
    if (count_ == capacity) spill();
    const bool listed = place_[point] < capacity;
    const std::uint8_t place = place_[point] = listed ? place_[point] : count_;
    count_ += !listed;
    recent_[place] = Key{std::bit_cast<std::uint64_t>(reachability)} << 64 |
                     Key{static_cast<std::uint32_t>(row)} << 32 | static_cast<std::uint32_t>(point);
  }

  // Removes and returns the first point, or none. is_current(point, row, reachability) recognises a live entry.
  template <class IsCurrent>
  Index pop(const IsCurrent& is_current) {
    Key least = ~Key{0};
    for (std::uint8_t i = 0; i < count_; ++i) least = std::min(least, recent_[i]);
    while (!heap_.empty() && heap_.top() < least) {
      const Key top = heap_.top();
      heap_.pop();
      const auto row = static_cast<Index>(top >> 32);
      if (is_current(point_of(top), row, std::bit_cast<double>(static_cast<std::uint64_t>(top >> 64))))
        return point_of(top);
    }
    if (count_ == 0) return none;
    const Index point = point_of(least);
    const Key last = recent_[place_[point]] = recent_[--count_];
    place_[point_of(last)] = place_[point];
    place_[point] = outside;
    return point;
  }

 private:
  __extension__ using Key = unsigned __int128;  // Reachability, row, point.
  static constexpr std::uint8_t capacity = 32, outside = 255;

  static Index point_of(Key key) { return static_cast<Index>(key); }

  // Moves the entries above the median of three to the heap.
  void spill() {
    const Key a = recent_[0], b = recent_[capacity / 2], c = recent_[capacity - 1];
    const Key pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    std::uint8_t kept = 0;
    for (const Key key : recent_) {
      place_[point_of(key)] = key < pivot ? kept : outside;
      key < pivot ? void(recent_[kept++] = key) : heap_.push(key);
    }
    count_ = kept;
  }

  Key recent_[capacity];
  std::uint8_t count_ = 0;
  Buffer<std::uint8_t> place_;
  std::priority_queue<Key, std::vector<Key>, std::greater<>> heap_;
};

}  // namespace denscan
