#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/gemm/gemm_pack.hpp"
#include "weft/backend/cpu/long_sum.hpp"

// Products whose result is too thin to fill a tile.
namespace weft::detail::inline WEFT_ISA {

/// C = A times the transpose of `bt`, as dot products of their contiguous rows.
template <class T> void multiply_by_dots(const Matrix<const T>& a, const Matrix<const T>& bt, const Matrix<T>& c) {
  using V = Batch<T>;
  constexpr std::size_t group = 4, longest_run = 256 * V::size;  // after which the sums move into doubles
  const std::size_t whole = a.columns / V::size * V::size;
  for (std::size_t i = 0; i < c.rows; i += group) {
    std::array<const T*, group> rows;
    for (std::size_t r = 0; r < group; ++r) rows[r] = a.at(std::min(i + r, c.rows - 1), 0);
    // A row is too short for the CPU's prefetchers to get going.
    const std::size_t ahead = i + 2 * group <= c.rows ? group * a.row_stride : 0;
    for (std::size_t j = 0; j < c.columns; ++j) {
      const T* column = bt.at(j, 0);
      std::array<double, group> totals{};
      for (std::size_t first = 0; first < whole; first += longest_run) {
        std::array<V, group> sums{T{0}, T{0}, T{0}, T{0}};
        for (std::size_t k = first, end = std::min(whole, first + longest_run); k < end; k += V::size) {
          const V right = V::load_unaligned(column + k);
#pragma GCC unroll 4
          for (std::size_t r = 0; r < group; ++r) {
            prefetch<2>(rows[r] + k + ahead);
            sums[r] = xsimd::fma(V::load_unaligned(rows[r] + k), right, sums[r]);
          }
        }
#pragma GCC unroll 4
        for (std::size_t r = 0; r < group; ++r) totals[r] += xsimd::reduce_add(sums[r]);
      }
#pragma GCC unroll 4
      for (std::size_t r = 0; r < group; ++r) {
        auto sum = static_cast<T>(totals[r]);
        for (std::size_t k = whole; k < a.columns; ++k) sum += rows[r][k] * column[k];
        if (i + r < c.rows) *c.at(i + r, j) = sum;
      }
    }
  }
}

/// C = a column times a row. `row` is padded to whole vectors, and the last of each row of C spills into the rows
/// after it, which are written later.
template <class T> void multiply_outer(const T* column, const T* row, const Matrix<T>& c) {
  using V = Batch<T>;
  const std::size_t columns = c.columns, reach = round_up(columns, V::size), size = c.rows * columns;
  T* const out = c.data;
  std::size_t first = 0;
  for (; first + reach <= size; first += columns) {
    const V scale(*column++);
    for (std::size_t j = 0; j < reach; j += V::size)
      (scale * V::load_unaligned(row + j)).store_unaligned(out + first + j);
  }
  for (; first < size; first += columns, ++column) {
    for (std::size_t j = 0; j < columns; ++j) out[first + j] = *column * row[j];
  }
}

/// Adds `Count` rows of B, each scaled by its element of `a`, to `c`.
template <std::size_t Count, class T> void add_scaled_rows(const Matrix<const T>& a, const Matrix<const T>& b, T* c) {
  using V = Batch<T>;
  const T* const rows = b.data;
  const std::size_t stride = b.row_stride;
  const std::size_t columns = b.columns;
  std::array<V, Count> scales;
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Count; ++r) scales[r] = V(*a.at(0, r));
  std::size_t j = 0;
  for (; j + V::size <= columns; j += V::size) {
    V sum = scales[0] * V::load_unaligned(rows + j);
#pragma GCC unroll 8
    for (std::size_t r = 1; r < Count; ++r) sum = xsimd::fma(scales[r], V::load_unaligned(rows + r * stride + j), sum);
    (sum + V::load_unaligned(c + j)).store_unaligned(c + j);
  }
  for (; j < columns; ++j) {
    T sum = 0;
    for (std::size_t r = 0; r < Count; ++r) sum += *a.at(0, r) * rows[r * stride + j];
    c[j] += sum;
  }
}

/// So many rows of B are added at once.
inline constexpr std::size_t row_group = 8;

/// One row times B. Each element of B is used once, so B streams past in the order of its memory.
template <class T> void multiply_row(const Matrix<const T>& a, const Matrix<const T>& b, T* c, std::byte* scratch) {
  constexpr std::size_t group = row_group;
  LongSum<T> sum(c, b.columns, scratch);
  std::fill_n(c, b.columns, T{0});
  std::size_t k = 0;
  for (; k + group <= b.rows; k += group) {
    sum.before_block();
    add_scaled_rows<group>(a.block(0, k, 1, group), b.block(k, 0, group, b.columns), c);
  }
  for (; k < b.rows; ++k) add_scaled_rows<1>(a.block(0, k, 1, 1), b.block(k, 0, 1, b.columns), c);
  sum.finish();
}

}  // namespace weft::detail::inline WEFT_ISA
