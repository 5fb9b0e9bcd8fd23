#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>

#include "weft/onnx/export_translation.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/subscript.hpp"

// The ops that take indices. The checks of those are left to the runtime.
namespace weft::detail::to_onnx {

inline Views unchecked_indices(const Source& n) { return as_index(n[0]); }

/// The slices of `params`, which has the shape of `like`.
inline View looked_up(const Source& n, const View& params, Edge like, const Lookup& lookup) {
  const int rank = params.rank(), index_rank = n.rank(1);
  const int batch = lookup.batch_rank(n.edge(1)->shape), axis = lookup.axis_of(like->shape, n.edge(1)->shape);
  if (batch == 0) return gathered(params.value(), n[1], axis);
  // GatherND indexes the first axis after the batch, so the axes before the indexed one move behind it and back.
  const Value found = call("GatherND", {params.picked(moved_axis(rank, axis, batch)).value(), unsqueezed(n[1], {-1})},
                           {{"batch_dims", batch}});
  View result(found, rank - 1 + index_rank - batch);
  std::rotate(result.axes.begin() + batch, result.axes.begin() + index_rank,
              result.axes.begin() + index_rank + axis - batch);
  return result;
}

inline Views gathered_slices(const Source& n) {
  const Lookup& lookup = n.attrs<Gather>().lookup;
  if (lookup.batch_dims == 0) return gathered(n[0], n[1], lookup.axis.value_or(0));  // whatever the ranks
  return looked_up(n, n.view(0), n.edge(0), lookup);
}

/// Combines `updates` into the rows of a table, whose other axes have the sizes `row`. ONNX's ScatterND leaves open
/// what equal indices do, and ONNX Runtime's races on them.
inline Value scattered(Value table, const Values& row, Value rows, Value updates, Combine how) {
  constexpr std::array reductions{"none", "add", "add", "mul", "min", "max"};
  const Value indices = flattened(rows);
  Values sizes{shape_vector(indices)};
  sizes.insert(sizes.end(), row.begin(), row.end());
  const Value shape = listed(*table->graph, sizes);
  return call("ScatterElements",
              {table, expanded(unsqueezed(indices, axis_range(1, std::ssize(sizes))), shape),
               reshaped(how == Combine::sub ? -updates : updates, shape)},
              {{"reduction", reductions[static_cast<std::size_t>(how)]}});
}

inline Views summed_lookups(const Source& n) {
  const Edge like = n.edge(2);
  const Lookup& lookup = n.attrs<ScatterSum>().lookup;
  const Value zeros = filled(n.dtype(), n.shape(like), 0);
  if (n.rank(2) > 0 && lookup.axis_of(like->shape, n.edge(1)->shape) == 0)
    return scattered(zeros, n.sizes(like, 1), n[1], n[0], Combine::add);
  const View positions(reshaped(count_to(product(n.graph, n.sizes(like))), n.shape(like)), n.rank(2));
  return reshaped(scattered(flattened(zeros), {}, looked_up(n, positions, like, lookup).value(), n[0], Combine::add),
                  n.shape(like));
}

inline Views merged_coordinates(const Source& n) {
  const Edge indices = n.edge(0), params = n.edge(1);
  const auto batch = static_cast<int>(n.attrs<NdRows>().batch_dims);
  if (indices->shape[-1] == None)
    refuse_export("the number of coordinates in '", indices->name(), "' is unknown; use set_shape");
  const int end = batch + static_cast<int>(indices->shape[-1]);
  Values strides;
  for (int axis = batch; axis < end; ++axis) strides.push_back(product(n.graph, n.sizes(params, axis + 1, end)));
  const Value rows = reduced("ReduceSum", as_index(n[0]) * listed(n.graph, strides), {n.rank(0) - 1}, false);
  if (batch == 0) return rows;
  const Values sizes = n.sizes(indices, 0, batch);
  const Value batches = reshaped(count_to(product(n.graph, sizes)), listed(n.graph, sizes));
  return rows + unsqueezed(batches, axis_range(batch, n.rank(0) - 1)) *
                    as_scalar(product(n.graph, n.sizes(params, batch, end)));
}

inline Views sorted_segments(const Source& n) {
  return n.carrier(reduced("ReduceMax", joined({n.graph.integers({-1}), as_index(n[0])}, 0), {0}, true) + 1);
}

inline Views segment_reduction(const Source& n) {
  const auto [how, averages, is_sorted] = n.attrs<SegmentReduce>();
  const Values row = n.sizes(n.edge(0), n.rank(1));
  // The slices with negative ids go to one more segment, which is cut off.
  const Value count = n.size(n.edge(2), 0), ids = choose(n[1] < 0, as_scalar(count), n[1]);
  const auto combined = [&](Value data, const Values& sizes, Combine combine, double neutral) {
    Values all{count + 1};
    all.insert(all.end(), sizes.begin(), sizes.end());
    return sliced(scattered(filled(data->dtype, listed(n.graph, all), neutral), sizes, ids, data, combine), 0,
                  n.graph.integers({0}), count);
  };
  const double neutral = how == Combine::min ? infinity : how == Combine::max ? -infinity : how == Combine::mul ? 1 : 0;
  const Value result = combined(averages && !is_floating(n.dtype()) ? as_index(n[0]) : n[0], row, how, neutral);
  if (how == Combine::mul || (how == Combine::add && !averages)) return result;

  const Value members = unsqueezed(combined(filled(DType::int64, shape_vector(ids), 1), {}, Combine::add, 0),
                                   axis_range(1, std::ssize(row) + 1));
  if (averages) return cast_to(n.dtype(), result / cast_to(result->dtype, larger(members, 1)));
  const double largest =
      n.dtype() == DType::float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  return choose(members > 0, result, is_sorted ? 0 : how == Combine::min ? largest : -largest);
}

inline Views spread_segments(const Source& n) {
  const Value is_dropped = n[1] < 0;
  return choose(unsqueezed(is_dropped, axis_range(n.rank(1), n.rank(1) + n.rank(0) - 1)), 0,
                gathered(n[0], choose(is_dropped, 0, n[1])));
}

inline Views hot_positions(const Source& n) {
  const auto [dtype, depth, axis] = n.attrs<OneHot>();
  const int rank = n.rank(0) + 1;
  // ONNX's OneHot counts a negative index from the end.
  const Value is_hot = is_equal(unsqueezed(n[0], {-1}), count_to(n.length(depth, 3)));
  return View(choose(is_hot, n[1], n[2]), rank).picked(moved_axis(rank, rank - 1, axis < 0 ? axis + rank : axis));
}

inline Views true_positions(const Source& n) {
  if (n.rank(0) > 0) return View(call_as(DType::int64, "NonZero", {n[0]}), 2).picked({1, 0});
  return filled(DType::int64, joined({unsqueezed(as_index(n[0]), {0}), n.graph.integers({0})}, 0), 0);
}

inline Views rolled(const Source& n) {
  const Roll& roll = n.attrs<Roll>();
  const Dim axis = roll.axes.of_axis(roll.entry);
  const View x = n.view(0).storing({axis});
  const Value size = n.size(n.edge(0), axis), period = larger(size, 1);
  const Value shift = call("Mod", {gathered(flattened(as_index(n[1])), n.graph.literal(Dim{roll.entry})), period});
  const Value sources = roll.backwards ? count_to(size) + shift : count_to(size) - shift;
  return x.of(gathered(x.stored, call("Mod", {sources, period}), x.axis(axis)));
}

inline Views reversed_sequences(const Source& n) {
  const ReverseSequence& reverse = n.attrs<ReverseSequence>();
  const int rank = n.rank(0);
  Dims layout{normalize_axis(reverse.seq_axis, n.edge(0)->shape), normalize_axis(reverse.batch_axis, n.edge(0)->shape)};
  for (Dim axis = 0; axis < rank; ++axis) {
    if (axis != layout[0] && axis != layout[1]) layout.push_back(axis);
  }
  // ONNX Runtime leaves a sequence of length 0 unwritten. Reversing one step changes nothing either.
  const Value lengths = smaller(larger(as_index(n[1]), 1), n.size(n.edge(0), layout[0]));
  return View::laid_out(call("ReverseSequence", {n.view(0).picked(layout).value(), lengths}), layout, rank);
}

inline void add_indexing_rules(Rules& rules) {
  rules.add<CheckIndices>({"CheckIndices"}, unchecked_indices);
  rules.add<CheckSegments>({"CheckSegments"}, unchecked_indices);
  rules.add<RowIndex>({"RowIndex"}, [](const Source& n) -> Views {
    const Value index = as_index(n[0]);
    return choose(index < 0, index + as_scalar(n.size(n.edge(1), 0)), index);
  });
  rules.add<Gather>({"GatherV2"}, gathered_slices);
  rules.add<ScatterSum>({"GatherGrad"}, summed_lookups);
  rules.add<NdRows>({"NdRows"}, merged_coordinates);
  rules.add<Scatter>(
      {"TensorScatterAdd", "TensorScatterMax", "TensorScatterMin", "TensorScatterSub", "TensorScatterUpdate"},
      [](const Source& n) -> Views {
        return scattered(n[0], n.sizes(n.edge(0), 1), n[1], n[2], n.attrs<Scatter>().how);
      });
  rules.add<SortedSegments>({"SortedSegments"}, sorted_segments);
  rules.add<SegmentReduce>(
      {"SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum", "UnsortedSegmentMax",
       "UnsortedSegmentMean", "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum"},
      segment_reduction);
  rules.add<SpreadSegments>({"SpreadSegments"}, spread_segments);
  rules.add<OneHot>({"OneHot"}, hot_positions);
  rules.add<TruePositions>({"Where"}, true_positions);
  rules.add<Roll>({"Roll"}, rolled);
  rules.add<ReverseSequence>({"ReverseSequence"}, reversed_sequences);
}

}  // namespace weft::detail::to_onnx
