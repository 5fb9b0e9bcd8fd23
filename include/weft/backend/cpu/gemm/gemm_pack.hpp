#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "weft/backend/cpu/gemm/gemm_tile.hpp"
#include "weft/backend/cpu/transpose.hpp"

namespace weft::detail::inline WEFT_ISA {

/// A matrix in someone else's memory. One of its strides is 1.
template <class T> struct Matrix {
  T* data;
  std::size_t rows, columns, row_stride, column_stride;

  static Matrix row_major(T* data, std::size_t rows, std::size_t columns) { return {data, rows, columns, columns, 1}; }

  T* at(std::size_t row, std::size_t column) const { return data + row * row_stride + column * column_stride; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix block(std::size_t row, std::size_t column, std::size_t height, std::size_t width) const {
    return {at(row, column), height, width, row_stride, column_stride};
  }
  bool has_contiguous_rows() const { return column_stride == 1 || columns == 1; }
};

/// Copies a matrix into rows that are `stride` apart, transposing in registers if its columns are the contiguous ones.
template <class T> void copy_to_rows(const Matrix<const T> from, T* to, std::size_t stride) {
  constexpr std::size_t side = lanes<T>;
  const std::size_t rows = from.row_stride == 1 ? from.rows / side * side : 0;
  const std::size_t columns = from.columns / side * side;
  for (std::size_t j = 0; j < columns; j += side) {
    for (std::size_t i = 0; i < rows; i += side) {
      std::array<Batch<T>, side> square;
#pragma GCC unroll 16
      for (std::size_t k = 0; k < side; ++k) square[k] = in_register(Batch<T>::load_unaligned(from.at(i, j + k)));
      transpose_square<T>(square);
#pragma GCC unroll 16
      for (std::size_t k = 0; k < side; ++k) square[k].store_unaligned(to + (i + k) * stride + j);
    }
  }
  for (std::size_t i = 0; i < from.rows; ++i) {
    for (std::size_t j = i < rows ? columns : 0; j < from.columns; ++j) to[i * stride + j] = *from.at(i, j);
  }
}

template <class T> WEFT_ALWAYS_INLINE inline void copy_panel_row(const T* from, T* to) {
#pragma GCC unroll 4
  for (std::size_t v = 0; v < tile_columns<T>; v += lanes<T>)
    Batch<T>::load_unaligned(from + v).store_unaligned(to + v);
}

/// Lays B out as panels, one after another, each a tile wide. The spare lanes of the last vector hold zeros or
/// other elements of B, whose products are never stored.
template <class T> void pack_panels(const Matrix<const T> b, T* panels) {
  constexpr std::size_t width = tile_columns<T>;
  const std::size_t whole = b.columns / width * width;
  if (!b.has_contiguous_rows()) {
    if (whole < b.columns) std::fill_n(panels + whole * b.rows, width * b.rows, T{0});
    for (std::size_t j = 0; j < b.columns; j += width) {
      copy_to_rows(b.block(0, j, b.rows, std::min(width, b.columns - j)), panels + j * b.rows, width);
    }
    return;
  }
  if (b.columns == width) {
    const T* from = b.data;
    for (T *to = panels, *const end = to + b.rows * width; to != end; to += width, from += b.row_stride)
      copy_panel_row(from, to);
    return;
  }
  const std::size_t rest = round_up(b.columns - whole, lanes<T>);
  // A gap between rows may belong to a block that another thread is writing.
  const bool dense = b.row_stride == b.columns;
  for (std::size_t row = 0; row < b.rows; ++row) {
    const T* from = b.at(row, 0);
    T* to = panels + row * width;
    for (std::size_t j = 0; j < whole; j += width) copy_panel_row(from + j, to + j * b.rows);
    from += whole;
    to += whole * b.rows;
    if (dense && (b.rows - row) * b.columns >= whole + rest) {
      for (std::size_t v = 0; v < rest; v += lanes<T>) Batch<T>::load_unaligned(from + v).store_unaligned(to + v);
    } else if (rest > 0) {
      Batch<T>(T{0}).store_unaligned(to + rest - lanes<T>);
      std::copy_n(from, b.columns - whole, to);
    }
  }
}

}  // namespace weft::detail::inline WEFT_ISA
