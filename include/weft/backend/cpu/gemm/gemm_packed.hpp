#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/gemm/epilogue.hpp"
#include "weft/backend/cpu/gemm/gemm_pack.hpp"

// For kernels that lay out the operands of their own products.
namespace weft::detail::inline WEFT_ISA {

/// The stride for rows of a work area: an odd number of cache lines, so that a column does not crowd into a few sets.
template <class T> constexpr std::size_t padded_stride(std::size_t columns) {
  constexpr std::size_t line = std::max(alignment / sizeof(T), lanes<T>);
  return (ceil_div(columns, line) | 1U) * line;
}

/// Multiplies whole tiles that lie one below another, whose rows of A are `a_stride` apart, and applies the epilogue in
/// registers. A shallow tile takes so few cycles that a call for each, and a second pass, would add a third to them.
/// `terms` is null, or has the epilogue of each vector. If they were local, g++ would give them the tile's registers.
template <class T, std::size_t Vectors, class Prefetch = NoPrefetch>
void multiply_tile_column(const Strip<T>& top, std::size_t a_stride, const TileTarget<T>& target,
                          const typename Epilogue<T>::Columns* terms, Prefetch ahead) {
  using V = Batch<T>;
  constexpr Channels<V> whole{0};
  const TileTarget<T> to = target;
  Strip<T> strip = top;
  for (std::size_t first = 0; first < to.rows; first += tile_rows) {
    std::array<V, tile_rows * Vectors> sums;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = V(T{0});
#pragma GCC unroll 8
    for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = top.a[0] + (first + row) * a_stride;
    add_strip<tile_rows, Vectors>(sums, strip, ahead);

    T* const corner = to.c + first * to.row_stride;
    const auto place = [=](std::size_t i) { return corner + i / Vectors * to.row_stride + i % Vectors * V::size; };
    if (to.add) {
#pragma GCC unroll 32
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += whole.load(place(i));
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (terms != nullptr) {
#pragma GCC unroll 32
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = terms[i % Vectors].finish(whole, place(i), sums[i]);
      }
    }
    store_tile<false, Vectors>(sums, corner, to.row_stride);
  }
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
  /// Panels that `are_cold` are not in the cache yet, and are followed in memory by those that are multiplied next.
  static Panels of_packed(const T* panels, std::size_t rows, bool are_cold = false) {
    return Panels(panels, width, rows * width).prefetching(are_cold ? panels + rows * width : nullptr);
  }
  /// Rows that are readable up to a whole number of vectors.
  static Panels of_rows(const T* rows, std::size_t stride) { return {rows, stride, width}; }

  /// These panels, each of whose products prefetches as many elements as it has, from `next` on. That may be null.
  Panels prefetching(const T* next) const {
    Panels panels = *this;
    panels.next_ = next;
    return panels;
  }

  /// Writes or adds `a` times this matrix to `c`, whose rows are contiguous.
  void multiply(const Matrix<const T>& a, const Matrix<T>& c, bool add, const Epilogue<T>& epilogue = {}) const {
    if (c.rows == 0) return;
    // A panel stays in the first cache while the rows of `a` pass it.
    const T* panel = data_;
    for (std::size_t j = 0; j < c.columns; j += width, panel += panel_step_) {
      const std::size_t columns = std::min(width, c.columns - j);
      const std::size_t whole = columns % lanes<T> == 0 ? rows_in_whole_tiles(c.rows) : 0;
      auto prefetch = next_ != nullptr ? PanelPrefetch<T>(next_ + j * a.columns, c.rows) : PanelPrefetch<T>();
      Strip<T> strip{{a.data}, a.column_stride, panel, row_step_, a.columns};
      if (whole != 0)
        multiply_whole_tiles(strip, a.row_stride, {c.at(0, j), c.row_stride, whole, columns, add}, epilogue, prefetch);
      if (whole == c.rows) continue;
      for (std::size_t i = whole, rows = 0; i < c.rows; i += rows) {
        rows = next_tile_rows(c.rows - i);
#pragma GCC unroll 8
        for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = a.at(i + std::min(row, rows - 1), 0);
        prefetch.multiply(&strip, 1, {c.at(i, j), c.row_stride, rows, columns, add});
      }
      epilogue.apply(c.block(whole, j, c.rows - whole, columns));
    }
  }

 private:
  static constexpr std::size_t width = tile_columns<T>;

  static void multiply_whole_tiles(const Strip<T>& top, std::size_t a_stride, const TileTarget<T>& to,
                                   const Epilogue<T>& epilogue, PanelPrefetch<T>& prefetch) {
    static constexpr auto by_width = []<std::size_t... I>(std::index_sequence<I...>) {
      return std::array{&multiply_tile_column<T, I + 1>...};
    }(std::make_index_sequence<tile_vectors>{});
    std::array<typename Epilogue<T>::Columns, tile_vectors> of_vectors;
    const auto* const terms = epilogue.is_empty() ? nullptr : of_vectors.data();
    if constexpr (std::is_floating_point_v<T>) {
      for (std::size_t j = 0; terms != nullptr && j < to.columns; j += lanes<T>)
        of_vectors[j / lanes<T>] = epilogue.of_columns(Channels<Batch<T>>{0}, epilogue.column_of(to.c) + j);
    }
    if (!prefetch.serves(to.columns)) return by_width[to.columns / lanes<T> - 1](top, a_stride, to, terms, {});
    multiply_tile_column<T, tile_vectors>(top, a_stride, to, terms, prefetch);
    prefetch.skip(to.rows / tile_rows * top.depth);
  }

  Panels(const T* data, std::size_t row_step, std::size_t panel_step)
      : data_(data), row_step_(row_step), panel_step_(panel_step) {}

  const T *data_, *next_ = nullptr;
  std::size_t row_step_, panel_step_;
};

}  // namespace weft::detail::inline WEFT_ISA
