#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>

#include "weft/core/bytes.hpp"

namespace weft::detail {

/// A half-open range of positions.
struct Range {
  std::size_t begin = 0, end = 0;
  std::size_t size() const { return end - begin; }
};

/// One of `parts` nearly equal shares of `count` items, cut at multiples of `step`.
inline Range share_of(std::size_t count, std::size_t parts, std::size_t part, std::size_t step = 1) {
  if (parts == 1) return {0, count};  // Three divisions are much of what a small kernel costs.
  const std::size_t steps = ceil_div(count, step);
  return {std::min(count, steps * part / parts * step), std::min(count, steps * (part + 1) / parts * step)};
}

/// How many threads a job of about `cycles` is worth. Handing work over costs a few thousand cycles, and more
/// in cache misses, so small work stays on the caller's thread.
inline std::size_t parts_for(double cycles, std::size_t threads) {
  constexpr double least_cycles_per_part = 20'000;
  return static_cast<std::size_t>(std::clamp(cycles / least_cycles_per_part, 1.0, static_cast<double>(threads)));
}

/// Runs the parts of a job on several threads. The threads start with the first job that has several parts.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  std::size_t threads() const { return threads_; }

  /// Calls `job(part)` for each part, of which there are at most `threads()`, and rethrows what one threw.
  template <class Job> void run(std::size_t parts, const Job& job) {
    if (parts == 1) return job(std::size_t{0});
    run_parts(parts, {&job, [](const void* erased, std::size_t part) { (*static_cast<const Job*>(erased))(part); }});
  }

 private:
  struct Task {
    const void* job = nullptr;
    void (*call)(const void*, std::size_t) = nullptr;

    std::exception_ptr attempt(std::size_t part) const noexcept {
      try {
        call(job, part);
        return nullptr;
      } catch (...) {
        return std::current_exception();
      }
    }
  };

  class Worker;
  struct Crew;

  /// Starts those that are missing. That may be in the middle of a step's writes, so it must not throw.
  bool has_workers(std::size_t count);

  void run_parts(std::size_t parts, Task task);

  std::size_t threads_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/backend/cpu/thread_pool.ipp"
#endif
