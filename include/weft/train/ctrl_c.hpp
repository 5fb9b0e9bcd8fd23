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
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { ++presses; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    ::sigaction(SIGINT, &action, watchers++ == 0 ? &before : nullptr);
  }
  ~CtrlCWatch() {
    const std::lock_guard lock(mutex);
    if (--watchers == 0) ::sigaction(SIGINT, &before, nullptr);
  }
  CtrlCWatch(const CtrlCWatch&) = delete;
  CtrlCWatch& operator=(const CtrlCWatch&) = delete;

  bool pressed() const { return presses != earlier_presses_; }

 private:
  static inline std::atomic<unsigned> presses{0};
  static inline std::mutex mutex;
  static inline int watchers = 0;
  static inline struct sigaction before{};

  unsigned earlier_presses_ = presses;
};

}  // namespace weft::detail
