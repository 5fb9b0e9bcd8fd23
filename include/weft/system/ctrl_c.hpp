#pragma once

#include <atomic>
#include <csignal>
#include <mutex>

namespace weft::detail {

/// While any of these lives, the first Ctrl-C is only noted. A second one ends the process.
class CtrlCWatch {
 public:
  CtrlCWatch() {
    const std::lock_guard lock(mutex);
    const Action previous = exchange(note_press());
    if (watchers++ == 0) before = previous;
  }
  ~CtrlCWatch() {
    const std::lock_guard lock(mutex);
    if (--watchers == 0) exchange(before);
  }
  CtrlCWatch(const CtrlCWatch&) = delete;
  CtrlCWatch& operator=(const CtrlCWatch&) = delete;

  bool pressed() const { return presses != earlier_presses_; }

 private:
#ifdef _WIN32
  // There, every handler is taken off before it is called.
  using Action = void (*)(int);
  static Action note_press() {
    return [](int /*signal*/) { ++presses; };
  }
  static Action exchange(Action action) { return std::signal(SIGINT, action); }
#else
  using Action = struct sigaction;
  static Action note_press() {
    Action action{};
    action.sa_handler = [](int /*signal*/) { ++presses; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    return action;
  }
  static Action exchange(const Action& action) {
    Action previous{};
    ::sigaction(SIGINT, &action, &previous);
    return previous;
  }
#endif

  static inline std::atomic<unsigned> presses{0};
  static inline std::mutex mutex;
  static inline int watchers = 0;
  static inline Action before{};

  unsigned earlier_presses_ = presses;
};

}  // namespace weft::detail
