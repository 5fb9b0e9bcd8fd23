#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "weft/model/value_arrays.hpp"
#include "weft/ops/boolean_mask.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/one_hot.hpp"
#include "weft/ops/scatter.hpp"
#include "weft/ops/segment.hpp"
#include "weft/ops/slice_at.hpp"
#include "weft/ops/sort.hpp"
#include "weft/ops/top_k.hpp"
#include "weft/ops/unique.hpp"
#include "weft/ops/where.hpp"

// Ops that pick or replace elements by their positions.

namespace weft::detail::untyped {

/// The slices at `indices` along an axis. An index must not be negative; see `from_start`.
inline Value gather(const Value& x, const Value& indices, Dim axis = 0, Dim batch_dims = 0) {
  const Lookup lookup{axis, batch_dims};
  return add_gather(x.edge(), check_indices(index_edge(indices), x.edge(), lookup), lookup);
}

inline Value gather_nd(const Value& x, const Value& indices, Dim batch_dims = 0) {
  return add_gather_nd(x.edge(), index_edge(indices), batch_dims, {});
}

/// Indices of which the negative ones count from the end of an axis of `size`, all counted from its start.
inline Value from_start(const Value& indices, const Value& size) {
  const std::optional<IntegerList> known = known_integers(index_edge(indices));
  if (known && std::ranges::all_of(*known, [](Dim index) { return index >= 0; })) return indices;
  const Value wide = cast(indices, DType::int64);
  return where(wide < 0, wide + cast(size, DType::int64), wide);
}

/// The coordinates in `x` of the elements that `indices`, which has the rank of `x`, picks along an axis.
inline Value coordinates_along(const Value& x, const Value& indices, Dim axis) {
  indices.set_shape(Shape::unknown(x.rank()));
  std::vector<Value> coordinates;
  coordinates.reserve(max_rank);
  for (int each = 0; each < x.rank(); ++each) {
    coordinates.push_back(each == x.axis(axis) ? cast(index_edge(indices), DType::int64)
                                               : broadcast_like(positions_along(indices, each), indices));
  }
  return stack(coordinates, -1);
}

/// NumPy's `take_along_axis`, but along the other axes `indices` may be shorter than `x`, and does not broadcast.
inline Value gather_elements(const Value& x, const Value& indices, Dim axis) {
  return gather_nd(x, coordinates_along(x, indices, axis));
}

/// Ones in the shape of `x`, with `updates` multiplied in. Only a product of segments has the gradient of that.
inline Value products_at(const Value& x, const Value& indices, const Value& updates) {
  const Value table = add_reshape("Reshape", {x.edge(), index_edge(indices)}, MergedIndexedAxes{});
  const IntegerArgument rows(size_along(table, 0).edge());
  const auto op = []<class T>(T /*zero*/) { return op_for<T>(SegmentReduce{Combine::mul, false, false}); };
  return reshape_like(Value(add_segment_reduce(dispatch("Scatter", x.dtype(), numeric_dtypes, op), updates.edge(),
                                               add_nd_rows(indices.edge(), x.edge()), &rows, {})),
                      x);
}

/// A copy of `x` with `updates` combined into the slices at the coordinates along the last axis of `indices`.
inline Value scatter_nd(const Value& x, const Value& indices, const Value& updates, Combine how = Combine::update) {
  require_same_dtype(x, updates);
  if (how == Combine::mul) return x * products_at(x, indices, updates);
  const auto op = [&]<class T>(T /*zero*/) { return op_for<T>(Scatter{how}); };
  return add_scatter_nd(how == Combine::update ? dispatch("Scatter", x.dtype(), element_dtypes, op)
                                               : dispatch("Scatter", x.dtype(), numeric_dtypes, op),
                        x.edge(), index_edge(indices), updates.edge(), {});
}

/// The block of `size` that starts at `begin`; a size of -1 takes the rest of its axis.
inline Value slice(const Value& x, const Integers& begin, const Integers& size) {
  return add_slice(x.edge(), begin, size, {});
}

inline Value strided_slice(const Value& x, const IntegerList& begin, const IntegerList& end, const IntegerList& strides,
                           const SliceMasks& masks = {}) {
  return read_view(x.edge(), StridedSlice{begin, end, strides, masks});
}

/// Bounds of a slice that lie beyond any axis.
inline constexpr Dim past_last = std::numeric_limits<Dim>::max(), before_first = std::numeric_limits<Dim>::min();

/// Python's `start:stop:step` along one axis. Each of the three may be a scalar tensor.
inline Value slice_along(const Value& x, Dim axis, const ValueOrNumber& start, const ValueOrNumber& stop,
                         const ValueOrNumber& step = 1) {
  if (const std::optional<IntegerList> known = Integers{start, stop, step}.numbers()) {
    // An entry for each axis up to this one, or for an ellipsis and each axis from this one on.
    const Dim counted = x.has_rank() ? x.axis(axis) : axis;
    if (counted < -max_rank || counted >= max_rank) fail("axis ", axis, " is out of range");
    const auto entries = static_cast<std::size_t>(std::abs(counted) + 1), at = counted < 0 ? 1 : entries - 1;
    std::vector<Dim> begin(entries, 0), end(entries, past_last), strides(entries, 1);
    begin[at] = (*known)[0];
    end[at] = (*known)[1];
    strides[at] = (*known)[2];
    return strided_slice(x, begin, end, strides, {.ellipsis_mask = counted < 0 ? 1U : 0U});
  }
  const auto wide = [&](const ValueOrNumber& given) { return cast(given.in(x.graph(), DType::int64), DType::int64); };
  const Value size = size_along(x, axis);
  if (x.has_rank() && step.argument().known().value == 1) {
    const Value first = clip(from_start(wide(start), size), 0, size);
    std::vector<Value> sizes = sizes_of(x);
    std::vector<ValueOrNumber> begin(sizes.size(), 0);
    const auto at = static_cast<std::size_t>(x.axis(axis));
    begin[at] = first;
    sizes[at] = clip(from_start(wide(stop), size), first, size) - first;
    return slice(x, begin, carried(sizes));
  }
  // A step beyond the size takes one element at most, and is cut down so that nothing overflows.
  const Value stride = clip(wide(step), -size - 1, size + 1), lowest = clip(stride, -1, 0);
  const auto bound = [&](const ValueOrNumber& given) {
    return clip(from_start(wide(given), size), lowest, size + lowest);
  };
  const Value first = bound(start), count = maximum(-floordiv(first - bound(stop), stride), 0);
  return gather(x, first + range(count) * stride, axis);
}

/// A new axis of size `depth` that is the scalar `on` at each index, and `off` elsewhere.
inline Value one_hot(const Value& indices, const ValueOrNumber& depth, const Value& on, const Value& off,
                     Dim axis = -1) {
  require_same_dtype(on.set_shape({}), off.set_shape({}));
  if (may_need_gradient(on) || may_need_gradient(off)) {
    const auto truth = [&](int number) { return ValueOrNumber(number).in(on.graph(), DType::boolean); };
    return where(one_hot(indices, depth, truth(1), truth(0), axis), on, off);
  }
  const Length length = length_of(depth.argument());
  const Edges inputs = length.after({cast(indices, DType::int64).edge(), on.edge(), off.edge()});
  return add_value(op_for(OneHot{on.dtype(), length.number, axis}), to_values(inputs));
}

/// The positions at which a condition holds, one to a row.
inline Value true_positions(const Value& condition) {
  return add_value(op_for(TruePositions{}), {cast(condition, DType::boolean)});
}

inline Value boolean_mask(const Value& x, const Value& mask, Dim axis = 0) {
  return add_boolean_mask(x.edge(), edge_of(mask.as<bool>()), axis, {});
}

/// The int32 positions that sort `x` along an axis. Equal elements keep their order.
inline Value argsort(const Value& x, Dim axis = -1, Direction direction = Direction::ascending) {
  return add_typed("argsort", SortOrder{axis, direction}, numeric_dtypes, {x});
}

/// The distinct elements of a vector, numbered in the order in which they first occur. All three are int64.
struct Distinct {
  Value first_positions, numbers, counts;
};

inline Distinct distinct(const Value& x) {
  const DTypes<float, double, std::int32_t, std::int64_t, std::uint8_t, bool, std::string> all_dtypes{};
  const Node& node = *add_typed("Unique", NumberDistinct{DType::int64}, all_dtypes, {x}).edge()->node;
  return {node.output(0), node.output(1), node.output(2)};
}

/// The `k` largest elements along the last axis, and their int32 positions.
inline std::vector<Value> top_k(const Value& x, const ValueOrNumber& k) {
  const Length count = length_of(k.argument());
  const Value largest = add_typed("TopK", Largest{count.number}, numeric_dtypes, to_values(count.after({x.edge()})));
  return {largest, largest.edge()->node->output(1)};
}

}  // namespace weft::detail::untyped
