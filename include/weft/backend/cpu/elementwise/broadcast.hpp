#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/core/shape.hpp"

namespace weft::detail {

/// Which element of a small tensor each element of a full one corresponds to, under broadcasting. Expanding an
/// input and reducing an output are the same walk in opposite directions.
class Broadcast {
 public:
  Broadcast() = default;

  /// `small` must broadcast to `full`. Neighbouring axes of one kind merge, so that runs are as long as can be.
  Broadcast(const Shape& small, const Shape& full) {
    if (full.num_elements() == 0) return;
    std::size_t stride = 1;
    for (int axis = -1; axis >= -full.rank(); --axis) {
      const auto size = static_cast<std::size_t>(full[axis]);
      if (size == 1) continue;
      const bool repeated = axis < -small.rank() || small[axis] == 1;
      if (rank_ > 0 && (strides_[rank_ - 1] == 0) == repeated) {
        sizes_[rank_ - 1] *= size;
      } else {
        sizes_[rank_] = size;
        strides_[rank_++] = repeated ? 0 : stride;
      }
      if (!repeated) stride *= size;
    }
  }

  /// Whether a run stays on one element of the small tensor, rather than moving along it.
  bool runs_repeat() const { return strides_[0] == 0; }

  /// The length of the small tensor if the full one is simply rows of it, otherwise 0.
  std::size_t row_length() const { return rank_ == 2 && !runs_repeat() ? sizes_[0] : 0; }

  /// The element of the small tensor for element `index` of the full one.
  std::size_t offset(std::size_t index) const {
    std::size_t found = 0;
    for_each_run(index, 1, [&](std::size_t /*position*/, std::size_t at, std::size_t /*length*/) { found = at; });
    return found;
  }

  /// Calls `visit(position, offset, length)` for the runs among `count` elements from `begin`. The position counts
  /// from `begin`, and the offset from the start of the small tensor.
  template <class Visit> void for_each_run(std::size_t begin, std::size_t count, const Visit& visit) const {
    std::array<std::size_t, max_rank> index{};
    std::size_t row = 0;
    for (std::size_t axis = 0; axis < rank_ && begin != 0; begin /= sizes_[axis++]) {
      index[axis] = begin % sizes_[axis];
      if (axis > 0) row += index[axis] * strides_[axis];
    }
    for (std::size_t position = 0; position < count; index[0] = 0) {
      const std::size_t length = std::min(sizes_[0] - index[0], count - position);
      visit(position, row + index[0] * strides_[0], length);
      position += length;
      for (std::size_t axis = 1; axis < rank_; ++axis) {
        row += strides_[axis];
        if (++index[axis] < sizes_[axis]) break;
        row -= strides_[axis] * sizes_[axis];
        index[axis] = 0;
      }
    }
  }

  /// Writes `count` elements of the full tensor, from `begin`, to `out`.
  void expand(const std::byte* small, std::size_t item_size, std::size_t begin, std::size_t count,
              std::byte* out) const {
    // Rows repeat, so after the first the copies can double in size.
    const std::size_t first = row_length() != 0 ? std::min(row_length(), count) : count;
    for_each_run(begin, first, [&](std::size_t position, std::size_t offset, std::size_t length) {
      if (runs_repeat()) {
        repeat_item(small + offset * item_size, item_size, length, out + position * item_size);
      } else {
        std::memcpy(out + position * item_size, small + offset * item_size, length * item_size);
      }
    });
    for (std::size_t done = first; done < count; done *= 2)
      std::memcpy(out + done * item_size, out, std::min(done, count - done) * item_size);
  }

  /// Writes `count` copies of an item of 1, 4 or 8 bytes.
  static void repeat_item(const std::byte* item, std::size_t item_size, std::size_t count, std::byte* out) {
    if (item_size == 4) return repeat<std::uint32_t>(item, count, out);
    if (item_size == 8) return repeat<std::uint64_t>(item, count, out);
    std::memset(out, std::to_integer<int>(*item), count);
  }

 private:
  template <class Bits> static void repeat(const std::byte* item, std::size_t count, std::byte* out) {
    std::array<Bits, 32 / sizeof(Bits)> chunk;
    std::memcpy(chunk.data(), item, sizeof(Bits));
    chunk.fill(Bits{chunk[0]});
    std::size_t i = 0;
    for (; i + chunk.size() <= count; i += chunk.size())
      std::memcpy(out + i * sizeof(Bits), chunk.data(), sizeof chunk);
    for (; i < count; ++i) std::memcpy(out + i * sizeof(Bits), chunk.data(), sizeof(Bits));
  }

  // The innermost axis comes first.
  std::array<std::size_t, max_rank> sizes_{1};
  std::array<std::size_t, max_rank> strides_{};
  std::size_t rank_ = 0;
};

}  // namespace weft::detail
