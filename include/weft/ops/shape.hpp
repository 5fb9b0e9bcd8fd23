#pragma once

#include <cstdint>

#include "weft/ops/reshape.hpp"
#include "weft/ops/shape_carrier.hpp"
#include "weft/ops/sources.hpp"
#include "weft/ops/subscript.hpp"

// Shapes as tensors: those of a run, and ops that take one.
namespace weft {
namespace detail {

enum class Measure : std::uint8_t { shape, size, rank };

struct ShapeOf {
  Measure measure;
  WEFT_ATTRIBUTES(measure)
};

Edge add_listed_reshape(Edge x, const IntegerArguments& shape, Name name);

/// Repeats `x` to fill a listed shape. `result` names the last node, within the caller's scope.
Edge add_listed_broadcast(Edge x, const IntegerArguments& shape, Name result);

Edge add_listed_fill(DType dtype, const IntegerArguments& shape, double value, Name name);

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

/// `reshape` to a vector tensor, or to a list with scalar tensors, as in `reshape(x, {shape(x)[0], -1})`.
template <Storable T, Dim... Dims>
Tensor<T> reshape(Tensor<T, Dims...> x, const detail::TensorIntegers& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_listed_reshape(detail::edge_of(x), shape, name));
}

/// `broadcast_to` a vector tensor, or a list with scalar tensors.
template <Storable T, Dim... Dims>
Tensor<T> broadcast_to(Tensor<T, Dims...> x, const detail::TensorIntegers& shape, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("BroadcastTo"));
  return detail::Handles::wrap<Tensor<T>>(detail::add_listed_broadcast(detail::edge_of(x), shape, scope.result()));
}

/// `fill` for a shape that is a vector tensor, or a list with scalar tensors.
template <detail::TensorOrValue X>
Tensor<detail::ElementOf<X>> fill(const detail::TensorIntegers& shape, const X& value, Name name = {}) {
  using T = detail::ElementOf<X>;
  const detail::OpScope scope(shape.graph(), name.value_or("Fill"));
  const Scalar<T> scalar = detail::to_tensor<T>(shape.graph(), value, "value");
  return detail::Handles::wrap<Tensor<T>>(detail::add_listed_broadcast(detail::edge_of(scalar), shape, scope.result()));
}

/// `zeros` for a shape that is a vector tensor, or a list with scalar tensors.
template <Element T = float> Tensor<T> zeros(const detail::TensorIntegers& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_listed_fill(dtype_of<T>, shape, 0, name.value_or("zeros")));
}

/// `ones` for a shape that is a vector tensor, or a list with scalar tensors.
template <Element T = float> Tensor<T> ones(const detail::TensorIntegers& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_listed_fill(dtype_of<T>, shape, 1, name.value_or("ones")));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/shape.ipp"
#endif
