#pragma once

#include "weft/ops/split.hpp"

namespace weft {

namespace detail {

WEFT_INLINE Edges split_equally(Edge x, Dim parts, Dim axis, Name name) {
  return add_split({x->dtype, Split::Cut::equal, {axis, false}, parts}, {x}, name);
}

WEFT_INLINE Edges split_by_sizes(Edge x, const IntegerList& sizes, Dim axis, Name name) {
  return add_split({x->dtype, Split::Cut::sized, {axis, false}, std::ssize(sizes), sizes}, {x}, name);
}

WEFT_INLINE Edges add_unstack(Edge x, Dim num, Dim axis, Name name) {
  const bool has_axis = axis >= -x->shape.rank() && axis < x->shape.rank();
  const Dim parts = num == None && has_axis ? size_along(x->shape, axis) : num;
  return add_split({x->dtype, Split::Cut::unstacked, {axis, true}, parts}, {x}, name);
}

}  // namespace detail

}  // namespace weft
