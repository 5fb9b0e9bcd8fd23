#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/backend/cpu/gemm/epilogue.hpp"
#include "weft/backend/cpu/gemm/gemm_packed.hpp"
#include "weft/backend/cpu/gemm/gemm_thin.hpp"
#include "weft/backend/cpu/gemm/gemm_tile.hpp"
#include "weft/backend/cpu/thread_pool.hpp"

namespace weft::detail::inline WEFT_ISA {

/// C = A B for row-major C and either layout of A and B, planned once for its sizes.
template <class T> class Gemm {
 public:
  struct Sizes {
    std::size_t m, n, k;
    bool transpose_a, transpose_b;
  };

  /// `is_b_fixed` says that B could be packed once for many products.
  Gemm(const Sizes& sizes, std::size_t threads, bool is_b_fixed = false)
      : sizes_(sizes),
        path_(choose_path()),
        is_packed_(is_b_fixed && gains_by_packing()),
        streams_(!is_packed_ && suits_streaming()) {
    if (streams_ && sizes.transpose_b) path_ = Path::transposed_tiles;
    const bool swapped = path_ == Path::transposed_tiles;
    const std::size_t m = swapped ? sizes.n : sizes.m;
    const std::size_t n = swapped ? sizes.m : sizes.n;
    // Equal blocks, so that the last is not a sliver.
    const std::size_t deepest = !streams_ ? most_depth : swapped ? 3 * most_depth : streamed_depth;
    depth_ = ceil_div(std::max<std::size_t>(sizes.k, 1), ceil_div(std::max<std::size_t>(sizes.k, 1), deepest));
    const std::size_t widest = streams_ && !swapped ? streamed_width : panel_bytes / sizeof(T) / depth_;
    width_ = std::min(round_up(n, tile_width), std::max<std::size_t>(widest / tile_width, 1) * tile_width);
    parts_ = parts_for(cycles(), threads);
    split_columns_ = n >= 2 * parts_ * tile_width ? 4 * n >= m : m < parts_ * tile_rows;
    if (path_ == Path::dots) {
      shared_bytes_ = round_up(std::min(sizes.m, sizes.n) * sizes.k * sizeof(T), alignment);
    } else if (path_ == Path::outer) {
      shared_bytes_ = round_up(n * sizeof(T), alignment);
    } else if (path_ == Path::row) {
      part_bytes_ = LongSum<T>::bytes_for(m * n, sizes.k / row_group);
    } else {
      shared_bytes_ = swapped ? round_up(m * n * sizeof(T), alignment) : 0;
      packed_bytes_ = round_up(depth_ * (width_ + gathered_rows) * sizeof(T), alignment);
      part_bytes_ = packed_bytes_ + LongSum<T>::bytes_for(m * width_, ceil_div(sizes.k, depth_));
    }
  }

  std::size_t scratch_bytes() const { return shared_bytes_ + parts_ * part_bytes_; }

  /// Roughly what the product costs; a thin one is bound by reading its operands.
  double cycles() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    return static_cast<double>(k) * (static_cast<double>(m * n) / 2 + 2 * static_cast<double>(m + n)) / lanes<T>;
  }

  /// Whether `run` takes what `pack` gives in place of B.
  bool takes_packed() const { return is_packed_; }

  /// The elements that `pack` fills. Its layout depends only on the shape of B.
  std::size_t packed_size() const { return sizes_.k * round_up(sizes_.n, tile_width); }

  /// Lays out the blocks of B one after another, in the order in which one thread reads them.
  void pack(const T* b_data, T* packed) const {
    const In b = right_side(b_data);
    for (std::size_t j = 0; j < b.columns; j += width_) {
      for (std::size_t k = 0; k < b.rows; k += depth_)
        pack_panels(b.block(k, j, std::min(depth_, b.rows - k), std::min(width_, b.columns - j)),
                    packed + packed_at(k, j));
    }
  }

