#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/formula/simd.hpp"

// Between bools in memory and masks in registers. xsimd goes lane by lane, which g++ makes a branch for each.
namespace weft::detail::inline WEFT_ISA {

/// A bool for each lane of `T`.
template <class T> WEFT_ALWAYS_INLINE inline xsimd::batch_bool<T> load_mask(const bool* flags) {
  if constexpr (std::endian::native != std::endian::little) {
    return xsimd::batch_bool<T>::load_unaligned(flags);
  } else if constexpr (sizeof(T) == 1) {
    return Batch<T>::load_unaligned(reinterpret_cast<const T*>(flags)) != Batch<T>(T{0});
  } else {
    std::uint64_t bits = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < lanes<T>; i += 8) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, flags + i, std::min<std::size_t>(lanes<T>, 8));
      // The product gathers the lowest bit of each byte in its highest byte.
      bits |= bytes * 0x0102040810204080U >> 56U << i;
    }
    return xsimd::batch_bool<T>::from_mask(bits);
  }
}

template <class T> WEFT_ALWAYS_INLINE inline void store_lanes(const xsimd::batch_bool<T>& mask, bool* flags) {
  if constexpr (std::endian::native != std::endian::little) {
    mask.store_unaligned(flags);
  } else if constexpr (sizeof(T) == 1) {
    xsimd::select(mask, Batch<T>(T{1}), Batch<T>(T{0})).store_unaligned(reinterpret_cast<T*>(flags));
  } else {
    constexpr std::uint64_t ones = 0x0101010101010101U;
    const std::uint64_t bits = mask.mask();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < lanes<T>; i += 8) {
      // Byte `k` keeps bit `k` of a copy of the eight, which the sum carries to the top of that byte.
      const std::uint64_t bytes = (((bits >> i & 0xFFU) * ones & 0x8040201008040201U) + 0x7F * ones) >> 7U & ones;
      std::memcpy(flags + i, &bytes, std::min<std::size_t>(lanes<T>, 8));
    }
  }
}

template <class T> WEFT_ALWAYS_INLINE inline void store_lanes(const Batch<T>& values, T* elements) {
  values.store_unaligned(elements);
}

}  // namespace weft::detail::inline WEFT_ISA
