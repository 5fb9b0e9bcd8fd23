#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>

#include "weft/ops/arguments.hpp"

namespace weft::detail {

WEFT_INLINE IntegerList::IntegerList(std::initializer_list<AnyInteger> numbers) {
  for (const auto number : numbers) push_back(number.value);
}

WEFT_INLINE Shape with_rank_of(const Shape& shape, std::size_t length, const char* what) {
  if (length > max_rank || (shape.has_rank() && shape.rank() != static_cast<int>(length))) {
    fail(what, " has ", length, " entries, but needs one for each axis of shape ", shape);
  }
  return shape.has_rank() ? shape : Shape::unknown(static_cast<int>(length));
}

WEFT_INLINE Dim size_sum(Dim a, Dim b) {
  if (a == None || b == None) return None;
  if (a > std::numeric_limits<Dim>::max() - b) fail("the size ", a, " + ", b, " is too large");
  return a + b;
}

WEFT_INLINE Edge with_same_shape(Edge x, Edge like) {
  if (surely_same_shape(x, like)) return x;
  return add_reshape("EnsureShape", {x, like}, CommonShape{});
}

}  // namespace weft::detail
