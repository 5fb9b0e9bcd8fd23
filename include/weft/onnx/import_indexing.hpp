#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"

// The ops that pick or replace elements by their positions, which count from the end if they are negative.

namespace weft::detail::onnx {

/// ONNX slices as Python does, but a backward slice that starts before the first element still takes that.
inline ValueOrNumber clamped_start(const Value& x, Dim axis, const ValueOrNumber& start, const ValueOrNumber& step) {
  if (step.argument().known().value > 0 || start.argument().known().value >= -1) return start;
  return maximum(start, -size_along(x, axis));
}

/// Without the rank, the axes are sliced one at a time.
inline Value slice_unranked(Value x, const Value& starts, const Value& ends, const Value& axes, const Value& steps) {
  const std::vector<ValueOrNumber> first = entries_of(starts), last = entries_of(ends.set_shape(starts.shape()));
  const auto step =
      steps.has_value() ? entries_of(steps.set_shape(starts.shape())) : std::vector<ValueOrNumber>(first.size(), 1);
  const std::optional<IntegerList> listed =
      known_integers(axes.has_value() ? axes.set_shape(starts.shape()) : range(first.size()));
  if (!listed) fail<UnimplementedError>("its axes or its input's rank must be known before a run");
  for (std::size_t i = 0; i < first.size(); ++i)
    x = slice_along(x, (*listed)[i], clamped_start(x, (*listed)[i], first[i], step[i]), last[i], step[i]);
  return x;
}

inline Values import_slice(const OnnxNode& n) {
  Value x = n[0];
  const Value starts = list_argument(n, "starts", 1, 10), ends = list_argument(n, "ends", 2, 10);
  const Value axes = list_argument(n, "axes", 3, 10), steps = list_argument(n, "steps", 4, 10);
  if (!starts.has_value() || !ends.has_value()) fail("it needs both starts and ends");
  if (!x.has_rank()) return slice_unranked(x, starts, ends, axes, steps);
  const auto first = for_each_axis(x, starts, axes, 0), last = for_each_axis(x, ends, axes, past_last),
             step = for_each_axis(x, steps, axes, 1);
  // The axes whose bounds the graph knows are sliced first, and together.
  StridedSlice known;
  std::vector<std::size_t> unknown;
  std::vector<ValueOrNumber> start;
  bool takes_all = true;
  const IntegerList all{0, past_last, 1};
  for (std::size_t i = 0; i < first.size(); ++i) {
    start.push_back(clamped_start(x, static_cast<Dim>(i), first[i], step[i]));
    const std::optional<IntegerList> numbers = Integers{start[i], last[i], step[i]}.numbers();
    if (!numbers) unknown.push_back(i);
    const IntegerList& bounds = numbers ? *numbers : all;
    known.begin.push_back(bounds[0]);
    known.end.push_back(bounds[1]);
    known.strides.push_back(bounds[2]);
    takes_all = takes_all && bounds == all;
  }
  if (!takes_all) x = read_view(x.edge(), known);
  for (const std::size_t i : unknown) x = slice_along(x, static_cast<Dim>(i), start[i], last[i], step[i]);
  return x;
}

/// Input 1, as positions along an axis of input 0.
inline Value positions_in(const OnnxNode& n, Dim axis) { return from_start(n[1], size_along(n[0], axis)); }

/// Input 1, as coordinates in the axes of input 0 from `first` on.
inline Value coordinates_in(const OnnxNode& n, Dim first) {
  return from_start(n[1], slice_along(shape_of(n[0]), 0, first, size_along(n[1], -1) + first));
}

inline Value scatter_as_asked(const OnnxNode& n, const Value& coordinates) {
  constexpr std::array combinations{Combine::update, Combine::add, Combine::mul, Combine::max, Combine::min};
  const std::size_t choice = choice_of(n, "reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (choice < combinations.size()) return scatter_nd(n[0], coordinates, n[2], combinations[choice]);
  // The mean counts the element that was there. Integers are summed in 64 bits, and round down.
  const DType dtype = n[0].dtype(), wide = is_floating(dtype) ? dtype : DType::int64;
  const Value x = cast(n[0], wide), updates = cast(n[2], wide);
  const Value sum = scatter_nd(x, coordinates, updates, Combine::add);
  const Value count = scatter_nd(ones_like(x), coordinates, ones_like(updates), Combine::add);
  return cast(is_floating(dtype) ? sum / count : floordiv(sum, count), dtype);
}

inline Values import_scatter_elements(const OnnxNode& n) {
  const Dim axis = n.attr<Dim>("axis", 0);
  return scatter_as_asked(n, coordinates_along(n[0], positions_in(n, axis), axis));
}

/// Writes new steps into a cache, from a position of its own for each example.
inline Values import_tensor_scatter(const OnnxNode& n) {
  const Value cache = n[0], update = n[1].set_shape(Shape::unknown(cache.rank()));
  const int axis = cache.axis(n.attr<Dim>("axis", -2));
  if (axis == 0) fail("the steps cannot run along the batch axis");
  Value first = n.has(2) ? cast(index_edge(n[2]), DType::int64).set_shape({None}) : integers({0});
  while (first.rank() <= axis) first = expand_dims(first, -1);
  Value steps = first + range(size_along(update, axis));
  if (choice_of(n, "mode", {"linear", "circular"}) == 1) steps = floormod(steps, size_along(cache, axis));
  std::vector<Value> leading = sizes_of(update);
  leading.resize(static_cast<std::size_t>(axis) + 1);
  steps = broadcast_to(steps, leading);
  return scatter_nd(cache, coordinates_along(steps, steps, axis), update);
}

inline Values import_one_hot(const OnnxNode& n) {
  const std::optional<double> constant = known_scalar(n[1]);
  const Value depth = constant ? scalar(DType::int64, convert<Dim>(*constant)) : scalar_argument(n, 1);
  const Value indices = cast(n[0], DType::int64), values = n[2].set_shape({2});
  return one_hot(n.opset() < 11 ? indices : from_start(indices, depth), depth, element(values, 1), element(values, 0),
                 n.attr<Dim>("axis", -1));
}

inline void add_indexing_ops(OnnxTable& table) {
  table["Slice"] = &import_slice;
  table["Gather"] = [](const OnnxNode& n) -> Values {
    const Dim axis = n.attr<Dim>("axis", 0);
    return gather(n[0], positions_in(n, axis), axis);
  };
  table["GatherElements"] = [](const OnnxNode& n) -> Values {
    const Dim axis = n.attr<Dim>("axis", 0);
    return gather_elements(n[0], positions_in(n, axis), axis);
  };
  table["GatherND"] = [](const OnnxNode& n) -> Values {
    const Dim batch_dims = n.attr<Dim>("batch_dims", 0);
    return gather_nd(n[0], coordinates_in(n, batch_dims), batch_dims);
  };
  table["Scatter"] = &import_scatter_elements;
  table["ScatterElements"] = &import_scatter_elements;
  table["ScatterND"] = [](const OnnxNode& n) -> Values { return scatter_as_asked(n, coordinates_in(n, 0)); };
  table["TensorScatter"] = &import_tensor_scatter;
  table["OneHot"] = &import_one_hot;
  table["NonZero"] = [](const OnnxNode& n) -> Values { return transpose(true_positions(n[0])); };
  table["Compress"] = [](const OnnxNode& n) -> Values {
    const Value kept = flatten(true_positions(n[1].set_shape({None})));
    return n.has_attr("axis") ? gather(n[0], kept, n.attr<Dim>("axis")) : gather(flatten(n[0]), kept);
  };
}

}  // namespace weft::detail::onnx
