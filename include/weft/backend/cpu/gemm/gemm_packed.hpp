#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/gemm/gemm_pack.hpp"

// For kernels that lay out the operands of their own products.
namespace weft::detail::inline WEFT_ISA {

/// The stride for rows of a work area: an odd number of cache lines, so that a column does not crowd into a few sets.
template <class T> constexpr std::size_t padded_stride(std::size_t columns) {
  constexpr std::size_t line = std::max(alignment / sizeof(T), lanes<T>);
  return (ceil_div(columns, line) | 1U) * line;
}

/// A right-hand side that tiles can read as it lies, in memory that the caller owns.
template <class T> class Panels {
 public:
  /// The elements that `pack` fills.
  static constexpr std::size_t size_for(std::size_t rows, std::size_t columns) {
    return padded_stride<T>(rows * round_up(columns, width));
  }

  static Panels pack(const Matrix<const T>& b, T* memory) {
    pack_panels(b, memory);
    return of_packed(memory, b.rows);
  }
  static Panels of_packed(const T* panels, std::size_t rows) { return {panels, width, rows * width}; }
  /// Rows that are readable up to a whole number of vectors.
  static Panels of_rows(const T* rows, std::size_t stride) { return {rows, stride, width}; }

  /// Writes or adds `a` times this matrix to `c`, whose rows are contiguous. Panels that `are_cold` are not in the
  /// cache yet, and are followed in memory by those that are multiplied next.
  void multiply(const Matrix<const T>& a, const Matrix<T>& c, bool add, bool are_cold = false) const {
    // A panel stays in the first cache while the rows of `a` pass it.
    const T* panel = data_;
    for (std::size_t j = 0; j < c.columns; j += width, panel += panel_step_) {
      auto prefetch = are_cold ? PanelPrefetch<T>(panel + panel_step_, c.rows) : PanelPrefetch<T>();
      for (std::size_t i = 0, rows = 0; i < c.rows; i += rows) {
        rows = next_tile_rows(c.rows - i);
        Strip<T> strip{{}, a.column_stride, panel, row_step_, a.columns};
#pragma GCC unroll 8
        for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = a.at(i + std::min(row, rows - 1), 0);
        prefetch.multiply(&strip, 1, {c.at(i, j), c.row_stride, rows, std::min(width, c.columns - j), add});
      }
    }
  }

 private:
  static constexpr std::size_t width = tile_columns<T>;

  Panels(const T* data, std::size_t row_step, std::size_t panel_step)
      : data_(data), row_step_(row_step), panel_step_(panel_step) {}

  const T* data_;
  std::size_t row_step_, panel_step_;
};

}  // namespace weft::detail::inline WEFT_ISA
