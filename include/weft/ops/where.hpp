#pragma once

#include <cstdint>

#include "weft/ops/arguments.hpp"
#include "weft/ops/logic.hpp"

// The forms of TensorFlow 1's `where` that do not broadcast.
namespace weft {
namespace detail {

struct TruePositions {};

/// The shape in which a condition broadcasts over the rows of the second input, or over all of it.
struct RowCondition {
  Shape operator()(const Shapes& inputs) const;
};

}  // namespace detail

/// The positions at which `condition` holds, one to a row, in row-major order.
template <Dim... Dims> Tensor<std::int64_t> where(Tensor<bool, Dims...> condition, Name name = {}) {
  return detail::add_op<Tensor<std::int64_t>>(detail::op_for(detail::TruePositions{}), {detail::edge_of(condition)},
                                              name);
}

/// TensorFlow 1's `where`: `x` and `y` have one shape, and a vector `condition` selects whole rows of them.
template <Dim... C, Element T, Dim... X, Dim... Y>
Tensor<T, X...> where_rows(Tensor<bool, C...> condition, Tensor<T, X...> x, Tensor<T, Y...> y, Name name = {}) {
  const detail::Edge yes = detail::edge_of(x);
  const detail::OpScope scope(yes, name.value_or("Select"));
  const Tensor<T> no = detail::shaped_like<T>(y, x);
  const auto chosen = detail::Handles::wrap<Tensor<bool>>(
      detail::add_reshape("Reshape", {detail::edge_of(condition), yes}, detail::RowCondition{}));
  return weft::where(chosen, x, no, scope.result());
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/where.ipp"
#endif
