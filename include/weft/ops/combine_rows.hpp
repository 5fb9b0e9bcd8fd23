#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include "weft/backend/cpu/reduction/row_sums.hpp"
#include "weft/core/bytes.hpp"
#include "weft/formula/simd.hpp"
#include "weft/ops/scatter.hpp"

// The loops that scatters and segment reductions share.
namespace weft::detail {

/// The last word of an op's type.
inline std::string suffix_of(Combine how) {
  return std::array{"Update", "Add", "Sub", "Mul", "Min", "Max"}[static_cast<std::size_t>(how)];
}

/// Calls `body` with the function of two `T`s that `how` stands for. Integers wrap, and a NaN is kept.
template <class T, class Body> void with_combiner(Combine how, const Body& body) {
  using Wrapping = std::conditional_t<Floating<T>, T, std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;
  switch (how) {
    case Combine::add: return body([](T a, T b) { return static_cast<T>(Wrapping(a) + Wrapping(b)); });
    case Combine::sub: return body([](T a, T b) { return static_cast<T>(Wrapping(a) - Wrapping(b)); });
    case Combine::mul: return body([](T a, T b) { return static_cast<T>(Wrapping(a) * Wrapping(b)); });
    case Combine::min: return body([](T a, T b) { return simd::min(a, b); });
    case Combine::max: return body([](T a, T b) { return simd::max(a, b); });
    case Combine::update: return body([](T /*old*/, T b) { return b; });
  }
}

template <class State, class T, class Combiner>
void combine_row(State* into, const T* row, std::size_t width, Combiner combiner) {
  // Chunks of a fixed size, through a local, are what compilers vectorize at -O2.
  constexpr std::size_t chunk = 16;
  std::size_t i = 0;
  for (; i + chunk <= width; i += chunk) {
    std::array<State, chunk> combined;
    for (std::size_t j = 0; j < chunk; ++j) combined[j] = combiner(into[i + j], row[i + j]);
    std::memcpy(into + i, combined.data(), sizeof combined);
  }
  for (; i < width; ++i) into[i] = combiner(into[i], row[i]);
}

/// Combines `count` rows of `width` elements into a table in place, in their order.
template <class T> struct RowScatter {
  /// Floats that go to one row are first summed in double, so that many small terms keep their digits.
  bool sums_first() const { return Floating<T> && (how == Combine::add || how == Combine::sub); }

  std::size_t scratch_bytes() const { return sums_first() ? RowSums::scratch_bytes(count) : 0; }

  void run(T* table, const std::int64_t* rows, const T* updates, std::byte* scratch) const {
    if constexpr (Floating<T>) {
      if (sums_first()) {
        const T sign = how == Combine::add ? 1 : -1;
        return RowSums(rows, count, scratch).merge(updates, width, table, [sign](T old, T sum) {
          return old + sign * sum;
        });
      }
    }
    const auto combine_all = [&](auto combiner) {
      for (std::size_t i = 0; i < count; ++i)
        combine_row(table + static_cast<std::size_t>(rows[i]) * width, updates + i * width, width, combiner);
    };
    if constexpr (Numeric<T>) {
      with_combiner<T>(how, combine_all);
    } else {
      combine_all([](T /*old*/, T b) { return b; });
    }
  }

  Combine how;
  std::size_t count, width;
};

/// Throws unless there is a row of `table` in `updates` for each of the `rows`.
inline void require_row_per_index(const Shape& updates, const Shape& rows, const Shape& table) {
  const Shape needed = Lookup{}.result(table, rows);
  if (!needed.is_compatible_with(updates)) fail("the updates must have shape ", needed, ", but have shape ", updates);
}

}  // namespace weft::detail
