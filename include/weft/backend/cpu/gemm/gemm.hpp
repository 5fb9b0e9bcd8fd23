#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "weft/backend/cpu/gemm/epilogue.hpp"
#include "weft/backend/cpu/gemm/gemm_packed.hpp"
#include "weft/backend/cpu/gemm/gemm_plan.hpp"
#include "weft/backend/cpu/gemm/gemm_streamed.hpp"
#include "weft/backend/cpu/gemm/gemm_thin.hpp"
#include "weft/backend/cpu/gemm/gemm_tile.hpp"
#include "weft/backend/cpu/thread_pool.hpp"

namespace weft::detail::inline WEFT_ISA {

/// C = A B for row-major C and either layout of A and B, planned once for its sizes.
template <class T> class Gemm {
 public:
  /// `is_b_fixed` says that B could be packed once for many products.
  Gemm(const GemmSizes& sizes, std::size_t threads, bool is_b_fixed = false) : plan_(sizes, threads, is_b_fixed) {}

  std::size_t scratch_bytes() const { return plan_.shared_bytes + plan_.parts * plan_.part_bytes; }
  double cycles() const { return plan_.cycles(); }

  /// Whether `run` takes what `pack` gives in place of B.
  bool takes_packed() const { return plan_.is_packed; }

  /// The elements that `pack` fills. Its layout depends only on the shape of B.
  std::size_t packed_size() const { return plan_.sizes.k * round_up(plan_.sizes.n, tile_width); }

  /// Lays out the blocks of B one after another, in the order in which one thread reads them.
  void pack(const T* b_data, T* packed) const {
    const In b = right_side(b_data);
    for (std::size_t j = 0; j < b.columns; j += plan_.width) {
      for (std::size_t k = 0; k < b.rows; k += plan_.depth)
        pack_panels(b.block(k, j, std::min(plan_.depth, b.rows - k), std::min(plan_.width, b.columns - j)),
                    packed + plan_.packed_at(k, j));
    }
  }

  void run(const T* a_data, const T* b_data, T* c_data, std::byte* scratch, ThreadPool& pool,
           const Epilogue<T>& epilogue = {}) const {
    const auto [m, n, k, transpose_a, transpose_b] = plan_.sizes;
    const auto c = Out::row_major(c_data, m, n);
    if (m == 0 || n == 0 || k == 0) {
      std::fill_n(c_data, m * n, T{0});
      return epilogue.apply(c);
    }
    const auto a = transpose_a ? In::row_major(a_data, k, m).transposed() : In::row_major(a_data, m, k);
    const In b = right_side(b_data);
    auto* shared = reinterpret_cast<T*>(scratch);
    switch (plan_.path) {
      case Path::tiles: return run_tiles(a, b, c, scratch, pool, epilogue);
      case Path::transposed_tiles:
        run_tiles(b.transposed(), a.transposed(), Out::row_major(shared, n, m), scratch, pool, {});
        copy_to_rows(In::row_major(shared, n, m).transposed(), c_data, n);
        break;
      case Path::row:
        n == 1 ? run_row(b.transposed(), a.transposed(), c_data, scratch, pool) : run_row(a, b, c_data, scratch, pool);
        break;
      case Path::outer: run_outer(a_data, b_data, c, shared, pool); break;
      case Path::dots:
        n <= m ? run_dots(a, b.transposed(), c, shared, pool)
               : run_dots(b.transposed(), a, c.transposed(), shared, pool);
        break;
    }
    epilogue.apply(c);
  }

 private:
  using In = Matrix<const T>;
  using Out = Matrix<T>;
  using Plan = GemmPlan<T>;
  using Path = typename Plan::Path;

  static constexpr std::size_t tile_width = tile_columns<T>, gathered_rows = Plan::gathered_rows;

  void run_row(const In& a, const In& b, T* c, std::byte* scratch, ThreadPool& pool) const {
    pool.run(plan_.parts, [&](std::size_t part) {
      const Range columns = share_of(b.columns, plan_.parts, part, tile_width);
      multiply_row(a, b.block(0, columns.begin, b.rows, columns.size()), c + columns.begin,
                   scratch + part * plan_.part_bytes);
    });
  }

  void run_outer(const T* column, const T* row, const Out& c, T* padded, ThreadPool& pool) const {
    if (c.columns % lanes<T> != 0) {
      Batch<T>(T{0}).store_unaligned(padded + c.columns / lanes<T> * lanes<T>);
      row = std::copy_n(row, c.columns, padded) - c.columns;
    }
    pool.run(plan_.parts, [&](std::size_t part) {
      const Range rows = share_of(c.rows, plan_.parts, part);
      multiply_outer(column + rows.begin, row, c.block(rows.begin, 0, rows.size(), c.columns));
    });
  }

  void run_dots(const In& tall, In thin, const Out& c, T* packed, ThreadPool& pool) const {
    if (!thin.has_contiguous_rows()) {
      copy_to_rows(thin, packed, thin.columns);
      thin = In::row_major(packed, thin.rows, thin.columns);
    }
    pool.run(plan_.parts, [&](std::size_t part) {
      const Range rows = share_of(c.rows, plan_.parts, part, tile_width);
      multiply_by_dots(tall.block(rows.begin, 0, rows.size(), tall.columns), thin,
                       c.block(rows.begin, 0, rows.size(), c.columns));
    });
  }

  In right_side(const T* b) const {
    const auto [m, n, k, transpose_a, transpose_b] = plan_.sizes;
    return transpose_b ? In::row_major(b, n, k).transposed() : In::row_major(b, k, n);
  }

  void run_tiles(const In& a, const In& b, const Out& c, std::byte* scratch, ThreadPool& pool,
                 const Epilogue<T>& epilogue) const {
    // A long sum is complete only when it has been finished.
    const bool is_long = plan_.part_bytes != plan_.packed_bytes;
    const Epilogue<T> not_yet;
    pool.run(plan_.parts, [&](std::size_t part) {
      const Range rows = plan_.split_columns ? Range{0, c.rows} : share_of(c.rows, plan_.parts, part, tile_rows);
      const Range columns =
          plan_.split_columns ? share_of(c.columns, plan_.parts, part, tile_width) : Range{0, c.columns};
      auto* packed = reinterpret_cast<T*>(scratch + plan_.shared_bytes + part * plan_.part_bytes);
      for (std::size_t j = columns.begin, width = 0; j < columns.end; j += width) {
        width = std::min(plan_.is_packed ? plan_.width - j % plan_.width : plan_.width, columns.end - j);
        const Out block = c.block(rows.begin, j, rows.size(), width);
        LongSum<T> sum(block, reinterpret_cast<std::byte*>(packed) + plan_.packed_bytes);
        for (std::size_t k = 0; k < a.columns; k += plan_.depth) {
          sum.before_block();
          const std::size_t depth = std::min(plan_.depth, a.columns - k);
          const In left = a.block(rows.begin, k, rows.size(), depth);
          const Epilogue<T>& finish = k + depth == a.columns && !is_long ? epilogue : not_yet;
          if (plan_.is_packed) {
            multiply_packed(left, b.data + plan_.packed_at(k, j), block, k > 0, finish);
          } else if (plan_.streams && plan_.sizes.transpose_b) {
            const T* const next = j + 2 * width <= b.columns ? b.at(0, j + width) + k * width : nullptr;
            Panels<T>::pack(b.block(k, j, depth, width), packed).prefetching(next).multiply(left, block, k > 0, finish);
          } else if (plan_.streams) {
            multiply_streamed(left, b.block(k, j, depth, width), block_after(b, k, j, columns), block, k > 0, packed);
            finish.apply(block);
          } else {
            multiply_block(left, b.block(k, j, depth, width), block, k > 0, packed, finish);
          }
        }
        sum.finish();
        if (is_long) epilogue.apply(block);
      }
    });
  }

  static void multiply_packed(const In& a, const T* panels, const Out& c, bool add, const Epilogue<T>& epilogue) {
    if (c.rows == 0) return;
    const std::size_t step = round_up(ceil_div(c.rows, ceil_div(c.rows, Plan::most_passing_rows)), tile_rows);
    for (std::size_t i = 0; i < c.rows; i += step) {
      const std::size_t rows = std::min(step, c.rows - i);
      Panels<T>::of_packed(panels, a.columns, i == 0)
          .multiply(a.block(i, 0, rows, a.columns), c.block(i, 0, rows, c.columns), add, epilogue);
    }
  }

  /// The block of B that a thread with these `columns` takes after the one in this row and column.
  In block_after(const In& b, std::size_t k, std::size_t j, Range columns) const {
    k = k + plan_.depth < b.rows ? k + plan_.depth : 0;
    if (k == 0) j += plan_.width;
    if (j >= columns.end) return b.block(0, 0, 0, 0);
    return b.block(k, j, std::min(plan_.depth, b.rows - k), std::min(plan_.width, columns.end - j));
  }

  void multiply_block(const In& a, const In& b, const Out& c, bool add, T* packed, const Epilogue<T>& epilogue) const {
    const std::size_t depth = b.rows;
    // Packing pays only for a B that is used often, is wider than a panel, and does not already sit in the first cache.
    const bool in_place = b.has_contiguous_rows() && (c.rows <= 2 * tile_rows || b.row_stride <= tile_width ||
                                                      depth * b.row_stride * sizeof(T) <= Plan::first_cache_bytes);
    const std::size_t unpacked = !in_place                   ? 0
                                 : c.columns % lanes<T> == 0 ? c.columns
                                                             : c.columns / tile_width * tile_width;
    if (unpacked < c.columns) pack_panels(b.block(0, unpacked, depth, c.columns - unpacked), packed);
    const bool pack_a = !a.has_contiguous_rows() && c.columns > 2 * tile_width &&
                        depth * a.column_stride * sizeof(T) > Plan::first_cache_bytes;

    for (std::size_t i = 0, rows = 0, finished = 0; i < c.rows; i += rows) {
      rows = next_tile_rows(c.rows - i);
      In left = a.block(i, 0, rows, depth);
      if (pack_a && rows == tile_rows && i % tile_rows == 0) {
        T* const gathered = packed + plan_.depth * plan_.width;
        if (i % gathered_rows == 0) gather_tiles(a.block(i, 0, std::min(gathered_rows, c.rows - i), depth), gathered);
        left = In::row_major(gathered + i % gathered_rows * depth, depth, tile_rows).transposed();
      }
      Strip<T> strip{{}, left.column_stride, nullptr, 0, depth};
#pragma GCC unroll 8
      for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = left.at(std::min(row, rows - 1), 0);
      for (std::size_t j = 0; j < c.columns; j += tile_width) {
        strip.b = j < unpacked ? b.at(0, j) : packed + (j - unpacked) * depth;
        strip.b_step = j < unpacked ? b.row_stride : tile_width;
        multiply_strips(&strip, 1, {c.at(i, j), c.row_stride, rows, std::min(tile_width, c.columns - j), add});
      }
      const std::size_t waiting = i + rows - finished;
      if (epilogue.is_empty() || (i + rows < c.rows && 2 * waiting * c.columns < Epilogue<T>::block_size)) continue;
      epilogue.apply(c.block(finished, 0, waiting, c.columns));
      finished += waiting;
    }
  }

  /// Brings the rows of each whole tile of a transposed A together, since far-apart columns would evict each other from
  /// the cache. Several tiles at once use all of each cache line.
  static void gather_tiles(const In& a, T* out) {
    const std::size_t depth = a.columns, rows = a.rows;
    for (std::size_t k = 0; k < depth; ++k) {
      const T* const column = a.at(0, k);
      for (std::size_t i = 0; i + tile_rows <= rows; i += tile_rows)
        std::memcpy(out + i * depth + k * tile_rows, column + i, tile_rows * sizeof(T));
    }
  }

  Plan plan_;
};

}  // namespace weft::detail::inline WEFT_ISA
