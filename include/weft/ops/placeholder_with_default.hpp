#pragma once

#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

class PlaceholderWithDefault final : public Op {
 public:
  explicit PlaceholderWithDefault(DType dtype, const Shape& shape)
      : Op("PlaceholderWithDefault", {dtype}), shape_(shape) {}

  // The node's declared shape is widened after it is built, so that feeds need not have the default's.
  Shapes infer(const Shapes& inputs) const override { return {shape_.merge_with(inputs[0])}; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }

 private:
  Shape shape_;
};

inline Edge add_placeholder_with_default(Edge value, const Shape& shape, Name name) {
  const Edge placeholder = add_node(make_op<PlaceholderWithDefault>(value->dtype, shape), {value}, name).output();
  placeholder->shape = shape;
  return placeholder;
}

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
