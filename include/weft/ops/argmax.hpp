#pragma once

#include <cstdint>

#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

/// The position of the largest element along an axis, or of the smallest.
struct ArgExtreme {
  bool largest;
  Dim axis;
  WEFT_ATTRIBUTES(largest, axis)
};

}  // namespace detail

/// The position of the first largest element along an axis, or of the first NaN.
template <Index Position = std::int64_t, Numeric T, Dim... Dims>
Tensor<Position> argmax(Tensor<T, Dims...> x, Dim axis = 0, Name name = {}) {
  return detail::add_op<Tensor<Position>>(detail::op_for<T, Position>(detail::ArgExtreme{true, axis}),
                                          {detail::edge_of(x)}, name);
}

/// The position of the first smallest element along an axis, or of the first NaN.
template <Index Position = std::int64_t, Numeric T, Dim... Dims>
Tensor<Position> argmin(Tensor<T, Dims...> x, Dim axis = 0, Name name = {}) {
  return detail::add_op<Tensor<Position>>(detail::op_for<T, Position>(detail::ArgExtreme{false, axis}),
                                          {detail::edge_of(x)}, name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/argmax.ipp"
#endif
