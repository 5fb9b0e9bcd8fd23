#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/kernel/gemm_pack.hpp"

namespace weft::detail::inline WEFT_ISA {

/// A right-hand side that is packed once and multiplied many times, in memory that the caller owns.
template <class T> class PackedMatrix {
 public:
  static constexpr std::size_t bytes_for(std::size_t rows, std::size_t columns) {
    return round_up(rows * round_up(columns, width) * sizeof(T), alignment);
  }

  PackedMatrix(const Matrix<const T>& b, std::byte* memory)
      : panels_(reinterpret_cast<T*>(memory)), rows_(b.rows), columns_(b.columns) {
    pack_panels(b, panels_);
  }

  /// Adds `a` times this matrix to `c`, whose rows are contiguous.
  void add_product(const Matrix<const T>& a, const Matrix<T>& c) const {
    // A panel stays in the first cache while the rows of `a` pass it.
    for (std::size_t j = 0; j < columns_; j += width) {
      for (std::size_t i = 0, rows = 0; i < c.rows; i += rows) {
        rows = next_tile_rows(c.rows - i);
        Strip<T> strip{{}, a.column_stride, panels_ + j * rows_, width, rows_};
        for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = a.at(i + std::min(row, rows - 1), 0);
        multiply_strips(&strip, 1, {c.at(i, j), c.row_stride, rows, std::min(width, columns_ - j), true});
      }
    }
  }

 private:
  static constexpr std::size_t width = tile_columns<T>;

  T* panels_;
  std::size_t rows_, columns_;
};

}  // namespace weft::detail::inline WEFT_ISA
