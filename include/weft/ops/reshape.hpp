#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "weft/core/axes.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/operand.hpp"

// Ops that give the same memory another shape, or none at all.
namespace weft {
namespace detail {

/// The first input's elements in another shape. Any other inputs lend only their shapes.
class Reshape : public Op {
 public:
  Reshape(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits);

  WEFT_INLINE Shapes infer(const Shapes& inputs) const override;
  WEFT_INLINE Kernel lower(const Binding& /*binding*/) const override;
  WEFT_INLINE void gradient(Backward& backward) const override;

 private:
  virtual Shape shape_for(const Shapes& inputs) const = 0;
};

template <class Rule> class ReshapeBy final : public OpWith<Rule, Reshape> {
 public:
  ReshapeBy(const Rule& rule, const char* op_type, DType dtype, std::size_t inputs)
      : OpWith<Rule, Reshape>(rule, op_type, {dtype}, {.uses = value_then_shapes(inputs)}) {}

 private:
  Shape shape_for(const Shapes& inputs) const override { return this->attrs(inputs); }
};

/// `rule` is a struct of attributes whose call operator derives the result's shape from those of the inputs.
template <class Rule> Edge add_reshape(const char* type, Edges inputs, const Rule& rule, Name name = {}) {
  OpPtr op = make_op<ReshapeBy<Rule>>(rule, type, inputs[0]->dtype, inputs.size());
  return add_node(std::move(op), std::move(inputs), name).output();
}

/// The shape of the second input.
struct SecondShape {
  Shape operator()(const Shapes& inputs) const { return inputs[1]; }
};

Edge reshape_like(Edge x, Edge like, Name name = {});

/// A matrix whose rows run along the input's last axis.
struct MatrixShape {
  Shape operator()(const Shapes& inputs) const { return {without_axis(inputs[0], -1).num_elements(), inputs[0][-1]}; }
};

Edge as_matrix(Edge x);

/// `target` with its one `None` worked out as far as `input` tells, or nothing if the two cannot agree.
constexpr std::optional<Shape> try_reshape(const Shape& input, const Shape& target) {
  if (!target.has_rank() || std::count(target.begin(), target.end(), None) > 1) return std::nullopt;
  if (!input.is_fully_defined()) return target;
  const auto open = static_cast<int>(std::find(target.begin(), target.end(), None) - target.begin());
  const Dim count = input.num_elements();
  if (open == target.rank()) return target.num_elements() == count ? std::optional(target) : std::nullopt;
  const Dim rest = target.with(open, 1).num_elements();
  return rest != 0 && count % rest == 0 ? std::optional(target.with(open, count / rest)) : std::nullopt;
}

template <class X, Dim... Target> struct StaticReshape {
  static constexpr bool possible = try_reshape(X::static_shape, {Target...}).has_value();
  static constexpr Shape shape = try_reshape(X::static_shape, {Target...}).value_or(Shape::unknown());
};

/// A shape in which one size may be `None`, to be worked out.
struct GivenShape {
  Shape operator()(const Shapes& inputs) const;

  Shape shape;
  WEFT_ATTRIBUTES(shape)
};

Edge add_reshape_to(Edge x, const Shape& target, Name name);

/// A shape with one more axis, which may also go after the last.
constexpr Shape with_new_axis(const Shape& shape, Dim axis, Dim size) {
  if (!shape.has_rank()) return shape;
  if (axis < -shape.rank() - 1 || axis > shape.rank()) fail("cannot insert axis ", axis, " into shape ", shape);
  const auto at = static_cast<int>(axis < 0 ? axis + shape.rank() + 1 : axis);
  return join_shapes(join_shapes(sub_shape(shape, 0, at), {size}), sub_shape(shape, at, shape.rank()));
}

struct ExpandDims {
  Shape operator()(const Shapes& inputs) const { return with_new_axis(inputs[0], axis, 1); }

  Dim axis;
  WEFT_ATTRIBUTES(axis)
};

struct Squeeze {
  Shape operator()(const Shapes& inputs) const;

  Axes axes;
  WEFT_ATTRIBUTES(axes)
};

/// Passes its input on, with or without its gradient.
struct Identity {
  DType dtype;
  bool passes_gradient = true;
  WEFT_ATTRIBUTES(dtype, passes_gradient)
};

}  // namespace detail

/// The same elements in another shape, in which one size may be -1 (`None`) to be worked out.
template <Storable T, Dim... Dims> Tensor<T> reshape(Tensor<T, Dims...> x, const Shape& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_reshape_to(detail::edge_of(x), shape, name));
}

/// The same elements in a static shape, as in `reshape<None, 28, 28>(x)`.
template <Dim First, Dim... Rest, Storable T, Dim... Dims> auto reshape(Tensor<T, Dims...> x, Name name = {}) {
  using Reshaped = detail::StaticReshape<Tensor<T, Dims...>, First, Rest...>;
  static_assert(Reshaped::possible, "weft: reshape needs the same number of elements, and at most one None");
  return detail::Handles::wrap<detail::TensorOf<T, Reshaped::shape>>(
      detail::add_reshape_to(detail::edge_of(x), {First, Rest...}, name));
}

/// Inserts an axis of size 1.
template <Storable T, Dim... Dims> Tensor<T> expand_dims(Tensor<T, Dims...> x, Dim axis, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::add_reshape("ExpandDims", {detail::edge_of(x)}, detail::ExpandDims{axis}, name));
}

/// Removes the listed axes, which must be of size 1, or else all axes of size 1.
template <Storable T, Dim... Dims>
Tensor<T> squeeze(Tensor<T, Dims...> x, const Axes& axes = Axes::all(), Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::add_reshape("Squeeze", {detail::edge_of(x)}, detail::Squeeze{axes}, name));
}

/// A new tensor with the value of `x`, to carry a name or control dependencies.
template <Storable T, Dim... Dims> Tensor<T, Dims...> identity(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::op_for(detail::Identity{dtype_of<T>}), {detail::edge_of(x)}, name);
}

/// The value of `x`, which gradients treat as a constant.
template <Storable T, Dim... Dims> Tensor<T, Dims...> stop_gradient(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::op_for(detail::Identity{dtype_of<T>, false}), {detail::edge_of(x)},
                                            name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/reshape.ipp"
#endif
