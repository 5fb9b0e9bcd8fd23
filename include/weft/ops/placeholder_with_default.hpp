#pragma once

#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

struct PlaceholderWithDefault {
  DType dtype;
  Shape shape;
  WEFT_ATTRIBUTES(dtype, shape)
};

Edge add_placeholder_with_default(Edge value, const Shape& shape, Name name);

}  // namespace detail

/// A tensor of `value`'s shape that is `value` unless it is fed.
template <detail::TensorOrValue X> detail::TensorFor<X> placeholder_with_default(const X& value, Name name = {}) {
  const detail::Edge input =
      detail::to_edge<detail::ElementOf<X>>(detail::graph_among(name.location(), value), value, name.location());
  return detail::Handles::wrap<detail::TensorFor<X>>(detail::add_placeholder_with_default(input, input->shape, name));
}

/// A tensor that is `value` unless it is fed, with any value that fits `shape`.
template <detail::TensorOrValue X>
Tensor<detail::ElementOf<X>> placeholder_with_default(const X& value, const Shape& shape, Name name = {}) {
  const detail::Edge input =
      detail::to_edge<detail::ElementOf<X>>(detail::graph_among(name.location(), value), value, name.location());
  return detail::Handles::wrap<Tensor<detail::ElementOf<X>>>(detail::add_placeholder_with_default(input, shape, name));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/placeholder_with_default.ipp"
#endif
