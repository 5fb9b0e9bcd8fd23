#pragma once

#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

#include <atomic>
#include <functional>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include "weft/core/error.hpp"

// Starting threads, and outliving them in a forked child.
namespace weft::detail {

inline std::thread start_thread(std::function<void()> body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    fail<ResourceExhaustedError>("cannot start a thread: ", error.what());
  }
}

/// Remembers the process in which it was made.
class ProcessMark {
 public:
  /// Whether this is a child of that process, which has a copy of its memory but none of its other threads.
  bool is_inherited() const { return forks_ != forks(); }

 private:
  // Asking for the process's number would be a system call in each parallel kernel.
  static unsigned forks() {
    static std::atomic<unsigned> count{0};
#if __has_include(<pthread.h>)
    [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { ++count; });
#endif
    return count.load(std::memory_order_relaxed);
  }

  unsigned forks_ = forks();
};

/// A forked child would wait for ever for an object's threads and locks, so there it leaves the object alone.
struct DeleteUnlessInherited : ProcessMark {
  template <class T> void operator()(T* object) const {
    if (!is_inherited()) delete object;
  }
};

/// Owns an object that has threads.
template <class T> using ProcessOwned = std::unique_ptr<T, DeleteUnlessInherited>;

}  // namespace weft::detail
