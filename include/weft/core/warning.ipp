#pragma once

#include <atomic>
#include <cstdio>
#include <string>

#include "weft/core/config.hpp"
#include "weft/core/warning.hpp"

namespace weft {
namespace detail {

inline void print_warning(const std::string& message) { std::fprintf(stderr, "weft: warning: %s\n", message.c_str()); }

// In a header, a DLL and its program would each have their own.
inline std::atomic<WarningHandler> warning_handler{&print_warning};

WEFT_INLINE void warn(const std::string& message) {
  if (const WarningHandler handler = warning_handler) handler(message);
}

}  // namespace detail

WEFT_INLINE WarningHandler set_warning_handler(WarningHandler handler) {
  return detail::warning_handler.exchange(handler);
}

}  // namespace weft
