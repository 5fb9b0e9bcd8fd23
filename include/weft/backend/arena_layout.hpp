#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/core/bytes.hpp"
#include "weft/core/error.hpp"
#include "weft/core/list.hpp"

namespace weft::detail {

/// Hands out ranges of one block of memory by best fit. It deals only in offsets, so the compiler uses it to place a
/// program's slots, and an arena to place what a run allocates.
class ArenaLayout {
 public:
  /// The size of a block that holds everything allocated so far.
  std::size_t peak() const { return peak_; }
  bool empty() const { return top_ == 0; }

  std::size_t allocate(std::size_t bytes) {
    bytes = round_up(bytes, alignment);
    if (bytes == 0) return 0;
    // There are never more gaps than ranges in use, so with this room `release` allocates nothing.
    if (++ranges_ > by_size_.capacity()) {
      by_offset_.reserve(2 * ranges_);
      by_size_.reserve(2 * ranges_);
    }
    const auto fit = std::lower_bound(by_size_.begin(), by_size_.end(), Pair{bytes, 0});
    if (fit == by_size_.end()) {
      if (top_ + bytes < top_) fail<ResourceExhaustedError>("the run needs more memory than can be addressed");
      peak_ = std::max(peak_, top_ + bytes);
      return std::exchange(top_, top_ + bytes);
    }
    const auto [gap, offset] = *fit;
    remove_gap(offset, gap);
    if (gap > bytes) add_gap(offset + bytes, gap - bytes);
    return offset;
  }

  void release(std::size_t offset, std::size_t bytes) {
    std::size_t end = offset + round_up(bytes, alignment);
    if (end == offset) return;
    --ranges_;
    const auto after = std::lower_bound(by_offset_.begin(), by_offset_.end(), Pair{offset, 0});
    const Pair next = after == by_offset_.end() ? Pair{} : after[0];
    const Pair previous = after == by_offset_.begin() ? Pair{} : after[-1];
    if (next.second != 0 && next.first == end) {
      remove_gap(next.first, next.second);
      end += next.second;
    }
    if (previous.second != 0 && previous.first + previous.second == offset) {
      remove_gap(previous.first, previous.second);
      offset = previous.first;
    }
    if (end == top_) {
      top_ = offset;
    } else {
      add_gap(offset, end - offset);
    }
  }

  void clear() {
    top_ = peak_ = ranges_ = 0;
    by_offset_.clear();
    by_size_.clear();
  }

 private:
  using Pair = std::pair<std::size_t, std::size_t>;

  void add_gap(std::size_t offset, std::size_t bytes) {
    const auto insert = [](List<Pair>& sorted, const Pair& gap) {
      sorted.insert(std::lower_bound(sorted.begin(), sorted.end(), gap), gap);
    };
    insert(by_offset_, {offset, bytes});
    insert(by_size_, {bytes, offset});
  }

  void remove_gap(std::size_t offset, std::size_t bytes) {
    by_offset_.erase(std::lower_bound(by_offset_.begin(), by_offset_.end(), Pair{offset, bytes}));
    by_size_.erase(std::lower_bound(by_size_.begin(), by_size_.end(), Pair{bytes, offset}));
  }

  std::size_t top_ = 0, peak_ = 0, ranges_ = 0;
  /// The gaps below `top_`, sorted as (offset, size) and as (size, offset).
  List<Pair> by_offset_, by_size_;
};

}  // namespace weft::detail