  void run(const T* a_data, const T* b_data, T* c_data, std::byte* scratch, ThreadPool& pool,
           const Epilogue<T>& epilogue = {}) const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    const auto c = Out::row_major(c_data, m, n);
    if (m == 0 || n == 0 || k == 0) {
      std::fill_n(c_data, m * n, T{0});
      return epilogue.apply(c);
    }
    const auto a = transpose_a ? In::row_major(a_data, k, m).transposed() : In::row_major(a_data, m, k);
    const In b = right_side(b_data);
    auto* shared = reinterpret_cast<T*>(scratch);
    switch (path_) {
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
  enum class Path : std::uint8_t { tiles, transposed_tiles, row, dots, outer };

  static constexpr std::size_t tile_width = tile_columns<T>;
  // A tile's rows of A stay in the first cache, and the packed panels of B in the second.
  static constexpr std::size_t most_depth = 1280 / sizeof(T);
  static constexpr std::size_t panel_bytes = 280 * std::size_t{1024};
  static constexpr std::size_t gathered_rows = 8 * tile_rows;
  // With a packed B it is the other way round: rows of A pass one panel, and so many stay in the second cache.
  static constexpr std::size_t most_passing_rows = 24 * tile_rows;
  static constexpr std::size_t streamed_depth = 32, streamed_width = 8192;
  static constexpr std::size_t second_cache_bytes = std::size_t{1} << 20U, most_packed_bytes = std::size_t{64} << 20U;
  // CPUs with 32 vector registers also have the larger first caches.
  static constexpr std::size_t first_cache_bytes = vector_registers * 1024;

  /// Thin products read B once and in order, so they take it as it is. A copy of a B as large as a language model's
  /// vocabulary is not worth its memory.
  bool gains_by_packing() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    const bool is_one_panel = !transpose_b && n % lanes<T> == 0 && n <= tile_width;
    return path_ == Path::tiles && !transpose_a && !is_one_panel && n * k != 0 && m != 0 &&
           n * k * sizeof(T) <= most_packed_bytes;
  }

