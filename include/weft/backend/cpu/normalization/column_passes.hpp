#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/scratch.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Passes over a matrix whose columns have statistics of their own, in the order of its memory.
template <class T> class ColumnPasses {
 public:
  using V = Batch<T>;

  /// Sums stay in `T` for so many rows.
  static constexpr std::size_t block_rows = 256;

  ColumnPasses(std::size_t its_rows, std::size_t its_columns, std::size_t threads)
      : rows(its_rows),
        columns(its_columns),
        padded(round_up(columns, lanes<T>)),
        parts(parts_for(static_cast<double>(rows * padded) * 6 / lanes<T>, threads)) {}

  /// Calls `visit(block)` on one thread's rows.
  template <class Visit> void for_each_block(std::size_t part, const Visit& visit) const {
    const Range mine = share_of(rows, parts, part);
    for (std::size_t first = mine.begin; first < mine.end; first += block_rows)
      visit(Range{first, std::min(first + block_rows, mine.end)});
  }

  /// Writes two sums for each column to `sums`, `padded` apart. `terms(channels)` gives the function from the offset of
  /// a row to its two terms.
  template <class Terms> void sum(Range block, T* sums, const Terms& terms) const {
    const std::size_t stride = columns, second = padded;
    std::fill_n(sums, 2 * second, T{0});
    for (std::size_t top = block.begin; top < block.end; top += band_rows) {
      for_whole_vectors<T>(stride, [=, end = std::min(top + band_rows, block.end) * stride](auto some) {
        const auto terms_at = terms(some);
        V one(T{0}), other(T{0});
#pragma GCC unroll 4
        for (std::size_t at = top * stride; at < end; at += stride) {
          const std::array<V, 2> both = terms_at(at);
          one += both[0];
          other += both[1];
        }
        const Channels<V> whole{some.first};
        whole.add(sums, one);
        whole.add(sums + second, other);
      });
    }
  }

  /// Writes each element of `out`. `values(channels)` gives the function from the offset of a row to its values. It
  /// goes backwards, since the rows that were summed last are still in the cache.
  template <class Values> void map(T* out, ThreadPool& pool, const Values& values) const {
    pool.run(parts, [&](std::size_t part) {
      const Range mine = share_of(rows, parts, part);
      const std::size_t stride = columns, length = round_up(ceil_div(stretch_bytes / sizeof(T), padded), band_rows);
      for (std::size_t k = ceil_div(mine.size(), length); k-- > 0;) {
        const std::size_t first = mine.begin + k * length, last = std::min(first + length, mine.end);
        for (std::size_t top = first; top < last; top += band_rows) {
          for_whole_vectors<T>(stride, [=, end = std::min(top + band_rows, last) * stride](auto some) {
            const auto values_at = values(some);
#pragma GCC unroll 4
            for (std::size_t at = top * stride; at < end; at += stride) some.store(out + at, values_at(at));
          });
        }
      }
    });
  }

  std::size_t rows, columns, padded, parts;

 private:
  /// A vector of columns keeps its operands in registers for so many rows. More would be more streams than the
  /// processor prefetches.
  static constexpr std::size_t band_rows = 4;
  /// Within so much, a backward pass still reads forwards.
  static constexpr std::size_t stretch_bytes = 64 * std::size_t{1024};
};

}  // namespace weft::detail::inline WEFT_ISA
