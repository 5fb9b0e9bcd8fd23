#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "weft/backend/cpu/gemm/gemm_tile.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Taps that are neighbours both in the source and in the packed filter.
struct TapRun {
  std::size_t source, filter_row, depth;
};

/// One channel of a tile's pixels, with vectors along the taps, for results with too few channels to fill one.
template <class T>
std::array<T, tile_rows> dot_windows(const T* const* corners, std::span<const TapRun> runs, const T* weights) {
  using V = Batch<T>;
  std::array<V, tile_rows> sums;
  std::array<T, tile_rows> totals{};
#pragma GCC unroll 8
  for (std::size_t row = 0; row < tile_rows; ++row) sums[row] = V(T{0});
  for (const TapRun& run : runs) {
    const T* weight = weights + run.filter_row;
    const std::size_t end = run.source + run.depth;
    std::size_t at = run.source;
    for (; at + V::size <= end; at += V::size, weight += V::size) {
      const V right = V::load_unaligned(weight);
#pragma GCC unroll 8
      for (std::size_t row = 0; row < tile_rows; ++row)
        sums[row] = xsimd::fma(V::load_unaligned(corners[row] + at), right, sums[row]);
    }
    for (; at < end; ++at, ++weight) {
#pragma GCC unroll 8
      for (std::size_t row = 0; row < tile_rows; ++row) totals[row] += corners[row][at] * *weight;
    }
  }
#pragma GCC unroll 8
  for (std::size_t row = 0; row < tile_rows; ++row) totals[row] += xsimd::reduce_add(sums[row]);
  return totals;
}

}  // namespace weft::detail::inline WEFT_ISA
