#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>

#include "weft/model/reshaped_sizes.hpp"
#include "weft/onnx/export_translation.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/check_numerics.hpp"
#include "weft/ops/custom_gradient.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/row_gradient.hpp"
#include "weft/rnn/flat_cell.hpp"
#include "weft/variable/variable_ops.hpp"

// Sources, shapes, and the ops that reshape, repeat, join and split.
namespace weft::detail::to_onnx {

inline Views passed_on(const Source& n) { return n.translation.view(n.edge(0)); }

inline Views constant_value(const Source& n) {
  constexpr Dim largest_literal = 64;
  const bool is_literal = n.dtype() == DType::string || n.node.output()->shape.num_elements() <= largest_literal;
  return is_literal ? n.graph.literal(value_of_constant(n.node)) : n.graph.weight(n.node);
}

inline Views measured(const Source& n) {
  const Measure measure = n.attrs<ShapeOf>().measure;
  const Value shape = n.shape(n.edge(0));
  if (measure == Measure::shape) return cast_to(n.dtype(), shape);
  return cast_to(n.dtype(),
                 measure == Measure::rank ? call("Size", {shape}) : as_scalar(product(n.graph, n.sizes(n.edge(0)))));
}

/// Whether one of the sizes that a `WithShape` lists may be -1, to be worked out from its second input.
inline bool is_open_carrier(const Node& node) {
  const OpAttributes attributes = node.op->attributes();
  for (const OpAttribute& attribute : attributes.list()) {
    if (attribute.name == "reshapes") return attribute.words[0] != 0;  // that of a ComputedShape
  }
  return node.inputs.size() == 2;
}

inline Views listed_shape(const Source& n) {
  const Value sizes = as_index(n[0]);
  return is_open_carrier(n.node) ? reshaped(n[1], sizes) : n.carrier(sizes);
}

inline Views borrowed_shape(const Source& n) {
  const BorrowedShape& borrowed = n.attrs<BorrowedShape>();
  const Shape& shape = n.node.output()->shape;
  Values sizes;
  bool is_open = false;
  for (int i = 0; i < shape.rank(); ++i) {
    const Dim source = borrowed.sources.of_axis(i), plus = borrowed.numbers.of_axis(i);
    if (shape[i] != None || source < 0) {
      sizes.push_back(n.graph.integers({shape[i]}));
      is_open = is_open || shape[i] == None;
    } else {
      const Value lent = n.size(n.edge(static_cast<std::size_t>(source)), borrowed.axes.of_axis(i));
      sizes.push_back(plus == 0 ? lent : lent + plus);
    }
  }
  return is_open ? reshaped(n[0], listed(n.graph, sizes)) : n.carrier(listed(n.graph, sizes));
}

/// A reshape that only adds or drops axes of size 1 needs no op yet.
inline std::optional<View> with_other_unit_axes(const Source& n) {
  const Shape &from = n.edge(0)->shape, &to = n.node.output()->shape;
  if (!from.has_rank() || !to.has_rank()) return std::nullopt;
  // Sizes that only a run knows are sure to stay if there is only one, or if the rule says so.
  const bool keeps_sizes = n.node.op->is<ExpandDims>() || n.node.op->is<Squeeze>();
  if (!keeps_sizes && (std::count(from.begin(), from.end(), None) > 1 || std::count(from.begin(), from.end(), 0) > 0))
    return std::nullopt;
  const auto* const squeeze = n.node.op->as<Squeeze>();
  const unsigned squeezed_axes = squeeze != nullptr && !squeeze->axes.is_all() ? squeeze->axes.mask_for(from) : 0;
  Dims axes;
  int next = 0;
  const auto skip_units = [&] {
    while (next < from.rank() && (from[next] == 1 || has_axis(squeezed_axes, next))) ++next;
  };
  for (const Dim size : to) {
    if (size != 1) skip_units();
    const bool matches = next < from.rank() && from[next] == size;
    if (!matches && size != 1) return std::nullopt;
    axes.push_back(matches ? next++ : View::inserted);
  }
  skip_units();
  return next == from.rank() ? std::optional(n.view(0).picked(axes)) : std::nullopt;
}

/// Whether a carrier was written as the reshape of `x` that it stands for.
inline bool is_reshape_of(const Source& n, Edge carrier, Edge x) {
  const Node& node = *carrier->node;
  const bool reshapes = node.op->is<WithShape>()
                            ? node.inputs.size() > 1 && node.inputs[1] == x
                            : node.op->is<BorrowedShape>() && !node.inputs.empty() && node.inputs[0] == x;
  return reshapes && !n.translation.carried_shapes.contains(carrier);
}

inline Views any_reshape(const Source& n) {
  const Op& op = *n.node.op;
  if (only_checks_shape(n.node)) return passed_on(n);
  if (const auto* tiled = op.as<TiledShape>()) return with_list("Tile", n[1], tiled->multiples);
  if (op.is<TiledShapeByCarrier>()) return call("Tile", {n[1], n.shape(n.edge(2))});
  if (const std::optional<View> view = with_other_unit_axes(n)) return *view;
  if (op.is<SecondShape>() && is_reshape_of(n, n.edge(1), n.edge(0))) return n[1];
  if (op.is<SecondShape>()) return reshaped(n[0], n.shape(n.edge(1)));
  if (const auto* expand = op.as<ExpandDims>()) return unsqueezed(n[0], {expand->axis});
  if (const auto* squeeze = op.as<Squeeze>())
    return squeeze->axes.is_all() ? call("Squeeze", {n[0]}) : squeezed(n[0], squeeze->axes.list());
  Values sizes;
  for (const SizeProduct& size : reshaped_sizes(n.node)) {
    Values factors;
    for (const auto& [tensor, axis] : size.axes) factors.push_back(n.size(tensor, axis));
    if (size.factor != 1) factors.push_back(n.graph.integers({size.factor}));
    sizes.push_back(product(n.graph, factors));
  }
  return reshaped(n[0], listed(n.graph, sizes));
}

inline Views broadcast_value(const Source& n) {
  const Edge like = n.node.op->is<BroadcastLike>() ? n.edge(1) : n.node.output();
  // ONNX Runtime takes an Expand from size 1 to size 0 for one that changes nothing.
  if (like->shape.num_elements() == 0) return n.graph.literal({n.dtype(), like->shape});
  return expanded(n[0], n.shape(like));
}

inline Views repeated_middle(const Source& n) {
  const auto* const repeat = n.node.op->as<RepeatMiddle>();
  const Value one = n.graph.integers({1});
  const Value times =
      repeat != nullptr ? n.graph.integers({repeat->times}) : n.size(n.edge(1), n.attrs<RepeatMiddleByCarrier>().axis);
  return expanded(n[0], listed(n.graph, {one, times, one}));
}

inline Views concatenation(const Source& n) {
  const Seam seam = n.attrs<Join>().seam;
  const Shape& shape = n.node.output()->shape;
  Views parts = n.views();
  if (!std::all_of(parts.begin(), parts.end(), [](const View& part) { return part.has_rank(); })) {
    Values dense = parts.values();
    for (Value& part : dense) part = unsqueezed(part, seam.is_stacked ? Dims{seam.axis} : Dims{});
    return joined(dense, seam.axis);
  }
  const int axis = normalize_axis(seam.axis, shape);
  for (View& part : parts) {
    if (seam.is_stacked) part.axes.insert(part.axes.begin() + axis, View::inserted);
  }
  const CommonLayout layout(parts, true);
  const View whole = layout.of(layout.operands[0]);
  return whole.of(joined(layout.operands, whole.axis(axis)));
}

inline Views parts_of(const Source& n) {
  const auto& [dtype, cut, seam, count, given] = n.attrs<Split>();
  if (n.node.outputs.empty()) return {};
  const View whole = n.view(0).storing({seam.axis});
  const Dim axis = whole.axis(seam.axis);
  Values sizes;
  for (const Output& part : n.node.outputs) {
    const Dim known = seam.is_stacked ? 1 : size_along(part.shape, seam.axis);
    if (known != None) {
      sizes.push_back(n.graph.integers({known}));
    } else if (cut == Split::Cut::like_inputs) {
      sizes.push_back(n.size(n.edge(sizes.size() + 1), seam.axis));
    } else {
      const Value length = n.size(n.edge(0), seam.axis);
      // The one part that takes the rest has the size -1.
      sizes.push_back(cut == Split::Cut::equal ? length / count
                                               : length - (std::accumulate(given.begin(), given.end(), Dim{1})));
    }
  }
  Views parts;
  for (const Value part :
       n.graph.add("Split", {whole.stored, listed(n.graph, sizes)}, n.node.op->dtypes, {{"axis", axis}})) {
    View& view = parts.emplace_back(whole.of(part));
    if (seam.is_stacked) std::erase(view.axes, axis);
  }
  return parts;
}

inline Views progression(const Source& n) {
  if (n.dtype() != DType::uint8) return call("Range", {n[0], n[1], n[2]});
  return cast_to(n.dtype(), call("Range", {as_index(n[0]), as_index(n[1]), as_index(n[2])}));
}

inline Views numbered_rows(const Source& n) {
  const Value end = n[0] + as_scalar(n.size(n.edge(1), 0));
  return Values{call("Range", {n[0], end, n.graph.literal(Dim{1})}), end};
}

inline Views zero_state(const Source& n) {
  const ZeroState& state = n.attrs<ZeroState>();
  return filled(n.dtype(), listed(n.graph, {n.size(n.edge(0), state.batch_axis), n.graph.integers({state.width})}), 0);
}

inline Views example_shape(const Source& n) {
  if (n.node.inputs.size() == 1) return n.carrier(listed(n.graph, n.sizes(n.edge(0), 1)));
  return n.carrier(listed(n.graph, {n.size(n.edge(1), 0), n.shape(n.edge(0))}));
}

inline void add_array_rules(Rules& rules) {
  rules.add<Const>({"Const"}, constant_value);
  rules.add<VariableOp>({"VariableV2"}, [](const Source& n) -> Views { return n.graph.weight(n.node); });
  rules.add<NoOp>({"NoOp"}, [](const Source& /*n*/) { return Views{}; });
  rules.add<Identity>({"Identity", "StopGradient"}, passed_on);
  rules.add<PlaceholderWithDefault>({"PlaceholderWithDefault"}, passed_on);
  rules.add<ReadVariable>({"ReadVariableOp"}, passed_on);
  rules.add<InitializedValue>({"InitializedValue"}, passed_on);
  rules.add<CustomGradient>({"CustomGradient"}, passed_on);
  rules.add<CheckNumerics>({"CheckNumerics"}, passed_on);
  rules.add<DropoutRate>({"DropoutRate"}, passed_on);
  rules.add_named("Print", passed_on);

  rules.add<ShapeOf>({"Rank", "Shape", "Size"}, measured);
  rules.add<WithShape>({"WithShape"}, listed_shape);
  rules.add<BorrowedShape>({"BorrowedShape"}, borrowed_shape);
  rules.add<ExampleShape>({"ExampleShape"}, example_shape);
  rules.add([](const Node& node) { return dynamic_cast<const Reshape*>(node.op.get()) != nullptr; },
            {"EnsureShape", "ExpandDims", "Reshape", "Squeeze"}, any_reshape);

  rules.add<BroadcastTo>({"BroadcastTo", "Fill"}, broadcast_value);
  rules.add<BroadcastLike>({"BroadcastLike"}, broadcast_value);
  rules.add<RepeatMiddle>({"Repeat"}, repeated_middle);
  rules.add<RepeatMiddleByCarrier>({"RepeatByCarrier"}, repeated_middle);
  rules.add<ZeroState>({"ZeroState"}, zero_state);
  rules.add<Progression>({"Range"}, progression);
  rules.add<RowNumbers>({"RowNumbers"}, numbered_rows);
  rules.add<Split>({"Split", "SplitLike", "SplitV", "Unpack"}, parts_of);
}

}  // namespace weft::detail::to_onnx
