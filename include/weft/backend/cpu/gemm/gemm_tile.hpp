#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/whole_vectors.hpp"
#include "weft/core/bytes.hpp"

// The micro-kernel of all products: a block of the result that stays in registers.
namespace weft::detail::inline WEFT_ISA {

// The sums, one row of B and one element of A fill the register file.
inline constexpr std::size_t tile_rows = 6;
inline constexpr std::size_t tile_vectors = vector_registers / 8;
template <class T> inline constexpr std::size_t tile_columns = tile_vectors * lanes<T>;

/// A stretch of the inner axis. Each row of A has an address of its own, so A needs no packing and can be pixels of
/// an image. A row of B is as many whole vectors as the tile is wide.
template <class T> struct Strip {
  std::array<const T*, tile_rows> a;
  std::size_t a_step;
  const T* b;
  std::size_t b_step;
  std::size_t depth;
};

/// Where a tile goes: `rows` by `columns` elements of C, which it replaces or adds to.
template <class T> struct TileTarget {
  T* c;
  std::size_t row_stride, rows, columns;
  bool add;
};

template <class T>
WEFT_NEVER_INLINE void store_partial_tile(const T* tile, std::size_t width, const TileTarget<T>& to) {
  for (std::size_t row = 0; row < to.rows; ++row) {
    T* out = to.c + row * to.row_stride;
    const T* sums = tile + row * width;
    const auto store = [=, add = to.add](auto some) {
      add ? some.add(out, some.load(sums)) : some.store(out, some.load(sums));
    };
    if constexpr (std::is_floating_point_v<T>) {
      for_whole_vectors<T>(to.columns, store);
    } else {
      for_channels<T>(to.columns, store);
    }
  }
}

template <bool Add, std::size_t Vectors, class T, std::size_t Count>
WEFT_ALWAYS_INLINE inline void store_tile(const std::array<Batch<T>, Count>& sums, T* out, std::size_t stride) {
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Count; ++i) {
    if (i > 0 && i % Vectors == 0) out += stride;
    T* const at = out + i % Vectors * lanes<T>;
    (Add ? sums[i] + Batch<T>::load_unaligned(at) : sums[i]).store_unaligned(at);
  }
}

struct NoPrefetch {
  void advance() {}
};

/// Adds the products of a strip to a tile. All `Rows` addresses must be readable.
template <std::size_t Rows, std::size_t Vectors, class T, class Prefetch>
WEFT_ALWAYS_INLINE inline void add_strip(std::array<Batch<T>, Rows * Vectors>& sums, const Strip<T>& strip,
                                         Prefetch& ahead) {
  using V = Batch<T>;
  const T* b = strip.b;
  const std::size_t a_step = strip.a_step;
  const std::size_t b_step = strip.b_step;
  const std::size_t a_end = strip.depth * a_step;
  for (std::size_t at = 0; at != a_end; at += a_step, b += b_step) {
    ahead.advance();
    std::array<V, Vectors> right;
#pragma GCC unroll 4
    for (std::size_t v = 0; v < Vectors; ++v) right[v] = in_register(V::load_unaligned(b + v * V::size));
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Rows; ++row) {
      const V left(strip.a[row][at]);
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Vectors; ++v)
        sums[row * Vectors + v] = xsimd::fma(left, right[v], sums[row * Vectors + v]);
    }
  }
}

/// Sums the products of some strips.
template <class T, std::size_t Rows, std::size_t Vectors, class Prefetch = NoPrefetch>
void multiply_tile(const Strip<T>* strips, std::size_t count, const TileTarget<T>& to, Prefetch ahead) {
  using V = Batch<T>;
  std::array<V, Rows * Vectors> sums;
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i] = V(T{0});
  for (const Strip<T>* strip = strips; strip != strips + count; ++strip) add_strip<Rows, Vectors>(sums, *strip, ahead);

  if (to.rows == Rows && to.columns == Vectors * V::size) {
    return to.add ? store_tile<true, Vectors>(sums, to.c, to.row_stride)
                  : store_tile<false, Vectors>(sums, to.c, to.row_stride);
  }
  std::array<T, Rows * Vectors * V::size> partial;
  store_tile<false, Vectors>(sums, partial.data(), Vectors * V::size);
  store_partial_tile(partial.data(), Vectors * V::size, to);
}

/// Multiplies with the smallest tile that covers the target.
template <class T> void multiply_strips(const Strip<T>* strips, std::size_t count, const TileTarget<T>& to) {
  static constexpr auto tiles = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{&multiply_tile<T, I / tile_vectors * 2 + 2, I % tile_vectors + 1>...};
  }(std::make_index_sequence<tile_rows / 2 * tile_vectors>{});
  tiles[(to.rows - 1) / 2 * tile_vectors + (to.columns - 1) / lanes<T>](strips, count, to, {});
}

/// Prefetches the next panel of packed weights while tiles are multiplied by the present one. A model's weights do not
/// fit the caches, so the first tile of each panel would otherwise wait for memory. Asking for many lines at once would
/// stall, so each step of a tile's loop asks for one.
template <class T> class PanelPrefetch {
 public:
  /// Prefetches nothing.
  PanelPrefetch() = default;
  /// The `next` panel may lie beyond the weights' end. So many `rows` of A pass the present one.
  PanelPrefetch(const T* next, std::size_t rows)
      : address_(reinterpret_cast<std::uintptr_t>(next)),
        // With few tiles it asks for every second line, and the CPU fetches their neighbours.
        step_(std::min(2 * alignment, ceil_div(tile_columns<T> * sizeof(T), ceil_div(rows, tile_rows)))) {}

  /// Only the widest tiles have a loop that prefetches.
  bool serves(std::size_t columns) const { return step_ != 0 && columns + lanes<T> > tile_columns<T>; }

  /// Unless it is inlined, g++ drops the call as having no effect.
  WEFT_ALWAYS_INLINE void advance() {
    prefetch<2>(reinterpret_cast<const void*>(address_));  // NOLINT(performance-no-int-to-ptr)
    address_ += step_;
  }

  /// Catches up with a copy that has advanced so many times.
  void skip(std::size_t steps) { address_ += step_ * steps; }

  void multiply(const Strip<T>* strips, std::size_t count, const TileTarget<T>& to) {
    if (!serves(to.columns) || to.rows <= 2) return multiply_strips(strips, count, to);
    to.rows > 4 ? multiply_tile<T, tile_rows, tile_vectors>(strips, count, to, *this)
                : multiply_tile<T, 4, tile_vectors>(strips, count, to, *this);
    for (std::size_t k = 0; k < count; ++k) skip(strips[k].depth);
  }

 private:
  std::uintptr_t address_ = 0;
  std::size_t step_ = 0;
};

/// The height of the next tile. Two tiles of 4 beat 6 and 2, whose few sums would wait for each other.
constexpr std::size_t next_tile_rows(std::size_t left) {
  return left > tile_rows && left <= tile_rows + 2 ? tile_rows - 2 : std::min(left, tile_rows);
}

/// The rows that come before the first lower tile.
constexpr std::size_t rows_in_whole_tiles(std::size_t rows) {
  const std::size_t rest = rows % tile_rows;
  return rows - rest - (rows > tile_rows && (rest == 1 || rest == 2) ? tile_rows : 0);
}

}  // namespace weft::detail::inline WEFT_ISA
