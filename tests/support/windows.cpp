// Apart from the tests, since <windows.h> would take their `near`.
#include <windows.h>

#include <psapi.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "support/process.hpp"

// The system's own peak cannot be reset, so a thread looks every millisecond.
double test::extra_peak_mb(const std::function<void()>& action) {
  const auto resident = [] {
    PROCESS_MEMORY_COUNTERS counters{};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return static_cast<double>(counters.WorkingSetSize) / 1048576;
  };
  const double before = resident();
  double peak = before;
  std::jthread watcher([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); Sleep(1)) peak = std::max(peak, resident());
  });
  action();
  watcher.request_stop();
  watcher.join();
  return std::max(peak, resident()) - before;
}
