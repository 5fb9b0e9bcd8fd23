#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::detail {

/// Adds up the rows that have equal indices. Sorting first lets each sum be made in double and stored once.
class RowSums {
  struct Entry {
    std::size_t index, position;
  };

 public:
  static constexpr std::size_t scratch_bytes(std::size_t count) { return count * sizeof(Entry); }

  RowSums(const std::int64_t* indices, std::size_t count, std::byte* scratch)
      : entries_(reinterpret_cast<Entry*>(scratch), count) {
    for (std::size_t i = 0; i < count; ++i) entries_[i] = {static_cast<std::size_t>(indices[i]), i};
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return a.index != b.index ? a.index < b.index : a.position < b.position;
    });
  }

  /// Sets each element of each indexed row of `table` to `combine(element, sum)`.
  template <class T, class Combine> void merge(const T* rows, std::size_t width, T* table, Combine combine) const {
    for_each_index(
        [&](std::span<const Entry> equal) { merge_row(equal, rows, width, table + equal[0].index * width, combine); });
  }

  /// Calls `visit(index)` for each distinct index, with the sum of its rows in `sum`.
  template <class T, class Visit>
  void for_each_sum(const T* rows, std::size_t width, T* sum, const Visit& visit) const {
    for_each_index([&](std::span<const Entry> equal) {
      merge_row(equal, rows, width, sum, [](T /*old*/, T total) { return total; });
      visit(equal[0].index);
    });
  }

  /// Writes, for each index, the position of the first that equals it.
  void first_positions(std::int64_t* out) const {
    const Entry* first = entries_.data();
    for (const Entry& entry : entries_) {
      if (entry.index != first->index) first = &entry;
      out[entry.position] = static_cast<std::int64_t>(first->position);
    }
  }

 private:
  template <class Visit> void for_each_index(const Visit& visit) const {
    for (std::size_t first = 0, last = 0; first < entries_.size(); first = last) {
      while (last < entries_.size() && entries_[last].index == entries_[first].index) ++last;
      visit(entries_.subspan(first, last - first));
    }
  }

  template <class T, class Combine>
  static void merge_row(std::span<const Entry> equal, const T* rows, std::size_t width, T* out, Combine combine) {
    // Chunks of a fixed size, through a local, are what compilers vectorize at -O2.
    constexpr std::size_t chunk = 16;
    std::size_t i = 0;
    for (; i + chunk <= width; i += chunk) merge_columns<chunk>(equal, rows + i, width, out + i, combine);
    for (; i < width; ++i) merge_columns<1>(equal, rows + i, width, out + i, combine);
  }

  template <std::size_t Columns, class T, class Combine>
  static void merge_columns(std::span<const Entry> equal, const T* rows, std::size_t width, T* out, Combine combine) {
    std::array<double, Columns> sums{};
    for (const Entry& entry : equal) {
      for (std::size_t j = 0; j < Columns; ++j) sums[j] += rows[entry.position * width + j];
    }
    for (std::size_t j = 0; j < Columns; ++j) out[j] = combine(out[j], static_cast<T>(sums[j]));
  }

  std::span<Entry> entries_;
};

}  // namespace weft::detail
