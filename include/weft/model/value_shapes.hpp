#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/graph/broadcasting.hpp"
#include "weft/model/computed_shape.hpp"
#include "weft/model/value_reductions.hpp"
#include "weft/ops/range.hpp"
#include "weft/ops/reshape.hpp"
#include "weft/ops/shape.hpp"
#include "weft/ops/shape_carrier.hpp"
#include "weft/ops/slice.hpp"
#include "weft/ops/sources.hpp"

// Shapes as int64 tensors, and the ops that take one.

namespace weft::detail::untyped {

inline Value measure(const Value& x, Measure what, DType dtype) {
  const auto op = [&]<class T>(T /*zero*/) { return op_for<T>(ShapeOf{what}); };
  return add_value(dispatch("Shape", dtype, index_dtypes, op), {x});
}
inline Value shape_of(const Value& x, DType dtype = DType::int64) { return measure(x, Measure::shape, dtype); }
inline Value element_count(const Value& x, DType dtype = DType::int64) { return measure(x, Measure::size, dtype); }
inline Value rank_of(const Value& x, DType dtype = DType::int64) { return measure(x, Measure::rank, dtype); }

/// Element `i` of a vector as a scalar; a negative `i` counts from the end.
inline Value element(const Value& vector, Dim i) {
  return read_view(vector.edge(), StridedSlice{{i}, {0}, {1}, {.shrink_axis_mask = 1}});
}

/// The size of an axis as a scalar, which is a constant if the graph knows it.
inline Value size_along(const Value& x, Dim axis) {
  const Dim size = x.size(axis);
  return size == None ? element(shape_of(x), axis) : ValueOrNumber(size).in(x.graph(), DType::int64);
}

/// `size_along` for each axis.
inline std::vector<Value> sizes_of(const Value& x) {
  std::vector<Value> sizes;
  sizes.reserve(max_rank);
  for (int axis = 0; axis < x.rank(); ++axis) sizes.push_back(size_along(x, axis));
  return sizes;
}

/// The shape that these sizes list, if the graph knows them all.
inline std::optional<Shape> known_shape(const Integers& sizes) {
  const std::optional<IntegerList> numbers = sizes.numbers();
  return numbers ? std::optional(Shape(*numbers)) : std::nullopt;
}

/// The same sizes, as the shape of a carrier. An op that is given these starts no stage if they follow from shapes.
inline Integers carried(const Integers& sizes) {
  return sizes.numbers() ? sizes : Integers(shape_of(computed_carrier(sizes, sizes.graph())));
}

inline Value identity(const Value& x) { return add_value(op_for(Identity{x.dtype()}), {x}); }
inline Value stop_gradient(const Value& x) { return add_value(op_for(Identity{x.dtype(), false}), {x}); }

/// One size may be -1, to be worked out.
inline Value reshape(const Value& x, const Integers& sizes) {
  if (const std::optional<Shape> shape = known_shape(sizes)) return add_reshape_to(x.edge(), *shape, {});
  return detail::reshape_like(x.edge(), computed_carrier(sizes, x.graph(), x.edge()));
}
inline Value flatten(const Value& x) { return reshape(x, {-1}); }
inline Value reshape_like(const Value& x, const Value& like) { return detail::reshape_like(x.edge(), like.edge()); }
inline Value expand_dims(const Value& x, Dim axis) { return add_reshape("ExpandDims", {x.edge()}, ExpandDims{axis}); }
inline Value squeeze(const Value& x, const Axes& axes = Axes::all()) {
  return add_reshape("Squeeze", {x.edge()}, Squeeze{axes});
}

/// Repeats `x` to fill a shape that it broadcasts to.
inline Value broadcast_to(const Value& x, const Integers& sizes) {
  if (const std::optional<Shape> shape = known_shape(sizes))
    return add_value(op_for(BroadcastTo{x.dtype(), *shape}), {x});
  return detail::broadcast_like(x.edge(), computed_carrier(sizes, x.graph()));
}
inline Value broadcast_like(const Value& x, const Value& like) { return detail::broadcast_like(x.edge(), like.edge()); }

/// A tensor that is the scalar `value` throughout.
inline Value fill(const Integers& sizes, const Value& value) { return broadcast_to(value.set_shape({}), sizes); }
inline Value zeros(const Integers& sizes, DType dtype) {
  return fill(sizes, ValueOrNumber(0).in(sizes.graph(), dtype));
}
inline Value ones(const Integers& sizes, DType dtype) { return fill(sizes, ValueOrNumber(1).in(sizes.graph(), dtype)); }
inline Value full_like(const Value& x, const ValueOrNumber& value) { return broadcast_like(scalar_like(x, value), x); }
inline Value zeros_like(const Value& x) { return full_like(x, 0); }
inline Value ones_like(const Value& x) { return full_like(x, 1); }

/// The numbers from `start` up to but not including `limit`, in the dtype of the tensors among the three, or in int64.
inline Value range(const ValueOrNumber& start, const ValueOrNumber& limit, const ValueOrNumber& delta = 1) {
  Value like;
  for (const ValueOrNumber& each : {delta, limit, start}) like = each.tensor().has_value() ? each.tensor() : like;
  if (!like.has_value()) like = scalar(DType::int64, start);
  const std::vector<Value> inputs{scalar_like(like, start), scalar_like(like, limit), scalar_like(like, delta)};
  for (const Value& input : inputs) require_same_dtype(like, input);
  const Dim length = is_index(like.dtype()) ? known_range_length(to_edges(inputs)) : None;
  return add_typed("Range", Progression{length}, numeric_dtypes, inputs);
}

/// The int64 numbers from 0 up to but not including `count`. Unlike a `Range` node, this starts no stage if the count
/// follows from shapes.
inline Value range(const ValueOrNumber& count) {
  const std::optional<Dim> known = count.argument().known().value;
  return known ? range(0, *known) : cumsum(ones({count}, DType::int64), 0, true);
}

/// The positions along an axis of `x` as int64, in a shape that broadcasts to that of `x`.
inline Value positions_along(const Value& x, Dim axis) {
  Value positions = range(size_along(x, axis));
  for (Dim later = axis < 0 ? -1 - axis : x.rank() - 1 - axis; later > 0; --later)
    positions = expand_dims(positions, -1);
  return positions;
}

}  // namespace weft::detail::untyped
