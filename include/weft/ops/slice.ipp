#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "weft/ops/slice.hpp"

namespace weft {

namespace detail {

WEFT_INLINE void require_block_fits(Dim first, Dim count, int axis, const Shape& shape) {
  if (first < 0 || count < -1 || (shape[axis] != None && std::max<Dim>(count, 0) > shape[axis] - first))
    fail("a slice of size ", count, " from ", first, " does not fit axis ", axis, " of shape ", shape);
}

WEFT_INLINE StridedView BoxSlice::operator()(const Shape& given) const {
  const Shape shape = with_rank_of(with_rank_of(given, begin.size(), "begin"), size.size(), "size");
  StridedView view(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim first = begin.of_axis(axis);
    const Dim count = size.of_axis(axis);
    require_block_fits(first, count, axis, shape);
    view.take(axis, first, count >= 0 ? count : shape[axis] == None ? None : shape[axis] - first);
  }
  return view;
}

WEFT_INLINE StridedView StridedSlice::operator()(const Shape& shape) const {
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

WEFT_INLINE void StridedSlice::check() const {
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

WEFT_INLINE void StridedSlice::pick(StridedView& view, const Shape& shape, int axis, Dim index) {
  const Dim size = shape[axis];
  if (size == None) return;
  if (index < -size || index >= size) fail("index ", index, " is out of range for axis ", axis, " of shape ", shape);
  view.pick(axis, index < 0 ? index + size : index);
}

WEFT_INLINE void StridedSlice::take(StridedView& view, const Shape& shape, int axis, int i) const {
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

}  // namespace detail

}  // namespace weft
