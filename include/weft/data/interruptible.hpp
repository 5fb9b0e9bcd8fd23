#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Ends a wait or a search for an element. It is no fault of the data, so stages pass it on and keep their place.
class Interrupted : public CancelledError {
 public:
  using CancelledError::CancelledError;
};

/// While it lives, setting `flag` interrupts what this thread does in datasets and queues.
class Interruptible {
 public:
  Interruptible(const std::atomic<bool>& flag, const char* reason, std::function<void()> before_wait = {})
      : flag_(flag), reason_(reason), before_wait_(std::move(before_wait)), outer_(std::exchange(innermost(), this)) {}
  ~Interruptible() { innermost() = outer_; }
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

  static void check() {
    for (const Interruptible* scope = innermost(); scope != nullptr; scope = scope->outer_) {
      if (scope->flag_) throw Interrupted(scope->reason_);
    }
  }

  /// Waits until `ready()`. Whoever sets a flag does not know who waits, so the flags are polled.
  template <class Ready>
  static void wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, const Ready& ready) {
    if (ready()) return;
    if (innermost() != nullptr && innermost()->before_wait_) innermost()->before_wait_();
    while (!changed.wait_for(lock, std::chrono::milliseconds(20), ready)) check();
  }

 private:
  static const Interruptible*& innermost() {
    thread_local const Interruptible* scope = nullptr;
    return scope;
  }

  const std::atomic<bool>& flag_;
  const char* reason_;
  std::function<void()> before_wait_;
  const Interruptible* outer_;
};

}  // namespace weft::detail
