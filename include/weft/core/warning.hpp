#pragma once

#include <string>

namespace weft {

/// Receives a warning's text.
using WarningHandler = void (*)(const std::string& message);

/// Sends warnings to a function in place of `stderr`, or with null nowhere, and returns the handler that was set.
WarningHandler set_warning_handler(WarningHandler handler);

namespace detail {
void warn(const std::string& message);
}  // namespace detail

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/core/warning.ipp"
#endif
