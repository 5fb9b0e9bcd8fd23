#pragma once

#include <string_view>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/reshape.hpp"

namespace weft {

namespace detail {

WEFT_INLINE Reshape::Reshape(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits)
    : Op(op_type, std::move(output_dtypes), std::move(op_traits)) {}

WEFT_INLINE Shapes Reshape::infer(const Shapes& inputs) const {
  const Shape shape = shape_for(inputs);
  if (shape.is_fully_defined() && inputs[0].is_fully_defined() && count_of(shape) != count_of(inputs[0])) {
    fail("cannot reshape ", inputs[0], " to ", shape);
  }
  return {shape};
}

WEFT_INLINE Kernel Reshape::lower(const Binding& /*binding*/) const { return Alias{}; }

WEFT_INLINE void Reshape::gradient(Backward& backward) const {
  backward.give(0, reshape_like(backward.upstream_edge(), backward.node().inputs[0]));
}

WEFT_INLINE Edge reshape_like(Edge x, Edge like, Name name) {
  return add_reshape("Reshape", {x, like}, SecondShape{}, name);
}

WEFT_INLINE Edge as_matrix(Edge x) { return add_reshape("Reshape", {x}, MatrixShape{}); }

WEFT_INLINE Shape GivenShape::operator()(const Shapes& inputs) const {
  const auto result = try_reshape(inputs[0], shape);
  if (!result) fail("cannot reshape ", inputs[0], " to ", shape);
  return *result;
}

WEFT_INLINE Edge add_reshape_to(Edge x, const Shape& target, Name name) {
  return add_reshape("Reshape", {x}, GivenShape{target}, name);
}

WEFT_INLINE Shape Squeeze::operator()(const Shapes& inputs) const {
  const Shape& shape = inputs[0];
  if (!shape.has_rank() || (axes.is_all() && !shape.is_fully_defined())) return Shape::unknown();
  const unsigned mask = axes.mask_for(shape);
  Shape squeezed;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool can_go = shape[axis] == 1 || shape[axis] == None;
    if (has_axis(mask, axis) && !can_go && !axes.is_all())
      fail("axis ", axis, " of shape ", shape, " is not of size 1");
    if (!has_axis(mask, axis) || !can_go) squeezed.push_back(shape[axis]);
  }
  return squeezed;
}

template <> class OpFor<Identity> final : public OpWith<Identity> {
 public:
  explicit OpFor(const Identity& given)
      : OpWith(given, given.passes_gradient ? "Identity" : "StopGradient", {given.dtype}) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override {
    if (attrs.passes_gradient) backward.give(0, backward.upstream_edge());
  }
};

}  // namespace detail

}  // namespace weft
