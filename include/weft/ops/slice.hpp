#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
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

inline StridedView box(const Shape& given, const IntegerList& begin, const IntegerList& size) {
  const Shape shape = with_rank_of(with_rank_of(given, begin.size(), "begin"), size.size(), "size");
  StridedView view(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim first = begin.of_axis(axis);
    const Dim count = size.of_axis(axis);
    if (first < 0 || count < -1 || (shape[axis] != None && std::max<Dim>(count, 0) > shape[axis] - first)) {
      fail("a slice of size ", count, " from ", first, " does not fit axis ", axis, " of shape ", shape);
    }
    view.take(axis, first, count >= 0 ? count : shape[axis] == None ? None : shape[axis] - first);
  }
  return view;
}

/// Python's slicing, as TensorFlow encodes it.
struct SliceSpec {
  StridedView operator()(const Shape& shape) const {
    check();
    StridedView view(shape);
    if (!shape.has_rank()) return view;
    int unnamed = shape.rank();
    for (int i = 0; i < entries(); ++i) unnamed -= has_axis(masks.ellipsis_mask | masks.new_axis_mask, i) ? 0 : 1;
    if (unnamed < 0) fail("there are too many indices for shape ", shape);
    int axis = 0;
    for (int i = 0; i < entries(); ++i) {
      if (has_axis(masks.ellipsis_mask, i)) {
        for (int k = 0; k < unnamed; ++k) view.take_all(axis++);
      } else if (has_axis(masks.new_axis_mask, i)) {
        view.shape.push_back(1);
      } else if (has_axis(masks.shrink_axis_mask, i)) {
        pick(view, shape, axis++, begin.of_axis(i));
      } else {
        take(view, shape, axis++, i);
      }
    }
    while (axis < shape.rank()) view.take_all(axis++);
    return view;
  }

  Settings settings() const {
    return {{"begin", begin},
            {"end", end},
            {"strides", strides},
            {"begin_mask", Dim{masks.begin_mask}},
            {"end_mask", Dim{masks.end_mask}},
            {"ellipsis_mask", Dim{masks.ellipsis_mask}},
            {"new_axis_mask", Dim{masks.new_axis_mask}},
            {"shrink_axis_mask", Dim{masks.shrink_axis_mask}}};
  }

  int entries() const { return static_cast<int>(begin.size()); }

  void check() const {
    if (end.size() != begin.size() || strides.size() != begin.size() || begin.size() > 32) {
      fail("begin, end and strides need one length of at most 32, but have ", begin.size(), ", ", end.size(), " and ",
           strides.size());
    }
    if (std::popcount(masks.ellipsis_mask) > 1) fail("there can be only one ellipsis");
    for (int i = 0; i < entries(); ++i) {
      const bool has_stride = !has_axis(masks.ellipsis_mask | masks.new_axis_mask, i);
      if (has_stride && strides.of_axis(i) == 0) fail("stride ", i, " is 0");
    }
  }

  static void pick(StridedView& view, const Shape& shape, int axis, Dim index) {
    const Dim size = shape[axis];
    if (size == None) return;
    if (index < -size || index >= size) fail("index ", index, " is out of range for axis ", axis, " of shape ", shape);
    view.pick(axis, index < 0 ? index + size : index);
  }

  void take(StridedView& view, const Shape& shape, int axis, int i) const {
    const Dim size = shape[axis];
    if (size == None || size == 0) return view.take_all(axis);
    const Dim step = std::clamp(strides.of_axis(i), -size, size);
    const Dim start = step > 0 ? 0 : size - 1;
    const Dim stop = step > 0 ? size : -1;
    const auto bound = [&](Dim at) {
      return std::clamp(at < 0 ? at + size : at, std::min(start, stop), std::max(start, stop));
    };
    const Dim first = has_axis(masks.begin_mask, i) ? start : bound(begin.of_axis(i));
    const Dim last = has_axis(masks.end_mask, i) ? stop : bound(end.of_axis(i));
    const Dim distance = step > 0 ? last - first : first - last;
    view.take(axis, first, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1, step);
  }

  IntegerList begin, end, strides;
  StridedSliceOptions masks;
};

}  // namespace detail

/// The block of `size` that starts at `begin`; a size of -1 takes the rest of its axis.
template <Storable T, Dim... Dims>
Tensor<T> slice(Tensor<T, Dims...> x, const detail::IntegerList& begin, const detail::IntegerList& size,
                Name name = {}) {
  const auto rule = [begin, size](const Shape& shape) { return detail::box(shape, begin, size); };
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view("Slice", detail::edge_of(x), rule, name, {{"begin", begin}, {"size", size}}));
}

/// Python's `x[begin:end:stride, ...]`; no strides mean 1 for each entry.
template <Storable T, Dim... Dims>
Tensor<T> strided_slice(Tensor<T, Dims...> x, const detail::IntegerList& begin, const detail::IntegerList& end,
                        detail::IntegerList strides = {}, const StridedSliceOptions& options = {},
                        Location where = {}) {
  if (strides.empty()) strides.assign(begin.size(), 1);
  const detail::SliceSpec spec{begin, end, strides, options};
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view("StridedSlice", detail::edge_of(x), spec, {options.name, where}, spec.settings()));
}

}  // namespace weft
