#pragma once

#include <cstdint>

#include "weft/ops/reshape.hpp"
#include "weft/ops/sources.hpp"

// Shapes as tensors: those of a run, and ops that take one.
namespace weft {
namespace detail {

enum class Measure : std::uint8_t { shape, size, rank };

struct ShapeOf {
  Measure measure;
  WEFT_ATTRIBUTES(measure)
};

/// A tensor of the shape that the first input lists, for ops that read only shapes; its memory is never touched. If
/// there is a second input, one size may be -1, so that the two have equally many elements.
struct WithShape {};

/// A tensor whose shape is the value of `shape`. For `shape(x)` that is `x`, which keeps all that the graph knows.
template <class Size> Edge shaped_as(Edge shape, Edge reshaped = nullptr) {
  const Node& node = *shape->node;
  if (node.op->is<ShapeOf>() && shape->shape.rank() == 1) {
    shape->feedable = false;
    return node.inputs[0];
  }
  const Edges inputs = reshaped == nullptr ? Edges{shape} : Edges{shape, reshaped};
  return add_node(op_for<Size>(WithShape{}), inputs, "shape").output();
}

template <class T, class Size> Tensor<T> filled_as(Edge shape, double value, Name name) {
  const OpScope scope(shape, name);
  const Edge scalar = add_scalar(*shape->node->graph, dtype_of<T>, value);
  return Handles::wrap<Tensor<T>>(broadcast_like(scalar, shaped_as<Size>(shape), scope.result()));
}

}  // namespace detail

/// The sizes that the axes of `x` have in a run.
template <Index Out = std::int32_t, Storable T, Dim... Dims>
Tensor<Out, None> shape(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<Out, None>>(detail::op_for<Out>(detail::ShapeOf{detail::Measure::shape}),
                                           {detail::edge_of(x)}, name);
}

/// The number of elements that `x` has in a run.
template <Index Out = std::int32_t, Storable T, Dim... Dims> Scalar<Out> size(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Scalar<Out>>(detail::op_for<Out>(detail::ShapeOf{detail::Measure::size}), {detail::edge_of(x)},
                                     name);
}

/// The number of axes that `x` has in a run.
template <Storable T, Dim... Dims> Scalar<std::int32_t> rank(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Scalar<std::int32_t>>(detail::op_for<std::int32_t>(detail::ShapeOf{detail::Measure::rank}),
                                              {detail::edge_of(x)}, name);
}

/// The same elements in the shape that a tensor lists, in which one size may be -1 to be worked out.
template <Storable T, Dim... Dims, Index Size, Dim... Rank>
Tensor<T> reshape(Tensor<T, Dims...> x, Tensor<Size, Rank...> shape, Name name = {}) {
  const detail::Edge input = detail::edge_of(x);
  const detail::OpScope scope(input, name.value_or("Reshape"));
  return detail::Handles::wrap<Tensor<T>>(
      detail::reshape_like(input, detail::shaped_as<Size>(detail::edge_of(shape), input), scope.result()));
}

/// Repeats `x` to fill the shape that a tensor lists.
template <Storable T, Dim... Dims, Index Size, Dim... Rank>
Tensor<T> broadcast_to(Tensor<T, Dims...> x, Tensor<Size, Rank...> shape, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("BroadcastTo"));
  return detail::Handles::wrap<Tensor<T>>(
      detail::broadcast_like(detail::edge_of(x), detail::shaped_as<Size>(detail::edge_of(shape)), scope.result()));
}

/// A tensor of the shape that a tensor lists, which is `value` throughout.
template <Index Size, Dim... Rank, detail::TensorOrValue X>
Tensor<detail::ElementOf<X>> fill(Tensor<Size, Rank...> shape, const X& value, Name name = {}) {
  using T = detail::ElementOf<X>;
  const detail::Edge sizes = detail::edge_of(shape);
  const detail::OpScope scope(sizes, name.value_or("Fill"));
  const Scalar<T> scalar = detail::to_tensor<T>(*sizes->node->graph, value, "value");
  return detail::Handles::wrap<Tensor<T>>(
      detail::broadcast_like(detail::edge_of(scalar), detail::shaped_as<Size>(sizes), scope.result()));
}

/// Zeros in the shape that a tensor lists.
template <Element T = float, Index Size, Dim... Rank> Tensor<T> zeros(Tensor<Size, Rank...> shape, Name name = {}) {
  return detail::filled_as<T, Size>(detail::edge_of(shape), 0, name.value_or("zeros"));
}

/// Ones in the shape that a tensor lists.
template <Element T = float, Index Size, Dim... Rank> Tensor<T> ones(Tensor<Size, Rank...> shape, Name name = {}) {
  return detail::filled_as<T, Size>(detail::edge_of(shape), 1, name.value_or("ones"));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/shape.ipp"
#endif
