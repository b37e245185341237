#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "denscan/support/types.hpp"

namespace denscan {

// The one threading primitive, with cancellation and progress. Its threads start at the first loop that has several
// chunks and end with the executor, which lives for one call: nothing is left running for a fork to inherit.
class Executor {
 public:
  // Runs on the creating thread about twenty times a second. It cancels the work by throwing.
  using Observer = std::function<void(const char* stage, double fraction)>;

  explicit Executor(int threads = static_cast<int>(std::thread::hardware_concurrency()), Observer observer = {})
      : threads_(std::max(threads, 1)), observer_(std::move(observer)) {}

  // An executor without threads, for a whole job inside one chunk of `parent`. It is cancelled with the parent.
  static Executor inside(const Executor& parent) { return Executor(&parent); }

  Executor(const Executor&) = delete;
  ~Executor() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
      ++generation_;
    }
    wake_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  int threads() const { return threads_; }

  // Names what runs next. Its progress is that of the running loop, or what a serial loop passes to poll().
  void stage(const char* name) const {
    if (!running_) stage_ = name;
  }

  // Throws once the work is cancelled. Loops poll between chunks; call it in any chunk or serial loop that can be long.
  void poll(double fraction = -1) const {
    if (parent_) return parent_->poll();
    if (failed_.load(std::memory_order_relaxed)) throw Cancelled{};
    if (!observer_ || std::this_thread::get_id() != owner_) return;
    const auto now = Clock::now();
    if (now - last_observed_ < std::chrono::milliseconds(50)) return;
    last_observed_ = now;
    if (running_) fraction = std::min(1.0, static_cast<double>(next_chunk_) / static_cast<double>(chunks_));
    observer_(stage_, std::max(fraction, 0.0));
  }

  // Calls body(begin, end) for the ranges [0, chunk), [chunk, 2 chunk), ... of [0, n), whatever the thread count, then
  // rethrows the first exception. A loop inside a chunk runs on that chunk's thread.
  template <class Body>
  void for_chunks(std::size_t n, std::size_t chunk, Body&& body) const {
    run((n + chunk - 1) / chunk, [&](std::size_t c) { body(c * chunk, std::min(n, (c + 1) * chunk)); });
  }

  // Calls body(i) for i in [0, n). The default chunk suits a body of a few nanoseconds.
  template <class Body>
  void for_each(std::size_t n, Body&& body, std::size_t chunk = 16384) const {
    for_chunks(n, chunk, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) body(static_cast<Index>(i));
    });
  }

  // Calls body(i) for i in [0, n) in order, on this thread, polling every `chunk` steps.
  template <class Body>
  void in_order(std::size_t n, Body&& body, std::size_t chunk = 16384) const {
    for (std::size_t begin = 0; begin < n; begin += chunk) {
      poll(static_cast<double>(begin) / static_cast<double>(n));
      for (std::size_t i = begin, end = std::min(n, begin + chunk); i < end; ++i) body(static_cast<Index>(i));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Task = std::function<void(std::size_t)>;
  struct Cancelled {};

  explicit Executor(const Executor* parent) : threads_(1), parent_(parent) {}

  void run(std::size_t chunks, const Task& task) const {
    if (chunks < 2 || threads_ == 1 || running_) {
      for (std::size_t c = 0; c < chunks; ++c) {
        poll(static_cast<double>(c) / static_cast<double>(chunks));
        task(c);
      }
      return;
    }
    start_workers(std::min<std::size_t>(threads_, chunks) - 1);
    running_ = true;
    {
      const std::lock_guard lock(mutex_);
      task_ = &task;
      chunks_ = chunks;
      next_chunk_ = 0;
      ++generation_;
    }
    wake_.notify_all();
    guarded([&] { take_chunks(task); });
    spin_until([&] { return busy_ == 0; });
    std::unique_lock lock(mutex_);
    task_ = nullptr;
    while (!idle_.wait_for(lock, std::chrono::milliseconds(20), [&] { return busy_ == 0; })) {
      lock.unlock();
      guarded([&] { poll(); });
      lock.lock();
    }
    running_ = false;
    if (failed_.exchange(false)) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  void start_workers(std::size_t wanted) const {
    try {
      while (workers_.size() < wanted) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      // At the process's thread limit, those that exist do the work.
    }
  }

  void serve() const {
    for (std::size_t seen = 0;;) {
      spin_until([&] { return generation_ != seen; });
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return generation_ != seen; });
      if (stopping_) return;
      seen = generation_;
      const Task* task = task_;
      if (!task) continue;
      ++busy_;
      lock.unlock();
      guarded([&] { take_chunks(*task); });
      lock.lock();
      if (--busy_ == 0) idle_.notify_one();
    }
  }

  void take_chunks(const Task& task) const {
    for (std::size_t c; (c = next_chunk_++) < chunks_;) {
      poll();
      task(c);
    }
  }

  template <class Work>
  void guarded(Work work) const {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  // Loops follow each other closely, and waking a sleeping thread takes longer than many of them.
  template <class Condition>
  static void spin_until(Condition done) {
    const auto deadline = Clock::now() + std::chrono::microseconds(300);
    while (!done() && Clock::now() < deadline) std::this_thread::yield();
  }

  const int threads_;
  const Observer observer_;
  const Executor* const parent_ = nullptr;
  const std::thread::id owner_ = std::this_thread::get_id();
  mutable Clock::time_point last_observed_ = Clock::now();
  mutable const char* stage_ = "";

  mutable std::vector<std::thread> workers_;
  mutable std::mutex mutex_;
  mutable std::condition_variable wake_, idle_;
  mutable const Task* task_ = nullptr;
  mutable std::size_t chunks_ = 0;
  mutable std::atomic<std::size_t> next_chunk_ = 0, generation_ = 0, busy_ = 0;
  mutable std::atomic<bool> failed_ = false;
  mutable std::exception_ptr error_;
  mutable bool running_ = false, stopping_ = false;
};

}  // namespace denscan
