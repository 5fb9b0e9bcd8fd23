#pragma once

#include <cstdint>
#include <string>

#include "weft/ops/arguments.hpp"
#include "weft/ops/strided_view.hpp"

namespace weft {

/// The keyword arguments of `strided_slice`. Bit `i` of a mask speaks of entry `i` of the bounds.
struct StridedSliceOptions {
  /// The entry starts at the first element, or at the last if its stride is negative.
  std::uint32_t begin_mask = 0;
  /// The entry goes as far as it can.
  std::uint32_t end_mask = 0;
  /// The entry stands for all axes that no other names.
  std::uint32_t ellipsis_mask = 0;
  /// The entry inserts an axis of size 1.
  std::uint32_t new_axis_mask = 0;
  /// The entry takes the one element at its `begin`, and drops the axis.
  std::uint32_t shrink_axis_mask = 0;
  std::string name{};
};

namespace detail {

/// Throws unless an axis has `count` elements from `first` on. A count of -1 takes the rest.
void require_block_fits(Dim first, Dim count, int axis, const Shape& shape);

struct BoxSlice {
  static constexpr auto type = "Slice";

  StridedView operator()(const Shape& given) const;

  IntegerList begin, size;
  WEFT_ATTRIBUTES(begin, size)
};

struct SliceMasks {
  std::uint32_t begin_mask = 0, end_mask = 0, ellipsis_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0;
  WEFT_ATTRIBUTES(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
};

/// Python's slicing, as TensorFlow encodes it.
struct StridedSlice {
  static constexpr auto type = "StridedSlice";

  StridedView operator()(const Shape& shape) const;

  int entries() const { return static_cast<int>(begin.size()); }

  void check() const;

  static void pick(StridedView& view, const Shape& shape, int axis, Dim index);

  void take(StridedView& view, const Shape& shape, int axis, int i) const;

  IntegerList begin, end, strides;
  SliceMasks masks;
  WEFT_ATTRIBUTES(begin, end, strides, masks)
};

}  // namespace detail

/// The block of `size` that starts at `begin`; a size of -1 takes the rest of its axis.
template <Storable T, Dim... Dims>
Tensor<T> slice(Tensor<T, Dims...> x, const detail::IntegerList& begin, const detail::IntegerList& size,
                Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::read_view(detail::edge_of(x), detail::BoxSlice{begin, size}, name));
}

/// Python's `x[begin:end:stride, ...]`; no strides mean 1 for each entry.
template <Storable T, Dim... Dims>
Tensor<T> strided_slice(Tensor<T, Dims...> x, const detail::IntegerList& begin, const detail::IntegerList& end,
                        detail::IntegerList strides = {}, const StridedSliceOptions& options = {},
                        Location where = {}) {
  if (strides.empty()) strides.assign(begin.size(), 1);
  const detail::StridedSlice spec{
      begin,
      end,
      strides,
      {options.begin_mask, options.end_mask, options.ellipsis_mask, options.new_axis_mask, options.shrink_axis_mask}};
  return detail::Handles::wrap<Tensor<T>>(detail::read_view(detail::edge_of(x), spec, {options.name, where}));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/slice.ipp"
#endif
