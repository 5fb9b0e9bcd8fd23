#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/backend/cpu/gemm/gemm_thin.hpp"
#include "weft/backend/cpu/thread_pool.hpp"

namespace weft::detail::inline WEFT_ISA {

struct GemmSizes {
  std::size_t m, n, k;
  bool transpose_a, transpose_b;
};

/// How a product of some sizes is computed: by which kernel, in which blocks, and on how many threads.
template <class T> struct GemmPlan {
  enum class Path : std::uint8_t { tiles, transposed_tiles, row, dots, outer };

  static constexpr std::size_t tile_width = tile_columns<T>;
  // A tile's rows of A stay in the first cache, and the packed panels of B in the second.
  static constexpr std::size_t most_depth = 1280 / sizeof(T);
  static constexpr std::size_t panel_bytes = 280 * std::size_t{1024};
  static constexpr std::size_t gathered_rows = 8 * tile_rows;
  // With a B that is packed once it is the other way round: rows of A pass one panel, and stay in the second cache.
  static constexpr std::size_t most_passing_rows = 24 * tile_rows;
  // A B that is streamed goes in blocks of which two fit the second cache, with rows long enough to come at full speed.
  static constexpr std::size_t streamed_depth = 96, streamed_width = 1024 / sizeof(T), few_rows = 8 * tile_rows;
  // CPUs with 32 vector registers also have the larger first caches.
  static constexpr std::size_t first_cache_bytes = vector_registers * 1024;
  static constexpr std::size_t megabyte = std::size_t{1} << 20U;
  // Larger weights are streamed past a few rows as they lie, since a packed copy is not worth its memory.
  static constexpr std::size_t large_weights_bytes = 4 * megabyte;

  GemmPlan(const GemmSizes& given, std::size_t threads, bool is_b_fixed)
      : sizes(given),
        path(choose_path()),
        is_packed(is_b_fixed && gains_by_packing()),
        streams(!is_packed && suits_streaming()) {
    const bool swapped = path == Path::transposed_tiles, streams_rows = streams && !sizes.transpose_b;
    const std::size_t m = swapped ? sizes.n : sizes.m;
    const std::size_t n = swapped ? sizes.m : sizes.n;
    const std::size_t k = std::max<std::size_t>(sizes.k, 1);
    // Equal blocks, so that the last is not a sliver.
    depth = ceil_div(k, ceil_div(k, streams_rows ? streamed_depth : most_depth));
    const std::size_t widest = streams_rows ? streamed_width : streams ? tile_width : panel_bytes / sizeof(T) / depth;
    width = std::min(round_up(n, tile_width), std::max<std::size_t>(widest / tile_width, 1) * tile_width);
    parts = parts_for(cycles(), threads);
    split_columns = n >= 2 * parts * tile_width ? 4 * n >= m : m < parts * tile_rows;
    if (path == Path::dots) {
      shared_bytes = round_up(std::min(sizes.m, sizes.n) * sizes.k * sizeof(T), alignment);
    } else if (path == Path::outer) {
      shared_bytes = round_up(n * sizeof(T), alignment);
    } else if (path == Path::row) {
      part_bytes = LongSum<T>::bytes_for(m * n, sizes.k / row_group);
    } else {
      shared_bytes = swapped ? round_up(m * n * sizeof(T), alignment) : 0;
      packed_bytes = round_up(depth * (width + gathered_rows) * sizeof(T), alignment);
      part_bytes = packed_bytes + LongSum<T>::bytes_for(m * width, ceil_div(sizes.k, depth));
    }
  }

  /// Roughly what the product costs; a thin one is bound by reading its operands.
  double cycles() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes;
    return static_cast<double>(k) * (static_cast<double>(m * n) / 2 + 2 * static_cast<double>(m + n)) / lanes<T>;
  }

  /// Where the panel of a packed B starts whose corner is in this row and column.
  std::size_t packed_at(std::size_t k, std::size_t j) const {
    const std::size_t first = j / width * width, columns = std::min(width, round_up(sizes.n - first, tile_width));
    return first * sizes.k + k * columns + (j - first) * std::min(depth, sizes.k - k);
  }

  GemmSizes sizes;
  Path path;
  bool is_packed, streams, split_columns;
  std::size_t depth, width, parts;
  std::size_t shared_bytes = 0, packed_bytes = 0, part_bytes = 0;

 private:
  Path choose_path() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes;
    if (k == 1) return Path::outer;
    const bool long_side_runs_along_k = n <= m ? !transpose_a || m == 1 : transpose_b;
    if (long_side_runs_along_k && 2 * std::min(m, n) <= lanes<T> && k >= lanes<T>) return Path::dots;
    if (n == 1 ? transpose_a : m == 1 && !transpose_b && n >= 4 * lanes<T>) return Path::row;
    // Vectors run along a row of the result; if that wastes lanes, its transpose may not.
    const bool fuller_transposed = 5 * round_up(m, lanes<T>) * round_up(n, 2) < 4 * round_up(n, lanes<T>) * m;
    return transpose_a && fuller_transposed && k >= 4 * lanes<T> ? Path::transposed_tiles : Path::tiles;
  }

  /// Thin products read B once and in order, so they take it as it is. A copy is not worth its memory for a B as large
  /// as a language model's vocabulary, nor for one of its layers if that can be streamed, as for a short prompt.
  bool gains_by_packing() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes;
    const bool is_one_panel = !transpose_b && n % lanes<T> == 0 && n <= tile_width;
    return path == Path::tiles && !transpose_a && !is_one_panel && n * k != 0 && m != 0 &&
           n * k * sizeof(T) <= (suits_streaming() && m <= few_rows ? large_weights_bytes : 64 * megabyte);
  }

  /// Whether a few rows meet a B that would keep them waiting for memory, so that each block should be prefetched while
  /// the one before it is multiplied. Long rows come fast enough from the last cache without that.
  bool suits_streaming() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes;
    return path == Path::tiles && !transpose_a && m <= (transpose_b ? most_passing_rows : few_rows) &&
           n >= 4 * tile_width && n * k * sizeof(T) > (transpose_b ? megabyte : large_weights_bytes);
  }
};

}  // namespace weft::detail::inline WEFT_ISA
