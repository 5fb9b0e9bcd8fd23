#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>
#include "weft/core/threads.hpp"

#include "weft/backend/cpu/denormals.hpp"
#include "weft/core/buffer.hpp"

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
  constexpr double least_cycles_per_part = 50'000;
  return static_cast<std::size_t>(std::clamp(cycles / least_cycles_per_part, 1.0, static_cast<double>(threads)));
}

/// Runs the parts of a job on several threads. The threads start with the first job that has several parts.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads) : threads_(threads) {}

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

  class Worker {
   public:
    explicit Worker(std::size_t part) : part_(part), thread_(start_thread([this] { serve(); })) {}
    ~Worker() {
      signal(State::stopping);
      thread_.join();
    }
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    void post(Task task) {
      task_ = task;
      signal(State::posted);
    }

    /// Waits for the posted part, or runs it here if the worker has not woken yet.
    std::exception_ptr finish() {
      if (claim(State::idle)) return task_.attempt(part_);
      while (state_.load() != State::idle) std::this_thread::yield();
      return std::exchange(error_, nullptr);
    }

   private:
    enum class State : std::uint8_t { idle, posted, running, stopping };

    bool claim(State next) {
      State expected = State::posted;
      return state_.compare_exchange_strong(expected, next);
    }

    void signal(State state) {
      state_.store(state);
      if (!sleeping_.load()) return;
      const std::lock_guard lock(mutex_);
      wake_.notify_one();
    }

    // The kernels of a step follow each other within microseconds, far less than it takes to wake a thread.
    void await_signal() {
      const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
      while (state_.load() == State::idle) {
        if (std::chrono::steady_clock::now() < give_up) continue;
        std::unique_lock lock(mutex_);
        sleeping_.store(true);
        if (state_.load() == State::idle) wake_.wait(lock);
        sleeping_.store(false);
        return;
      }
    }

    void serve() {
      const FlushDenormals flush;
      for (await_signal(); state_.load() != State::stopping; await_signal()) {
        if (!claim(State::running)) continue;
        error_ = task_.attempt(part_);
        state_.store(State::idle);
      }
    }

    alignas(alignment) std::atomic<State> state_{State::idle};
    std::atomic<bool> sleeping_{false};
    Task task_;
    std::exception_ptr error_;
    std::size_t part_;
    std::mutex mutex_;
    std::condition_variable wake_;
    std::thread thread_;
  };

  /// Starts those that are missing. That may be in the middle of a step's writes, so it must not throw.
  bool has_workers(std::size_t count) {
    if (!workers_.empty() && workers_[0].get_deleter().is_inherited()) workers_.clear();
    try {
      workers_.reserve(count);
      while (workers_.size() < count) workers_.emplace_back(new Worker(workers_.size() + 1));
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void run_parts(std::size_t parts, Task task) {
    // A second run at the same time does its parts itself, as does one that gets no threads. They are the same parts,
    // so it gets the same bits.
    const std::unique_lock lock(in_use_, std::try_to_lock);
    if (!lock || !has_workers(parts - 1)) {
      for (std::size_t part = 0; part < parts; ++part) task.call(task.job, part);
      return;
    }
    for (std::size_t part = 1; part < parts; ++part) workers_[part - 1]->post(task);
    std::exception_ptr first_error = task.attempt(0);
    for (std::size_t part = 1; part < parts; ++part) {
      const std::exception_ptr error = workers_[part - 1]->finish();
      if (!first_error) first_error = error;
    }
    if (first_error) std::rethrow_exception(first_error);
  }

  std::size_t threads_;
  std::mutex in_use_;
  std::vector<ProcessOwned<Worker>> workers_;
};

}  // namespace weft::detail
