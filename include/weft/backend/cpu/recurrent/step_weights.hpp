#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/gemm/gemm_packed.hpp"
#include "weft/backend/cpu/gemm/gemm_thin.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/backend/kernel.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Where a matrix lies within a larger one.
struct WeightBlock {
  template <class T> Matrix<T> in(T* whole) const { return {whole + offset, rows, columns, row_stride, 1}; }

  std::size_t offset, rows, columns, row_stride;
};

/// Weights that each step of a recurrent layer multiplies by.
template <class T> class StepWeights {
 public:
  /// `panels` is null for so few rows that packing would cost more than it saves. With several `parts`, each thread
  /// keeps a share of the columns in its own cache.
  StepWeights(const Matrix<const T>& weights, const T* panels, ThreadPool& pool, std::size_t parts = 1)
      : weights_(weights), panels_(panels), pool_(pool), parts_(parts) {}

  /// Fills the panels, and gives them.
  static const T* pack(const Matrix<const T>& weights, T* panels, ThreadPool& pool, std::size_t parts = 1) {
    pool.run(parts, [&](std::size_t part) {
      const Range mine = share_of(weights.columns, parts, part, width);
      pack_panels(weights.block(0, mine.begin, weights.rows, mine.size()), panels + mine.begin * weights.rows);
    });
    return panels;
  }

  /// Has the session pack a block of a fixed input once.
  static Preparation preparation(std::size_t input, const WeightBlock& block) {
    return {input,
            size_for(block.rows, block.columns),
            {block.offset, block.rows, block.columns},
            [block](const Frame& frame) { pack(block.in(frame.input<T>(0)), frame.output<T>(), frame.pool); }};
  }

  static constexpr std::size_t size_for(std::size_t rows, std::size_t columns) {
    return Panels<T>::size_for(rows, columns);
  }

  /// Writes or adds the products of some rows, which are `from_stride` apart, to rows with room for whole vectors.
  /// A single row waits for the weights to come from the caches. With `in_reverse` at every other step, it starts with
  /// those that it read last.
  void multiply(const T* from, std::size_t from_stride, std::size_t rows, T* to, std::size_t to_stride, bool add,
                bool in_reverse = false) const {
    if (panels_ == nullptr) {
      for (std::size_t i = 0; i < rows; ++i) multiply_unpacked(from + i * from_stride, to + i * to_stride, add);
      return;
    }
    pool_.run(parts_, [&](std::size_t part) {
      const Range mine = share_of(round_up(weights_.columns, lanes<T>), parts_, part, width);
      const std::size_t depth = weights_.rows, whole = rows == 1 ? mine.size() / width * width : 0;
      for (std::size_t k = 0; k < whole; k += width) {
        const std::size_t j = mine.begin + (in_reverse ? whole - width - k : k);
        multiply_panel(from, depth, panels_ + j * depth, to + j, add);
      }
      const std::size_t rest = mine.begin + whole;
      Panels<T>::of_packed(panels_ + rest * depth, depth)
          .multiply({from, rows, depth, from_stride, 1}, {to + rest, rows, mine.end - rest, to_stride, 1}, add);
    });
  }

 private:
  using V = Batch<T>;

  static constexpr std::size_t width = tile_columns<T>;

  /// Several rows of the panel have sums of their own, since eight sums keep the multipliers busy.
  static void multiply_panel(const T* row, std::size_t depth, const T* panel, T* out, bool add) {
    constexpr std::size_t turns = 8 / tile_vectors;
    std::array<V, 8> sums;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i)
      sums[i] = add && i < tile_vectors ? V::load_unaligned(out + i * V::size) : V(T{0});
    std::size_t k = 0;
    for (; k + turns <= depth; k += turns) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i)
        sums[i] = xsimd::fma(V(row[k + i / tile_vectors]), V::load_unaligned(panel + k * width + i * V::size), sums[i]);
    }
    for (; k < depth; ++k) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < tile_vectors; ++i)
        sums[i] = xsimd::fma(V(row[k]), V::load_unaligned(panel + k * width + i * V::size), sums[i]);
    }
#pragma GCC unroll 8
    for (std::size_t i = tile_vectors; i < 8; ++i) sums[i % tile_vectors] += sums[i];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < tile_vectors; ++i) sums[i].store_unaligned(out + i * V::size);
  }

  void multiply_unpacked(const T* row, T* out, bool add) const {
    const auto left = Matrix<const T>::row_major(row, 1, weights_.rows);
    const std::size_t columns = weights_.columns;
    if (!add) std::fill_n(out, columns, T{0});
    std::size_t k = 0;
    for (; k + row_group <= weights_.rows; k += row_group)
      add_scaled_rows<row_group>(left.block(0, k, 1, row_group), weights_.block(k, 0, row_group, columns), out);
    for (; k < weights_.rows; ++k) add_scaled_rows<1>(left.block(0, k, 1, 1), weights_.block(k, 0, 1, columns), out);
  }

  Matrix<const T> weights_;
  const T* panels_;
  ThreadPool& pool_;
  std::size_t parts_;
};

}  // namespace weft::detail::inline WEFT_ISA
