#pragma once

#include <span>

#include "weft/core/config.hpp"
#include "weft/session/callable.hpp"
#include "weft/session/executable.hpp"

namespace weft::detail {

WEFT_INLINE void run_executable(Executable& executable, std::span<const FedValue> feeds, ResultBuffers buffers,
                                Location where) {
  called_at(where, [&] { executable.run(feeds, buffers); });
}

WEFT_INLINE void reserve_executable(Executable& executable, const Shapes& largest, Location where) {
  called_at(where, [&] { executable.reserve(largest); });
}

}  // namespace weft::detail
