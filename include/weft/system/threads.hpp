#pragma once

#if defined(__MINGW32__)
#include <cxxabi.h>
#elif !defined(_WIN32)
#include <pthread.h>
#endif

#include <atomic>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include "weft/core/closure.hpp"
#include "weft/core/error.hpp"

#ifdef __MINGW32__
extern "C" void* __dso_handle;  // NOLINT(*-reserved-identifier)
#endif

// Starting threads, keeping objects for them, and outliving them in a forked child.
namespace weft::detail {

inline std::thread start_thread(Closure<void()> body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    fail<ResourceExhaustedError>("cannot start a thread: ", error.what());
  }
}

/// The calling thread's own object of a type, which ends with the thread.
template <class T> T& of_this_thread() {
#ifdef __MINGW32__
  // MinGW frees a thread's `thread_local` memory before it runs the destructors of what is in it.
  thread_local T* const object = [] {
    T* const made = new T;
    abi::__cxa_thread_atexit([](void* own) { delete static_cast<T*>(own); }, made, &__dso_handle);
    return made;
  }();
  return *object;
#else
  thread_local T object;
  return object;
#endif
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
#ifndef _WIN32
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
