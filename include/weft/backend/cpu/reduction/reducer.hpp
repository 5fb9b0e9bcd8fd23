#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/formula/functions.hpp"
#include "weft/formula/fused_loop.hpp"

namespace weft::detail {

/// How the driver folds blocks of a full tensor into the totals of a smaller one.
struct Reducer {
  std::size_t total_size;
  void (*start)(void* totals, std::size_t count);
  void (*fold)(const void* block, const Broadcast& layout, std::size_t begin, std::size_t count, void* totals);
  /// Folds the totals of another thread into `totals`.
  void (*merge)(const void* others, std::size_t count, void* totals);
  /// Writes the results; each total has seen `terms` elements.
  void (*finish)(const void* totals, std::size_t count, std::size_t terms, void* out);
};

inline namespace WEFT_ISA {

/// A vector of `Lane`s from elements that may be narrower. xsimd converts floats one by one.
template <class Lane, class T> WEFT_ALWAYS_INLINE inline Batch<Lane> load_as(const T* elements) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<Lane, double> && std::is_same_v<T, float>)
    return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(elements));
#elif defined(__AVX__)
  if constexpr (std::is_same_v<Lane, double> && std::is_same_v<T, float>)
    return _mm256_cvtps_pd(_mm_loadu_ps(elements));
#endif
  return Batch<Lane>::load_unaligned(elements);
}

/// Folds `length` contiguous elements with the element-wise `Op`, in lanes of type `Lane`.
template <class Op, class Lane, class T> Lane fold_row(const T* row, std::size_t length, Lane identity) {
  constexpr std::size_t width = lanes<Lane>;
  Lane total = identity;
  std::size_t i = 0;
  if (length >= 4 * width) {
    std::array<Batch<Lane>, 4> partial{identity, identity, identity, identity};
    for (; i + 4 * width <= length; i += 4 * width) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k) {
        partial[k] = Op::value(partial[k], load_as<Lane>(row + i + k * width));
      }
    }
    std::array<Lane, width> last;
    Op::value(Op::value(partial[0], partial[1]), Op::value(partial[2], partial[3])).store_unaligned(last.data());
    for (const Lane value : last) total = Op::value(total, value);
  }
  for (; i < length; ++i) total = Op::value(total, static_cast<Lane>(row[i]));
  return total;
}

/// The reduction of elements of type `Element` by `Op`, which is Add, Mul, Maximum or Minimum.
template <class Op, class Element, bool Mean = false> struct Reduction {
  using T = LaneFor<Element>;
  static constexpr bool sums = std::is_same_v<Op, Add>;
  static constexpr bool selects = !sums && !std::is_same_v<Op, Mul>;

  // A float sum is short within a block and in double across blocks, so that long sums keep their digits.
  // Integers wrap, which only unsigned ones may.
  using Total = std::conditional_t<selects, T, std::conditional_t<Floating<T>, double, std::uint64_t>>;
  // A mean is in double throughout, so that it cannot overflow, and is exact for equal terms.
  using RowTotal = std::conditional_t<Floating<T> && sums && !Mean, T, Total>;

  static constexpr Total identity = [] {
    using Limits = std::numeric_limits<Total>;
    if (!selects) return static_cast<Total>(sums ? 0 : 1);
    if (std::is_same_v<Op, Minimum>) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    return Limits::has_infinity ? static_cast<Total>(-Limits::infinity()) : Limits::min();
  }();

  /// Folds `rows` rows, which follow each other in memory, into one total for each column.
  template <class Lane, class From>
  static void fold_columns(const From* first, std::size_t length, std::size_t rows, Total* totals) {
    constexpr std::size_t width = lanes<Lane>;
    std::size_t i = 0;
    for (; i + width <= length; i += width) {
      auto partial = load_as<Lane>(first + i);
      for (std::size_t row = 1; row < rows; ++row) {
        partial = Op::value(partial, load_as<Lane>(first + row * length + i));
      }
      std::array<Lane, width> columns;
      partial.store_unaligned(columns.data());
      for (std::size_t k = 0; k < width; ++k) totals[i + k] = Op::value(totals[i + k], static_cast<Total>(columns[k]));
    }
    for (; i < length; ++i) {
      Total total = totals[i];
      for (std::size_t row = 0; row < rows; ++row)
        total = Op::value(total, static_cast<Total>(first[row * length + i]));
      totals[i] = total;
    }
  }

  static void start(void* totals, std::size_t count) { std::fill_n(static_cast<Total*>(totals), count, identity); }

  static void fold(const void* block, const Broadcast& layout, std::size_t begin, std::size_t count, void* totals) {
    const T* rest = static_cast<const T*>(block);
    if (const std::size_t length = layout.row_length(); length != 0 && length <= count && begin % length == 0) {
      fold_columns<RowTotal>(rest, length, count / length, static_cast<Total*>(totals));
      rest += count - count % length;
      count %= length;
    }
    layout.for_each_run(begin, count, [&](std::size_t position, std::size_t offset, std::size_t length) {
      const T* row = rest + position;
      Total* total = static_cast<Total*>(totals) + offset;
      if (!layout.runs_repeat()) return fold_columns<RowTotal>(row, length, 1, total);
      *total = Op::value(*total, static_cast<Total>(fold_row<Op>(row, length, static_cast<RowTotal>(identity))));
    });
  }

  static void merge(const void* others, std::size_t count, void* totals) {
    fold_columns<Total>(static_cast<const Total*>(others), count, 1, static_cast<Total*>(totals));
  }

  static Element result(Total total, std::size_t terms) {
    if constexpr (!Mean) {
      return static_cast<Element>(total);
    } else if constexpr (Floating<T>) {
      return static_cast<Element>(total / static_cast<double>(terms));
    } else {
      return static_cast<Element>(terms == 0 ? 0 : static_cast<std::int64_t>(total) / static_cast<std::int64_t>(terms));
    }
  }

  static void finish(const void* totals, std::size_t count, std::size_t terms, void* out) {
    for (std::size_t i = 0; i < count; ++i) {
      static_cast<Element*>(out)[i] = result(static_cast<const Total*>(totals)[i], terms);
    }
  }
};

template <class Op, class T, bool Mean = false>
inline constexpr Reducer reducer{sizeof(typename Reduction<Op, T>::Total), &Reduction<Op, T>::start,
                                 &Reduction<Op, T, Mean>::fold, &Reduction<Op, T>::merge,
                                 &Reduction<Op, T, Mean>::finish};

}  // namespace WEFT_ISA

template <class T> const Reducer* sum_reducer() { return &reducer<Add, T>; }

}  // namespace weft::detail
