#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/formula/simd.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Picks lanes from two vectors in turn, from their lower or their upper halves.
template <std::size_t Half> struct Interleave {
  static constexpr std::size_t get(std::size_t lane, std::size_t size) {
    return lane % 2 * size + Half * size / 2 + lane / 2;
  }
};

/// Transposes a square of vectors in registers. For AVX-512, xsimd would move each element through memory.
template <class T> WEFT_ALWAYS_INLINE inline void transpose_square(std::array<Batch<T>, lanes<T>>& rows) {
  constexpr std::size_t side = lanes<T>;
  if constexpr (sizeof(Batch<T>) < 64) {
    xsimd::transpose(rows.data(), rows.data() + side);
  } else {
    using Lane = xsimd::as_unsigned_integer_t<T>;
    constexpr auto lower = xsimd::make_batch_constant<Lane, xsimd::default_arch, Interleave<0>>();
    constexpr auto upper = xsimd::make_batch_constant<Lane, xsimd::default_arch, Interleave<1>>();
    // Each round rotates the bits of an element's position by one, until row and column have changed places.
#pragma GCC unroll 4
    for (std::size_t round = 1; round < side; round *= 2) {
      std::array<Batch<T>, side> next;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < side / 2; ++i) {
        next[2 * i] = xsimd::shuffle(rows[i], rows[i + side / 2], lower);
        next[2 * i + 1] = xsimd::shuffle(rows[i], rows[i + side / 2], upper);
      }
#pragma GCC unroll 16
      for (std::size_t i = 0; i < side; ++i) rows[i] = next[i];
    }
  }
}

/// Writes the transpose of a matrix of `rows` by `columns`. The strides are those of each side's rows.
template <class T>
void copy_transposed(const T* from, std::size_t from_stride, std::size_t rows, std::size_t columns, T* to,
                     std::size_t to_stride) {
  constexpr std::size_t side = lanes<T>;
  if (rows < side || columns < side) {
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) to[j * to_stride + i] = from[i * from_stride + j];
    }
    return;
  }
  // The last square of a row or column overlaps the one before it.
  for (std::size_t top = 0; top < rows; top += side) {
    for (std::size_t left = 0; left < columns; left += side) {
      const std::size_t i = std::min(top, rows - side), j = std::min(left, columns - side);
      std::array<Batch<T>, side> square;
#pragma GCC unroll 16
      for (std::size_t k = 0; k < side; ++k)
        square[k] = in_register(Batch<T>::load_unaligned(from + (i + k) * from_stride + j));
      transpose_square<T>(square);
#pragma GCC unroll 16
      for (std::size_t k = 0; k < side; ++k) square[k].store_unaligned(to + (j + k) * to_stride + i);
    }
  }
}

}  // namespace weft::detail::inline WEFT_ISA
