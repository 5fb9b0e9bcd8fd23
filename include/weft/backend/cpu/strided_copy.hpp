#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/shape_rules.hpp"
#include "weft/core/strided_view.hpp"

namespace weft::detail {

/// Calls `body` with a count of bytes, as a constant if it is that of one item, so that `memcpy` becomes one move.
template <class Body> void with_run_bytes(std::size_t bytes, const Body& body) {
  if (bytes == 4) return body(std::integral_constant<std::size_t, 4>{});
  if (bytes == 8) return body(std::integral_constant<std::size_t, 8>{});
  if (bytes == 1) return body(std::integral_constant<std::size_t, 1>{});
  body(bytes);
}

/// Copies a block from one layout to another, in runs as long as both allow and in tiles that stay in the cache.
class StridedCopy {
 public:
  StridedCopy(const Shape& block, const ItemLayout& from, const ItemLayout& to, std::size_t item_size,
              std::size_t threads)
      : run_bytes_(item_size) {
    if (block.num_elements() == 0) return;
    const auto item = static_cast<Dim>(item_size);
    from_ = from.offset * item;
    to_ = to.offset * item;
    for (int axis = block.rank(); axis-- > 0;) {
      if (block[axis] > 1) add_outer({block[axis], from.stride(axis) * item, to.stride(axis) * item});
    }
    // A tile's second axis is the one whose elements lie closest, which in a transposition is not the next one.
    for (std::size_t axis = 2; axis < rank_; ++axis) {
      if (axes_[axis].gap() < axes_[1].gap()) std::swap(axes_[1], axes_[axis]);
    }
    band_height_ = axes_[0].size < tile / 2 && run_bytes_ == item_size ? tile * tile : tile;
    bands_ = 1;
    for (std::size_t axis = 1; axis < rank_; ++axis) {
      bands_ *=
          ceil_div(static_cast<std::size_t>(axes_[axis].size), static_cast<std::size_t>(axis == 1 ? band_height_ : 1));
    }
    parts_ = parts_for(static_cast<double>(count_of(block)), std::min(threads, bands_));
  }

  void run(const std::byte* from, std::byte* to, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range bands = share_of(bands_, parts_, part);
      with_run_bytes(run_bytes_, [&](auto bytes) {
        for (std::size_t band = bands.begin; band < bands.end; ++band)
          copy_band(static_cast<Dim>(band), from, to, bytes);
      });
    });
  }

 private:
  static constexpr Dim tile = 16;

  struct Axis {
    Dim gap() const { return std::min(std::abs(from), std::abs(to)); }
    Dim size = 1, from = 0, to = 0;
  };

  void add_outer(const Axis& axis) {
    if (rank_ == 0 && axis.from == axis.to && std::cmp_equal(axis.from, run_bytes_)) {
      run_bytes_ *= static_cast<std::size_t>(axis.size);
      return;
    }
    Axis& inner = axes_[std::max<std::size_t>(rank_, 1) - 1];
    if (rank_ > 0 && axis.from == inner.from * inner.size && axis.to == inner.to * inner.size) {
      inner.size *= axis.size;
    } else {
      axes_[rank_++] = axis;
    }
  }

  /// A band is all of the first axis and one tile of the second, or more if the first is as short as the channels of
  /// a colour image.
  template <class Bytes> void copy_band(Dim band, const std::byte* from, std::byte* to, Bytes bytes) const {
    const Axis across = axes_[0];
    const Axis down = axes_[1];
    const Dim tiles = (down.size + band_height_ - 1) / band_height_;
    const Dim top = band % tiles * band_height_;
    const Dim bottom = std::min(top + band_height_, down.size);
    from += from_;
    to += to_;
    band /= tiles;
    for (std::size_t axis = 2; axis < rank_; band /= axes_[axis++].size) {
      from += band % axes_[axis].size * axes_[axis].from;
      to += band % axes_[axis].size * axes_[axis].to;
    }
    for (Dim left = 0; left < across.size; left += tile) {
      const Dim right = std::min(left + tile, across.size);
      for (Dim i = top; i < bottom; ++i) {
        for (Dim j = left; j < right; ++j) {
          std::memcpy(to + (i * down.to + j * across.to), from + (i * down.from + j * across.from), bytes);
        }
      }
    }
  }

  // The innermost axis comes first, and strides are in bytes.
  std::array<Axis, max_rank> axes_{};
  std::size_t rank_ = 0, run_bytes_, bands_ = 0, parts_ = 1;
  Dim from_ = 0, to_ = 0, band_height_ = tile;
};

}  // namespace weft::detail
