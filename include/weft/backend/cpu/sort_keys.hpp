#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace weft::detail {

template <class T> using SortKey = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

/// An unsigned integer in the order of the numbers. The two zeros are equal, and NaN is above all.
template <class T> SortKey<T> sort_key(T value) {
  using Key = SortKey<T>;
  constexpr Key sign = Key{1} << (std::numeric_limits<Key>::digits - 1U);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return std::numeric_limits<Key>::max();
    const auto bits = std::bit_cast<Key>(value);
    return (bits & sign) != 0 ? Key{0} - bits : bits | sign;
  } else {
    return static_cast<Key>(value) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

template <class Key> struct SortEntry {
  Key key;
  std::int32_t position;
};

/// Sorts entries whose positions ascend, by key and stably. It gives the result, which is in `entries` or in `spare`.
template <class Key>
const SortEntry<Key>* sort_entries(SortEntry<Key>* entries, SortEntry<Key>* spare, std::size_t count) {
  // A radix sort pays for 256 counters for each byte of the key, which only a long line makes up for.
  if (count < 32 * sizeof(Key)) {
    std::sort(entries, entries + count, [](const SortEntry<Key>& a, const SortEntry<Key>& b) {
      return a.key != b.key ? a.key < b.key : a.position < b.position;
    });
    return entries;
  }
  for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
    const auto digit = [shift](const SortEntry<Key>& entry) {
      return static_cast<std::size_t>(entry.key >> shift & 0xFFU);
    };
    std::array<std::uint32_t, 256> next{};
    for (std::size_t i = 0; i < count; ++i) ++next[digit(entries[i])];
    if (next[digit(entries[0])] == count) continue;
    std::uint32_t start = 0;
    for (std::uint32_t& slot : next) start += std::exchange(slot, start);
    for (std::size_t i = 0; i < count; ++i) spare[next[digit(entries[i])]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

}  // namespace weft::detail
