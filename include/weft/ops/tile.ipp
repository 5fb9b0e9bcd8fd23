#pragma once

#include <limits>

#include "weft/backend/kernel.hpp"
#include "weft/formula/scalar_loop.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/tile.hpp"

namespace weft {

namespace detail {

template <> class OpFor<RepeatMiddle> final : public OpWith<RepeatMiddle> {
 public:
  explicit OpFor(const RepeatMiddle& given) : OpWith(given, "Repeat", {given.dtype}, {.elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].with(1, attrs.times)}; }
  Kernel lower(const Binding& /*binding*/) const override { return Map{copy_loop(dtypes[0])}; }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

WEFT_INLINE Shape tiled_shape(const Shape& given, const IntegerList& multiples) {
  Shape shape = with_rank_of(given, multiples.size(), "multiples");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim times = multiples.of_axis(axis);
    if (times < 0 || (times > 0 && shape[axis] > std::numeric_limits<Dim>::max() / times)) {
      fail("cannot repeat axis ", axis, " of shape ", given, " ", times, " times");
    }
    if (shape[axis] != None || times == 0) shape = shape.with(axis, shape[axis] * times);
  }
  return shape;
}

WEFT_INLINE Shape AroundTiledAxis::operator()(const Shapes& inputs) const {
  const Shape tiled = tiled_shape(inputs[1], multiples);  // throws before anything is repeated
  return {sub_shape(inputs[1], 0, axis).num_elements(), 1,
          join_shapes({inputs[1][axis]}, sub_shape(tiled, axis + 1, tiled.rank())).num_elements()};
}

WEFT_INLINE Edge add_tile(Edge x, const IntegerList& multiples, Name name) {
  const OpScope scope(x, name.value_or("Tile"));
  Edge tiled = x;
  for (int axis = static_cast<int>(multiples.size()); axis-- > 0;) {
    const Dim times = multiples.of_axis(axis);
    if (times == 1) continue;
    const Edge rows = add_reshape("Reshape", {tiled, x}, AroundTiledAxis{multiples, axis});
    tiled = add_node(op_for(RepeatMiddle{x->dtype, times}), {rows}, {}).output();
  }
  return add_reshape("Reshape", {tiled, x}, TiledShape{multiples}, scope.result());
}

}  // namespace detail

}  // namespace weft
