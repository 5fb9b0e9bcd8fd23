#pragma once

#include <cstddef>
#include <cstring>

namespace weft::detail {

/// A cache line and the widest vector. It is fixed, so that builds for different CPUs agree on it.
inline constexpr std::size_t alignment = 64;

constexpr std::size_t ceil_div(std::size_t count, std::size_t step) { return (count + step - 1) / step; }
constexpr std::size_t round_up(std::size_t count, std::size_t step) { return ceil_div(count, step) * step; }

/// `memcpy` for which an empty tensor may have no address.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) std::memcpy(to, from, bytes);
}

}  // namespace weft::detail
