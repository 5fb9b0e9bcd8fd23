#pragma once

#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "weft/core/buffer.hpp"

namespace weft::detail {

/// Lays out values with known lifetimes in one block of memory, by best fit.
class ArenaLayout {
 public:
  std::size_t size() const { return size_; }

  std::size_t allocate(std::size_t bytes) {
    bytes = round_up(bytes, alignment);
    if (bytes == 0) return 0;
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) {
      // A gap at the very end is not too small: it can grow.
      const bool ends_in_gap = !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_;
      const std::size_t offset = ends_in_gap ? gaps_.rbegin()->first : size_;
      if (ends_in_gap) remove_gap(offset);
      if (offset + bytes < offset) fail<ResourceExhaustedError>("the run needs more memory than can be addressed");
      size_ = offset + bytes;
      return offset;
    }
    const auto [gap, offset] = *fit;
    remove_gap(offset);
    if (gap > bytes) add_gap(offset + bytes, gap - bytes);
    return offset;
  }

  void release(std::size_t offset, std::size_t bytes) {
    bytes = round_up(bytes, alignment);
    if (bytes == 0) return;
    if (gaps_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
    const auto after = gaps_.lower_bound(offset);
    if (after != gaps_.begin() && std::prev(after)->first + std::prev(after)->second == offset) {
      offset = std::prev(after)->first;
      bytes += remove_gap(offset);
    }
    add_gap(offset, bytes);
  }

 private:
  void add_gap(std::size_t offset, std::size_t bytes) {
    gaps_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  std::size_t remove_gap(std::size_t offset) {
    const std::size_t bytes = gaps_.at(offset);
    gaps_.erase(offset);
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::size_t size_ = 0;
  std::map<std::size_t, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

}  // namespace weft::detail