  /// Whether a few rows meet a B that exceeds the second cache. That is bound by memory, so B is read in place and in
  /// the order of its memory: a few of its rows at a time, or if it is transposed, as the left side of the product.
  bool suits_streaming() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    return path_ == Path::tiles && !transpose_a && m <= 32 && n >= 4 * tile_width &&
           n * k * sizeof(T) > second_cache_bytes;
  }

  Path choose_path() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    if (k == 1) return Path::outer;
    const bool long_side_runs_along_k = n <= m ? !transpose_a || m == 1 : transpose_b;
    if (long_side_runs_along_k && 2 * std::min(m, n) <= lanes<T> && k >= lanes<T>) return Path::dots;
    if (n == 1 ? transpose_a : m == 1 && !transpose_b && n >= 4 * lanes<T>) return Path::row;
    // Vectors run along a row of the result; if that wastes lanes, its transpose may not.
    const bool fuller_transposed = 5 * round_up(m, lanes<T>) * round_up(n, 2) < 4 * round_up(n, lanes<T>) * m;
    return transpose_a && fuller_transposed && k >= 4 * lanes<T> ? Path::transposed_tiles : Path::tiles;
  }

  void run_row(const In& a, const In& b, T* c, std::byte* scratch, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range columns = share_of(b.columns, parts_, part, tile_width);
      multiply_row(a, b.block(0, columns.begin, b.rows, columns.size()), c + columns.begin,
                   scratch + part * part_bytes_);
    });
  }

  void run_outer(const T* column, const T* row, const Out& c, T* padded, ThreadPool& pool) const {
    if (c.columns % lanes<T> != 0) {
      Batch<T>(T{0}).store_unaligned(padded + c.columns / lanes<T> * lanes<T>);
      row = std::copy_n(row, c.columns, padded) - c.columns;
    }
    pool.run(parts_, [&](std::size_t part) {
      const Range rows = share_of(c.rows, parts_, part);
      multiply_outer(column + rows.begin, row, c.block(rows.begin, 0, rows.size(), c.columns));
    });
  }

  void run_dots(const In& tall, In thin, const Out& c, T* packed, ThreadPool& pool) const {
    if (!thin.has_contiguous_rows()) {
      copy_to_rows(thin, packed, thin.columns);
      thin = In::row_major(packed, thin.rows, thin.columns);
    }
    pool.run(parts_, [&](std::size_t part) {
      const Range rows = share_of(c.rows, parts_, part, tile_width);
      multiply_by_dots(tall.block(rows.begin, 0, rows.size(), tall.columns), thin,
                       c.block(rows.begin, 0, rows.size(), c.columns));
    });
  }

  In right_side(const T* b) const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    return transpose_b ? In::row_major(b, n, k).transposed() : In::row_major(b, k, n);
  }

  /// Where the panel of a packed B starts whose corner is in this row and column.
  std::size_t packed_at(std::size_t k, std::size_t j) const {
    const std::size_t first = j / width_ * width_, width = std::min(width_, round_up(sizes_.n - first, tile_width));
    return first * sizes_.k + k * width + (j - first) * std::min(depth_, sizes_.k - k);
  }

  void run_tiles(const In& a, const In& b, const Out& c, std::byte* scratch, ThreadPool& pool,
                 const Epilogue<T>& epilogue) const {
    // A long sum is complete only when it has been finished.
    const bool is_long = part_bytes_ != packed_bytes_;
    pool.run(parts_, [&](std::size_t part) {
      const Range rows = split_columns_ ? Range{0, c.rows} : share_of(c.rows, parts_, part, tile_rows);
      const Range columns = split_columns_ ? share_of(c.columns, parts_, part, tile_width) : Range{0, c.columns};
      auto* packed = reinterpret_cast<T*>(scratch + shared_bytes_ + part * part_bytes_);
      for (std::size_t j = columns.begin, width = 0; j < columns.end; j += width) {
        width = std::min(is_packed_ ? width_ - j % width_ : width_, columns.end - j);
        const Out block = c.block(rows.begin, j, rows.size(), width);
        LongSum<T> sum(block, reinterpret_cast<std::byte*>(packed) + packed_bytes_);
        for (std::size_t k = 0; k < a.columns; k += depth_) {
          sum.before_block();
          const std::size_t depth = std::min(depth_, a.columns - k);
          const In left = a.block(rows.begin, k, rows.size(), depth);
          const Epilogue<T>* const finish = k + depth == a.columns && !is_long ? &epilogue : nullptr;
          is_packed_ ? multiply_packed(left, b.data + packed_at(k, j), block, k > 0, finish)
                     : multiply_block(left, b.block(k, j, depth, width), block, k > 0, packed, finish);
        }
        sum.finish();
        if (is_long) epilogue.apply(block);
      }
    });
  }

  static void multiply_packed(const In& a, const T* panels, const Out& c, bool add, const Epilogue<T>* epilogue) {
    if (c.rows == 0) return;
    const std::size_t step = round_up(ceil_div(c.rows, ceil_div(c.rows, most_passing_rows)), tile_rows);
    for (std::size_t i = 0; i < c.rows; i += step) {
      const std::size_t rows = std::min(step, c.rows - i);
      const Out block = c.block(i, 0, rows, c.columns);
      Panels<T>::of_packed(panels, a.columns).multiply(a.block(i, 0, rows, a.columns), block, add, i == 0);
      if (epilogue != nullptr) epilogue->apply(block);
    }
  }

  void multiply_block(const In& a, const In& b, const Out& c, bool add, T* packed, const Epilogue<T>* epilogue) const {
    const std::size_t depth = b.rows;
    // Packing pays only for a B that is used often, is wider than a panel, and does not already sit in the first cache.
    const bool in_place = b.has_contiguous_rows() &&
                          (c.rows <= 2 * tile_rows || (streams_ && !sizes_.transpose_b) || b.row_stride <= tile_width ||
                           depth * b.row_stride * sizeof(T) <= first_cache_bytes);
    const std::size_t unpacked = !in_place                   ? 0
                                 : c.columns % lanes<T> == 0 ? c.columns
                                                             : c.columns / tile_width * tile_width;
    if (unpacked < c.columns) pack_panels(b.block(0, unpacked, depth, c.columns - unpacked), packed);
    const bool pack_a = !a.has_contiguous_rows() && c.columns > 2 * tile_width &&
                        depth * a.column_stride * sizeof(T) > first_cache_bytes;

    auto prefetch = streams_ && !sizes_.transpose_b && b.columns == b.row_stride
                        ? PanelPrefetch<T>(b.at(depth, 0), c.rows)
                        : PanelPrefetch<T>();
    for (std::size_t i = 0, rows = 0, finished = 0; i < c.rows; i += rows) {
      rows = next_tile_rows(c.rows - i);
      In left = a.block(i, 0, rows, depth);
      if (pack_a && rows == tile_rows && i % tile_rows == 0) {
        T* const gathered = packed + depth_ * width_;
        if (i % gathered_rows == 0) gather_tiles(a.block(i, 0, std::min(gathered_rows, c.rows - i), depth), gathered);
        left = In::row_major(gathered + i % gathered_rows * depth, depth, tile_rows).transposed();
      }
      Strip<T> strip{{}, left.column_stride, nullptr, 0, depth};
#pragma GCC unroll 8
      for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = left.at(std::min(row, rows - 1), 0);
      for (std::size_t j = 0; j < c.columns; j += tile_width) {
        strip.b = j < unpacked ? b.at(0, j) : packed + (j - unpacked) * depth;
        strip.b_step = j < unpacked ? b.row_stride : tile_width;
        prefetch.multiply(&strip, 1, {c.at(i, j), c.row_stride, rows, std::min(tile_width, c.columns - j), add});
      }
      const std::size_t waiting = i + rows - finished;
      if (epilogue == nullptr || (i + rows < c.rows && 2 * waiting * c.columns < Epilogue<T>::block_size)) continue;
      epilogue->apply(c.block(finished, 0, waiting, c.columns));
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

  Sizes sizes_;
  Path path_;
  bool is_packed_, streams_;
  std::size_t depth_, width_, parts_;
  std::size_t shared_bytes_ = 0, packed_bytes_ = 0, part_bytes_ = 0;
  bool split_columns_;
};

}  // namespace weft::detail::inline WEFT_ISA
