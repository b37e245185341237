#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace denscan {

// Page faults cost as much as a pass over the data. So elements are left uninitialised, for the threads that fill them
// to touch first, and large blocks ask for huge pages.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::size_t huge_page = std::size_t{1} << 21;

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>&) {}

  static bool is_large(std::size_t n) { return n * sizeof(T) >= huge_page; }
  static std::align_val_t alignment(std::size_t n) { return std::align_val_t{is_large(n) ? huge_page : 64}; }

  T* allocate(std::size_t n) {
    const std::size_t bytes = is_large(n) ? (n * sizeof(T) + huge_page - 1) / huge_page * huge_page : n * sizeof(T);
    void* block = ::operator new(bytes, alignment(n));
#ifdef __linux__
    if (is_large(n)) madvise(block, bytes, MADV_HUGEPAGE);
#endif
    return static_cast<T*>(block);
  }
  void deallocate(T* block, std::size_t n) { ::operator delete(block, alignment(n)); }

  template <class U, class... Args>
  void construct(U* slot, Args&&... args) {
    if constexpr (sizeof...(Args) == 0) {
      ::new (static_cast<void*>(slot)) U;
    } else {
      ::new (static_cast<void*>(slot)) U(std::forward<Args>(args)...);
    }
  }
  bool operator==(const BufferAllocator&) const = default;
};

// A 64-byte-aligned vector. Buffer<T>(n) holds garbage; Buffer<T>(n, value) is filled.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

// Linux grants memory that it does not have, and kills the process when it is used. This refuses beforehand.
inline void require_memory([[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  if (bytes > (1 << 28) && bytes / sysconf(_SC_PAGESIZE) > static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES))) {
    throw std::bad_alloc();
  }
#endif
}

}  // namespace denscan
