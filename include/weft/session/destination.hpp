#pragma once

#include <cstddef>
#include <span>

#include "weft/core/list.hpp"
#include "weft/core/shape.hpp"

namespace weft::detail {

/// Where a fetched value goes.
struct Destination {
  void* object;
  /// Makes the object fit a shape, or throws, and gives its memory.
  void* (*prepare)(void* object, const Shape& shape);
  /// The memory that the object has now.
  std::span<const std::byte> memory{};
  /// Whether that memory holds `std::string`s, which kernels cannot write.
  bool holds_strings = false;
};

/// A user's buffers for the results of a run, with their C++ type erased.
struct ResultBuffers {
  void* object;
  /// Appends a destination for each buffer.
  void (*list)(void* object, List<Destination>& destinations);
};

}  // namespace weft::detail
