#pragma once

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

#include "weft/backend/cpu/denormals.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/config.hpp"
#include "weft/core/list.hpp"
#include "weft/system/threads.hpp"

namespace weft::detail {

class ThreadPool::Worker {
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

struct ThreadPool::Crew {
  std::mutex in_use;
  List<ProcessOwned<Worker>> workers;
};

WEFT_INLINE ThreadPool::~ThreadPool() = default;

WEFT_INLINE ThreadPool::ThreadPool(std::size_t threads) : threads_(threads), crew_(new Crew) {}

WEFT_INLINE bool ThreadPool::has_workers(std::size_t count) {
  if (!crew_->workers.empty() && crew_->workers[0].get_deleter().is_inherited()) crew_->workers.clear();
  try {
    crew_->workers.reserve(count);
    while (crew_->workers.size() < count) crew_->workers.emplace_back(new Worker(crew_->workers.size() + 1));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

WEFT_INLINE void ThreadPool::run_parts(std::size_t parts, Task task) {
  // A second run at the same time does its parts itself, as does one that gets no threads. They are the same parts,
  // so it gets the same bits.
  const std::unique_lock lock(crew_->in_use, std::try_to_lock);
  if (!lock || !has_workers(parts - 1)) {
    for (std::size_t part = 0; part < parts; ++part) task.call(task.job, part);
    return;
  }
  for (std::size_t part = 1; part < parts; ++part) crew_->workers[part - 1]->post(task);
  std::exception_ptr first_error = task.attempt(0);
  for (std::size_t part = 1; part < parts; ++part) {
    const std::exception_ptr error = crew_->workers[part - 1]->finish();
    if (!first_error) first_error = error;
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace weft::detail
