#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "weft/core/dtype.hpp"
#include "weft/formula/loop.hpp"

// Loops for element-wise work that is not a formula: it changes the dtype, can fail, or only moves bytes.
namespace weft::detail {

template <std::size_t ItemSize> void copy_items(std::size_t count, const LoopInput* inputs, void* const* outputs) {
  auto* out = static_cast<std::byte*>(outputs[0]);
  if (inputs[0].mask != 0) {
    std::memmove(out, inputs[0].data, count * ItemSize);
    return;
  }
  // A pinned input holds a whole vector of its value.
  constexpr std::size_t vector_bytes = 32;
  std::size_t done = 0;
  for (; done + vector_bytes <= count * ItemSize; done += vector_bytes) {
    std::memcpy(out + done, inputs[0].data, vector_bytes);
  }
  std::memcpy(out + done, inputs[0].data, count * ItemSize - done);
}

/// Copies its input, which the driver broadcasts.
constexpr Loop copy_loop(DType dtype) {
  const std::size_t item = size_of(dtype);
  return Loop{item == 1 ? &copy_items<1> : item == 4 ? &copy_items<4> : &copy_items<8>};
}

template <auto Function, class Result, class... Args>
void map_elements(std::size_t count, const LoopInput* inputs, void* const* outputs) {
  [&]<std::size_t... K>(std::index_sequence<K...>) {
    auto* out = static_cast<Result*>(outputs[0]);
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = Function(static_cast<const Args*>(inputs[K].data)[i & inputs[K].mask]...);
    }
  }(std::index_sequence_for<Args...>{});
}

template <class To, class From>
void convert_elements(std::size_t count, const LoopInput* inputs, void* const* outputs) {
  // Chunks of a fixed size, through a local, are what compilers vectorize at -O2.
  constexpr std::size_t chunk = 16;
  const auto* in = static_cast<const From*>(inputs[0].data);
  auto* out = static_cast<To*>(outputs[0]);
  std::size_t i = 0;
  for (; i + chunk <= count; i += chunk) {
    std::array<To, chunk> converted;
    for (std::size_t j = 0; j < chunk; ++j) converted[j] = convert<To>(in[i + j]);
    std::memcpy(out + i, converted.data(), sizeof converted);
  }
  for (; i < count; ++i) out[i] = convert<To>(in[i]);
}

}  // namespace weft::detail
