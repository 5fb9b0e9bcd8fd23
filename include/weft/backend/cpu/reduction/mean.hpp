#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "weft/backend/cpu/reduction/reducer.hpp"

// Means of the 64-bit dtypes, for whose totals there is no wider dtype.
namespace weft::detail::inline WEFT_ISA {

template <class T> struct WideTotal;

/// A sum of 128 bits in two's complement.
template <> struct WideTotal<std::int64_t> {
  void add(std::int64_t term) { merge({static_cast<std::uint64_t>(term >> 63), static_cast<std::uint64_t>(term)}); }
  void add_row(const std::int64_t* row, std::size_t length) {
    std::for_each_n(row, length, [this](std::int64_t term) { add(term); });
  }
  void merge(const WideTotal& other) {
    low += other.low;
    high += other.high + (low < other.low ? 1 : 0);
  }

  /// Rounded towards zero.
  std::int64_t mean(std::size_t terms) const {
    if (terms == 0) return 0;
    const bool is_negative = high >> 63 != 0;
    std::uint64_t rest = is_negative ? ~high + (low == 0 ? 1 : 0) : high, quotient = is_negative ? 0 - low : low;
    if (rest == 0) {
      quotient /= terms;
    } else {
      // Long division: the low word's bits move into the remainder, and those of the quotient take their place.
      for (int bit = 0; bit < 64; ++bit) {
        rest = rest << 1 | quotient >> 63;
        quotient = quotient << 1 | (rest >= terms ? 1 : 0);
        if (rest >= terms) rest -= terms;
      }
    }
    return static_cast<std::int64_t>(is_negative ? 0 - quotient : quotient);
  }

  std::uint64_t high = 0, low = 0;
};

/// Huge terms are scaled down into a sum of their own.
template <> struct WideTotal<double> {
  static constexpr double scale = 0x1p64, huge = 0x1p950;

  void add(double term) { std::abs(term) < huge ? small += term : scaled += term / scale; }
  void add_row(const double* row, std::size_t length) {
    if (const double sum = fold_row<Add>(row, length, 0.0); std::isfinite(sum)) return add(sum);
    std::for_each_n(row, length, [this](double term) { add(term); });
  }
  void merge(const WideTotal& other) { small += other.small, scaled += other.scaled; }
  double mean(std::size_t terms) const {
    return small / static_cast<double>(terms) + scaled / static_cast<double>(terms) * scale;
  }

  double small = 0, scaled = 0;
};

template <class T> struct WideMean {
  using Total = WideTotal<T>;

  static void start(void* totals, std::size_t count) { std::fill_n(static_cast<Total*>(totals), count, Total{}); }

  static void fold(const void* block, const Broadcast& layout, std::size_t begin, std::size_t count, void* totals) {
    layout.for_each_run(begin, count, [&](std::size_t position, std::size_t offset, std::size_t length) {
      const T* row = static_cast<const T*>(block) + position;
      Total* total = static_cast<Total*>(totals) + offset;
      if (layout.runs_repeat()) return total->add_row(row, length);
      for (std::size_t i = 0; i < length; ++i) total[i].add(row[i]);
    });
  }

  static void merge(const void* others, std::size_t count, void* totals) {
    for (std::size_t i = 0; i < count; ++i) static_cast<Total*>(totals)[i].merge(static_cast<const Total*>(others)[i]);
  }

  static void finish(const void* totals, std::size_t count, std::size_t terms, void* out) {
    for (std::size_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = static_cast<const Total*>(totals)[i].mean(terms);
  }
};

template <class T> inline constexpr Reducer mean_reducer = reducer<Add, T, true>;
template <class T>
  requires(sizeof(T) == 8)
inline constexpr Reducer mean_reducer<T>{sizeof(WideTotal<T>), &WideMean<T>::start, &WideMean<T>::fold,
                                         &WideMean<T>::merge, &WideMean<T>::finish};

}  // namespace weft::detail::inline WEFT_ISA
