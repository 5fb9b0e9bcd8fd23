#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstdint>
#include <string_view>

#include "weft/core/error.hpp"

namespace weft::io {

/// How much a file may ask of a reader. One that asks for more is refused before the memory is allocated.
struct Limits {
  /// The bytes of one record, line, header or index.
  std::uint64_t record_bytes = std::uint64_t{1} << 30;
  /// The bytes that compressed data may expand to in memory. Streams are not bound by it.
  std::uint64_t decompressed_bytes = std::uint64_t{1} << 32;
  /// An image's height times its width.
  std::uint64_t pixels = std::uint64_t{1} << 28;
  /// The depth of messages, objects or lists inside one another.
  int nesting = 100;
};

}  // namespace weft::io

namespace weft::detail {

/// Refuses an `amount` of `what` that exceeds the member of `io::Limits` called `name`.
inline void check_limit(std::string_view what, std::uint64_t amount, std::uint64_t limit, std::string_view name) {
  if (amount > limit) {
    fail<ResourceExhaustedError>(what, " is ", amount, ", over the limit of ", limit, " (io::Limits::", name, ")");
  }
}

/// Takes the memory of `what` out of `left.decompressed_bytes`, for a file whose many parts share that limit.
inline void take_memory(std::string_view what, std::uint64_t bytes, io::Limits& left) {
  if (bytes > left.decompressed_bytes) {
    fail<ResourceExhaustedError>(what, " needs ", bytes, " bytes, but only ", left.decompressed_bytes,
                                 " are left of the limit (io::Limits::decompressed_bytes)");
  }
  left.decompressed_bytes -= bytes;
}

}  // namespace weft::detail

#include "weft/system/restore_macros.hpp"
