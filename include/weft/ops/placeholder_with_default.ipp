#pragma once

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/placeholder_with_default.hpp"

namespace weft {

namespace detail {

template <> class OpFor<PlaceholderWithDefault> final : public OpWith<PlaceholderWithDefault> {
 public:
  explicit OpFor(const PlaceholderWithDefault& given) : OpWith(given, "PlaceholderWithDefault", {given.dtype}) {}

  // The node's declared shape is widened after it is built, so that feeds need not have the default's.
  Shapes infer(const Shapes& inputs) const override { return {attrs.shape.merge_with(inputs[0])}; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

WEFT_INLINE Edge add_placeholder_with_default(Edge value, const Shape& shape, Name name) {
  const Edge placeholder = add_node(op_for(PlaceholderWithDefault{value->dtype, shape}), {value}, name).output();
  placeholder->shape = shape;
  return placeholder;
}

}  // namespace detail

}  // namespace weft
