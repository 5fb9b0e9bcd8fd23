#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "weft/core/axes.hpp"
#include "weft/graph/operand.hpp"

// Ops that give the same memory another shape, or none at all.
namespace weft {
namespace detail {

inline Edge reshape_like(Edge x, Edge like);

/// The first input's elements, in a shape that a rule derives from the shapes of all inputs.
class Reshape final : public Op {
 public:
  using Rule = std::function<Shape(const Shapes&)>;

  Reshape(const char* op_type, DType dtype, Rule rule)
      : Op(op_type, {dtype}, {.uses = {Use::value, Use::shape}}), rule_(std::move(rule)) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape shape = rule_(inputs);
    if (shape.is_fully_defined() && inputs[0].is_fully_defined() && count_of(shape) != count_of(inputs[0])) {
      fail("cannot reshape ", inputs[0], " to ", shape);
    }
    return {shape};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override {
    backward.give(0, reshape_like(backward.upstream_edge(), backward.node().inputs[0]));
  }

 private:
  Rule rule_;
};

inline Edge add_reshape(const char* type, Edges inputs, Reshape::Rule rule, Name name = {}) {
  const DType dtype = inputs[0]->dtype;
  return add_node(make_op<Reshape>(type, dtype, std::move(rule)), std::move(inputs), name).output();
}

inline Edge reshape_like(Edge x, Edge like) {
  return add_reshape("Reshape", {x, like}, [](const Shapes& shapes) { return shapes[1]; });
}

/// A matrix whose rows run along the last axis of `x`.
inline Edge as_matrix(Edge x) {
  const auto rule = [](const Shapes& shapes) {
    return Shape{without_axis(shapes[0], -1).num_elements(), shapes[0][-1]};
  };
  return add_reshape("Reshape", {x}, rule);
}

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

inline Edge add_reshape_to(Edge x, const Shape& target, Name name) {
  const auto rule = [target](const Shapes& shapes) {
    const auto shape = try_reshape(shapes[0], target);
    if (!shape) fail("cannot reshape ", shapes[0], " to ", target);
    return *shape;
  };
  return add_reshape("Reshape", {x}, rule, name);
}

/// A shape with one more axis, which may also go after the last.
constexpr Shape with_new_axis(const Shape& shape, Dim axis, Dim size) {
  if (!shape.has_rank()) return shape;
  if (axis < -shape.rank() - 1 || axis > shape.rank()) fail("cannot insert axis ", axis, " into shape ", shape);
  const auto at = static_cast<int>(axis < 0 ? axis + shape.rank() + 1 : axis);
  return join_shapes(join_shapes(sub_shape(shape, 0, at), {size}), sub_shape(shape, at, shape.rank()));
}

inline Shape squeezed_shape(const Shape& shape, const Axes& axes) {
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

/// Passes its input on, with or without its gradient.
class Identity final : public Op {
 public:
  Identity(const char* op_type, DType dtype, bool passes_gradient)
      : Op(op_type, {dtype}), passes_gradient_(passes_gradient) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override {
    if (passes_gradient_) backward.give(0, backward.upstream_edge());
  }

 private:
  bool passes_gradient_;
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
  const auto rule = [axis](const detail::Shapes& shapes) { return detail::with_new_axis(shapes[0], axis, 1); };
  return detail::Handles::wrap<Tensor<T>>(detail::add_reshape("ExpandDims", {detail::edge_of(x)}, rule, name));
}

/// Removes the listed axes, which must be of size 1, or else all axes of size 1.
template <Storable T, Dim... Dims>
Tensor<T> squeeze(Tensor<T, Dims...> x, const Axes& axes = Axes::all(), Name name = {}) {
  const auto rule = [axes](const detail::Shapes& shapes) { return detail::squeezed_shape(shapes[0], axes); };
  return detail::Handles::wrap<Tensor<T>>(detail::add_reshape("Squeeze", {detail::edge_of(x)}, rule, name));
}

/// A new tensor with the value of `x`, to carry a name or control dependencies.
template <Storable T, Dim... Dims> Tensor<T, Dims...> identity(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::make_op<detail::Identity>("Identity", dtype_of<T>, true),
                                            {detail::edge_of(x)}, name);
}

/// The value of `x`, which gradients treat as a constant.
template <Storable T, Dim... Dims> Tensor<T, Dims...> stop_gradient(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::make_op<detail::Identity>("StopGradient", dtype_of<T>, false),
                                            {detail::edge_of(x)}, name);
}

}  // namespace weft
