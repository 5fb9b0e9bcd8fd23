#pragma once

#include <limits>
#include <optional>
#include <vector>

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
  Kernel lower(const Binding& /*binding*/) const override { return Map::copy(dtypes[0]); }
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

template <> class OpFor<RepeatMiddleByCarrier> final : public OpWith<RepeatMiddleByCarrier> {
 public:
  explicit OpFor(const RepeatMiddleByCarrier& given)
      : OpWith(given, "RepeatByCarrier", {given.dtype}, {.uses = {Use::value, Use::shape}, .elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].with(1, inputs[1][attrs.axis])}; }
  Kernel lower(const Binding& binding) const override {
    if (binding.inputs[0] == binding.outputs[0]) return Alias{};
    return Map::copy(dtypes[0]);
  }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

WEFT_INLINE Shape TiledShapeByCarrier::operator()(const Shapes& inputs) const {
  const Shape& multiples = inputs[2];
  IntegerList known;
  for (const Dim times : multiples) known.push_back(times == None ? 1 : times);
  Shape shape = tiled_shape(inputs[1], known);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (multiples[axis] == None) shape = shape.with(axis, None);
  }
  return shape;
}

WEFT_INLINE Shape AroundTiledAxisByCarrier::operator()(const Shapes& inputs) const {
  if (!inputs[2].is_fully_defined()) return {None, 1, None};
  return AroundTiledAxis{std::vector<Dim>(inputs[2].begin(), inputs[2].end()), axis}(inputs);
}

WEFT_INLINE Edge add_listed_tile(Edge x, const IntegerArguments& multiples, Name name) {
  GraphStore& graph = *x->node->graph;
  const Scoped<Site> site(&graph, {site_of(graph, name.location())});
  if (const std::optional<IntegerList> numbers = multiples.numbers()) return add_tile(x, *numbers, name);
  const OpScope scope(x, name.value_or("Tile"));
  const Edge carrier = carrier_of(multiples, graph);
  const int rank = carrier->shape.has_rank() ? carrier->shape.rank() : x->shape.rank();
  if (rank < 0) fail_in(graph, "tile needs the rank of its input or the length of the multiples; use set_shape");
  refine_shape(carrier, Shape::unknown(rank), site_of(graph, {}));
  Edge tiled = x;
  for (int axis = rank; axis-- > 0;) {
    if (carrier->shape[axis] == 1) continue;
    const Edge rows = add_reshape("Reshape", {tiled, x, carrier}, AroundTiledAxisByCarrier{axis});
    tiled = add_node(op_for(RepeatMiddleByCarrier{x->dtype, axis}), {rows, carrier}, {}).output();
  }
  return add_reshape("Reshape", {tiled, x, carrier}, TiledShapeByCarrier{}, scope.result());
}

}  // namespace detail

}  // namespace weft
