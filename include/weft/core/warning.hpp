#pragma once

#include <atomic>
#include <cstdio>
#include <string>

namespace weft {

/// Receives a warning's text.
using WarningHandler = void (*)(const std::string& message);

namespace detail {

inline void print_warning(const std::string& message) { std::fprintf(stderr, "weft: warning: %s\n", message.c_str()); }

inline std::atomic<WarningHandler> warning_handler{&print_warning};

inline void warn(const std::string& message) {
  if (const WarningHandler handler = warning_handler) handler(message);
}

}  // namespace detail

/// Sends warnings to a function in place of `stderr`, or with null nowhere, and returns the handler that was set.
inline WarningHandler set_warning_handler(WarningHandler handler) { return detail::warning_handler.exchange(handler); }

}  // namespace weft
