// Memory, limits and child processes, for the tests that need them, on Linux and Windows.
#pragma once

#ifndef _WIN32
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <functional>
#include <string>

namespace test {

#ifdef _WIN32

/// How far `action` raises the resident memory at its peak. windows.cpp has it.
double extra_peak_mb(const std::function<void()>& action);

/// Windows cannot fork, so `holds` runs in this process.
inline bool holds_apart(const std::function<bool()>& holds) { return holds(); }

inline void set_variable(const char* name, const std::string& value) { ::_putenv_s(name, value.c_str()); }

#else

inline void set_variable(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

/// An entry of /proc/self/status, in megabytes.
inline double status_mb(const std::string& key) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == key) status >> kilobytes;
  }
  return kilobytes / 1024;
}

/// How far `action` raises the resident memory at its peak.
inline double extra_peak_mb(const std::function<void()>& action) {
  std::ofstream("/proc/self/clear_refs") << "5";
  const double before = status_mb("VmRSS:");
  action();
  return status_mb("VmHWM:") - before;
}

/// Runs `action` with only `megabytes` of address space to spare.
inline void with_spare_mb(double megabytes, const std::function<void()>& action) {
  struct Cap {
    ~Cap() { ::setrlimit(RLIMIT_AS, &before); }
    rlimit before;
  } cap{};
  ::getrlimit(RLIMIT_AS, &cap.before);
  const rlimit lower{static_cast<rlim_t>((status_mb("VmSize:") + megabytes) * 1048576), cap.before.rlim_max};
  ::setrlimit(RLIMIT_AS, &lower);
  action();
}

/// Waits for a child process, and tells whether it ended with status 0.
inline bool ended_well(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return status == 0;
}

/// Whether `holds` gives true in a process of its own, where a crash, a hang or a changed limit harms no other test.
inline bool holds_apart(const std::function<bool()>& holds) {
  const pid_t child = ::fork();
  if (child != 0) return ended_well(child);
  ::alarm(120);
  try {
    ::_exit(holds() ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    ::_exit(2);
  }
}

#endif

}  // namespace test
