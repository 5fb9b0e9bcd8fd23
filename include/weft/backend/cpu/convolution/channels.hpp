#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/formula/simd.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Some neighbouring channels of a pixel: a vector of them, or a single one.
template <class V> struct Channels {
  using T = simd::Lane<V>;

  static V splat(T value) { return V(value); }

  V load(const T* pixel) const {
    if constexpr (std::is_same_v<V, T>) {
      return pixel[first];
    } else {
      return V::load_unaligned(pixel + first);
    }
  }
  void store(T* pixel, const V& value) const {
    if constexpr (std::is_same_v<V, T>) {
      pixel[first] = value;
    } else {
      value.store_unaligned(pixel + first);
    }
  }
  void add(T* pixel, const V& value) const { store(pixel, load(pixel) + value); }

  std::size_t first;
};

/// Calls `visit(channels)` on whole vectors of a pixel's channels, and then on each one that is left.
/// Inlining keeps what `visit` captures in registers, since a vector store could alias any memory.
template <class T, class Visit> WEFT_ALWAYS_INLINE inline void for_channels(std::size_t count, const Visit& visit) {
  std::size_t first = 0;
  for (; first + lanes<T> <= count; first += lanes<T>) visit(Channels<Batch<T>>{first});
  for (; first < count; ++first) visit(Channels<T>{first});
}

}  // namespace weft::detail::inline WEFT_ISA
