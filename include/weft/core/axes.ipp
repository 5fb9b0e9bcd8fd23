#pragma once

#include <initializer_list>

#include "weft/core/axes.hpp"
#include "weft/core/config.hpp"

namespace weft {

WEFT_INLINE Axes::Axes(std::initializer_list<detail::AnyInteger> axes) {
  for (const auto axis : axes) list_.push_back(axis.value);
}

WEFT_INLINE unsigned Axes::mask_for(const Shape& shape) const {
  unsigned mask = all_ ? (1U << static_cast<unsigned>(shape.rank())) - 1 : 0;
  for (const Dim axis : list_) {
    const unsigned bit = 1U << static_cast<unsigned>(detail::normalize_axis(axis, shape));
    if ((mask & bit) != 0) detail::fail("axis ", axis, " of shape ", shape, " is listed twice");
    mask |= bit;
  }
  return mask;
}

namespace detail {

WEFT_INLINE Shape reduced_shape(const Shape& shape, const Axes& axes, bool keepdims) {
  if (!shape.has_rank()) return axes.is_all() && !keepdims ? Shape{} : shape;
  const unsigned mask = axes.mask_for(shape);
  Shape reduced;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!has_axis(mask, axis) || keepdims) reduced.push_back(has_axis(mask, axis) ? 1 : shape[axis]);
  }
  return reduced;
}

}  // namespace detail

}  // namespace weft
