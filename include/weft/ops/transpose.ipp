#pragma once

#include "weft/ops/transpose.hpp"

namespace weft {

namespace detail {

WEFT_INLINE StridedView Transpose::operator()(const Shape& given) const {
  const Shape shape = with_rank_of(given, perm.size(), "perm");
  Axes(perm).mask_for(shape);  // throws unless each axis is listed once
  StridedView view(shape);
  for (const Dim axis : perm) view.take_all(normalize_axis(axis, shape));
  return view;
}

WEFT_INLINE StridedView ReverseAxes::operator()(const Shape& shape) const {
  StridedView view(shape);
  for (int axis = shape.rank(); axis-- > 0;) view.take_all(axis);
  return view;
}

WEFT_INLINE StridedView Reverse::operator()(const Shape& shape) const {
  StridedView view(shape);
  const unsigned mask = shape.has_rank() ? axes.mask_for(shape) : 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool flips = has_axis(mask, axis);
    view.take(axis, flips ? shape[axis] - 1 : 0, shape[axis], flips ? -1 : 1);
  }
  return view;
}

WEFT_INLINE StridedView MoveAxisLast::operator()(const Shape& shape) const {
  StridedView view(shape);
  if (!shape.has_rank()) return view;
  const int last = normalize_axis(moved, shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axis != last) view.take_all(axis);
  }
  view.take_all(last);
  return view;
}

}  // namespace detail

}  // namespace weft
