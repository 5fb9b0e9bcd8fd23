#pragma once

#include <cstdint>
#include <tuple>
#include <utility>

#include "weft/graph/gradients.hpp"
#include "weft/ops/loop_op.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/reshape.hpp"

namespace weft {
namespace detail {

/// The row-major position of each element of its input.
struct FlatIndices {};

/// The axes of the second input, then those of the third.
struct JoinedShapes {
  Shape operator()(const Shapes& inputs) const { return join_shapes(inputs[1], inputs[2]); }
};

}  // namespace detail

/// The derivative of each element of `y` by each element of `x`, in the shape of `y` followed by that of `x`. It is a
/// loop with one backward pass for each element of `y`, and zero if they are not connected.
template <Floating T, Dim... YDims, Floating U, Dim... XDims>
Tensor<U> jacobian(Tensor<T, YDims...> y, Tensor<U, XDims...> x, Name name = {}) {
  const detail::Edge target = detail::edge_of(y);
  const detail::Edge source = detail::edge_of(x);
  const detail::OpScope scope(target, name.value_or("jacobian"));
  const auto positions = detail::add_op<Tensor<std::int64_t>>(detail::op_for(detail::FlatIndices{}), {target}, {});
  const detail::Edge sequence = detail::add_reshape_to(detail::edge_of(positions), {None}, {});

  detail::LoopSpec spec;
  {
    detail::BodyBuilder builder(*target->node->graph);
    const auto row = detail::Handles::wrap<Scalar<std::int64_t>>(detail::slice_parameter(builder, sequence));
    const GradientOptions options{.grad_ys = {cast<T>(equal(positions, row))},
                                  .unconnected_gradients = UnconnectedGradients::zero};
    spec.body = builder.finish(detail::differentiate({target}, {source}, options, name.location()));
  }
  const detail::Edge rows = detail::add_loop(std::move(spec), {sequence}, {}).output();
  return detail::Handles::wrap<Tensor<U>>(
      detail::add_reshape("Reshape", {rows, target, source}, detail::JoinedShapes{}, scope.result()));
}

/// The second derivatives of the sum of `y`, in the shape of `x` twice over.
template <Floating T, Dim... YDims, Floating U, Dim... XDims>
Tensor<U> hessian(Tensor<T, YDims...> y, Tensor<U, XDims...> x, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(y), name.value_or("hessian"));
  return jacobian(std::get<0>(gradients(y, x, {.unconnected_gradients = UnconnectedGradients::zero})), x);
}

/// The Hessian of the sum of `y` times `vector`, which has the shape of `x`, at the cost of two backward passes.
template <Floating T, Dim... YDims, Floating U, Dim... XDims, detail::TensorOrValue V>
Tensor<U, XDims...> hessian_vector_product(Tensor<T, YDims...> y, Tensor<U, XDims...> x, const V& vector,
                                           Name name = {}) {
  const detail::OpScope scope(detail::edge_of(y), name.value_or("hessian_vector_product"));
  const Tensor<U> direction = detail::to_tensor<U>(*detail::edge_of(y)->node->graph, vector);
  direction.set_shape(x.shape(), name.location());
  const auto [slope] = gradients(y, x, {.unconnected_gradients = UnconnectedGradients::zero});
  return std::get<0>(
      gradients(slope, x, {.grad_ys = {direction}, .unconnected_gradients = UnconnectedGradients::zero}));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/jacobian.ipp"
#endif
