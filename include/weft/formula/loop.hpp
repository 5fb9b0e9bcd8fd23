#pragma once

#include <cstddef>

namespace weft::detail {

/// Element `i` of an input is at `i & mask`, so a mask of 0 pins the input to one vector of equal values.
struct LoopInput {
  const void* data;
  std::size_t mask;
};

/// The most inputs, and the most outputs, of one loop.
inline constexpr std::size_t max_loop_operands = 64;

/// The inner loop of an element-wise kernel. The driver gives it a multiple of `lanes` elements.
struct Loop {
  /// An output may be null if there are several, and may be the memory of an input.
  void (*run)(std::size_t count, const LoopInput* inputs, void* const* outputs) = nullptr;
  std::size_t lanes = 1;
};

}  // namespace weft::detail
