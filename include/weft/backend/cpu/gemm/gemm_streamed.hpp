#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/gemm/gemm_pack.hpp"

// Products of a few rows with a B that exceeds the second cache, which would otherwise wait for memory.
namespace weft::detail::inline WEFT_ISA {

/// Unless it is inlined, g++ drops the call as having no effect.
template <class T> WEFT_ALWAYS_INLINE inline void prefetch_row(const T* row, std::size_t length) {
#pragma GCC unroll 4
  for (std::size_t j = 0; j < length; j += alignment / sizeof(T)) prefetch<2>(row + j);
}

/// Writes or adds `a` times the block `b` to `c`, and prefetches the `next` block, a few rows before each tile. Each
/// panel is first copied to `panel`: in B, rows that are about 4 kB apart would evict each other from the first cache.
template <class T>
void multiply_streamed(const Matrix<const T>& a, const Matrix<const T>& b, const Matrix<const T>& next,
                       const Matrix<T>& c, bool add, T* panel) {
  constexpr std::size_t width = tile_columns<T>;
  if (c.rows == 0) return;
  const std::size_t tiles = ceil_div(c.rows, tile_rows) * ceil_div(c.columns, width);
  std::size_t fetched = 0, owed = 0;
  for (std::size_t j = 0; j < c.columns; j += width) {
    const std::size_t columns = std::min(width, c.columns - j);
    pack_panels(b.block(0, j, b.rows, columns), panel);
    Strip<T> strip{{}, a.column_stride, panel, width, b.rows};
    for (std::size_t i = 0, rows = 0; i < c.rows; i += rows) {
      rows = next_tile_rows(c.rows - i);
#pragma GCC unroll 8
      for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = a.at(i + std::min(row, rows - 1), 0);
      for (owed += next.rows; owed >= tiles; owed -= tiles) prefetch_row(next.at(fetched++, 0), next.columns);
      multiply_strips(&strip, 1, {c.at(i, j), c.row_stride, rows, columns, add});
    }
  }
}

}  // namespace weft::detail::inline WEFT_ISA
