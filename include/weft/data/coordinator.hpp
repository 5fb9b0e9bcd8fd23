#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "weft/core/warning.hpp"
#include "weft/data/exceptions.hpp"
#include "weft/data/interruptible.hpp"
#include "weft/system/threads.hpp"

namespace weft::train {

/// Stops a set of threads together, and brings the first error of any of them to the one that joins.
class Coordinator {
 public:
  Coordinator() = default;
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;

  /// Stops and joins the threads, and warns of an error that `join` did not get to throw.
  ~Coordinator() {
    if (process_.is_inherited()) return;
    request_stop();
    join_threads();
    if (error_) detail::warn("a thread of a Coordinator that was not joined failed: " + error_message_);
  }

  /// Runs `body` in a new thread, in which an exception requests a stop and a stop cancels any wait for input.
  void start_thread(std::function<void()> body) {
    const std::lock_guard lock(mutex_);
    threads_.emplace_back(new std::thread);
    *threads_.back() = detail::start_thread([this, body = std::move(body)] {
      const detail::Interruptible until_stopped(stopping_, "the coordinator was asked to stop");
      stop_on_exception(body);
    });
  }

  /// Takes over a thread, for `join` to wait for.
  void register_thread(std::thread thread) {
    const std::lock_guard lock(mutex_);
    if (thread.joinable()) threads_.emplace_back(new std::thread(std::move(thread)));
  }

  /// Asks all threads to stop. `join` throws the first `error`, unless that is the end of the input.
  void request_stop(const std::exception_ptr& error = nullptr) {
    std::unique_lock lock(mutex_);
    if (error && !error_ && !is_clean(error)) {
      error_ = error;
      error_message_ = detail::message_of(error);
    }
    stopping_ = true;
    stopped_->notify_all();
    const auto actions = std::exchange(on_stop_, {});
    const std::string cause = error_message_;
    lock.unlock();
    for (const auto& action : actions) action(cause);
  }

  /// Calls `body`, and requests a stop with whatever that throws.
  template <std::invocable Body> void stop_on_exception(Body&& body) {
    std::exception_ptr error;
    try {
      std::forward<Body>(body)();
    } catch (...) {
      error = std::current_exception();
    }
    if (error) request_stop(error);
  }

  /// Whether a stop was requested.
  bool should_stop() const { return stopping_; }

  /// Waits until a stop is requested.
  void wait_for_stop() {
    std::unique_lock lock(mutex_);
    stopped_->wait(lock, [this] { return should_stop(); });
  }

  /// Waits at most `timeout` for a stop, and tells whether one was requested.
  bool wait_for_stop(std::chrono::duration<double> timeout) {
    const std::chrono::duration<double> century = std::chrono::years(100);  // The clock overflows within three.
    std::unique_lock lock(mutex_);
    return stopped_->wait_for(lock, std::clamp(timeout, timeout.zero(), century), [this] { return should_stop(); });
  }

  /// Calls `action` once a stop is requested, with the message of the error that caused it or with nothing.
  void on_stop(std::function<void(const std::string& cause)> action) {
    std::unique_lock lock(mutex_);
    if (!stopping_) return on_stop_.push_back(std::move(action));
    const std::string cause = error_message_;
    lock.unlock();
    action(cause);
  }

  /// Waits for all threads to end, and throws the first error that was reported.
  void join() {
    join_threads();
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  /// Forgets a stop and its error, so that new threads can run.
  void clear_stop() {
    const std::lock_guard lock(mutex_);
    stopping_ = false;
    error_ = nullptr;
    error_message_.clear();
  }

 private:
  bool is_clean(const std::exception_ptr& error) const {
    return detail::holds<OutOfRangeError>(error) || (stopping_ && detail::holds<CancelledError>(error));
  }

  void join_threads() {
    // A thread may start another while it is waited for.
    for (std::unique_lock lock(mutex_); !threads_.empty(); lock.lock()) {
      std::thread thread = std::move(*threads_.back());
      threads_.pop_back();
      lock.unlock();
      if (thread.joinable()) thread.join();
    }
  }

  std::mutex mutex_;
  detail::ProcessMark process_;
  detail::ProcessOwned<std::condition_variable> stopped_{new std::condition_variable};
  std::atomic<bool> stopping_{false};
  std::exception_ptr error_;
  std::string error_message_;
  std::vector<std::function<void(const std::string&)>> on_stop_;
  std::vector<detail::ProcessOwned<std::thread>> threads_;
};

}  // namespace weft::train
