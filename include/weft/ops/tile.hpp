#pragma once

#include "weft/ops/arguments.hpp"
#include "weft/ops/shape_carrier.hpp"
#include "weft/ops/sources.hpp"

namespace weft {
namespace detail {

/// Broadcasts shape (a, 1, b) to (a, times, b).
struct RepeatMiddle {
  DType dtype;
  Dim times;
  WEFT_ATTRIBUTES(dtype, times)
};

Shape tiled_shape(const Shape& given, const IntegerList& multiples);

/// The shape of the second input, tiled.
struct TiledShape {
  Shape operator()(const Shapes& inputs) const { return tiled_shape(inputs[1], multiples); }

  IntegerList multiples;
  WEFT_ATTRIBUTES(multiples)
};

/// The shape (a, 1, b) of the second input once all axes after `axis` are tiled, with `axis` first among those of b.
struct AroundTiledAxis {
  Shape operator()(const Shapes& inputs) const;

  IntegerList multiples;
  int axis;
  WEFT_ATTRIBUTES(multiples, axis)
};

/// One broadcast for each axis that repeats, so that the gradient is a plain sum.
Edge add_tile(Edge x, const IntegerList& multiples, Name name);

// The same three steps for multiples that only a run knows. They are the shape of each one's last input, a carrier.

struct RepeatMiddleByCarrier {
  DType dtype;
  int axis;
  WEFT_ATTRIBUTES(dtype, axis)
};

struct TiledShapeByCarrier {
  Shape operator()(const Shapes& inputs) const;
};

struct AroundTiledAxisByCarrier {
  Shape operator()(const Shapes& inputs) const;

  int axis;
  WEFT_ATTRIBUTES(axis)
};

Edge add_listed_tile(Edge x, const IntegerArguments& multiples, Name name);

}  // namespace detail

/// Repeats `x` along each axis `i`, `multiples[i]` times.
template <Storable T, Dim... Dims>
Tensor<T> tile(Tensor<T, Dims...> x, const detail::IntegerList& multiples, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_tile(detail::edge_of(x), multiples, name));
}

/// `tile` by a vector tensor, or by a list with scalar tensors, as in `tile(x, {shape(y)[0], 1})`.
template <Storable T, Dim... Dims>
Tensor<T> tile(Tensor<T, Dims...> x, const detail::TensorIntegers& multiples, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_listed_tile(detail::edge_of(x), multiples, name));
}

/// Repeats `x` to fill a shape that it broadcasts to.
template <Storable T, Dim... Dims> Tensor<T> broadcast_to(Tensor<T, Dims...> x, const Shape& shape, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::op_for(detail::BroadcastTo{dtype_of<T>, shape}), {detail::edge_of(x)}, name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/tile.ipp"
#endif
