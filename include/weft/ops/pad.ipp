#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/pad.hpp"

namespace weft {

namespace detail {

inline Dim padded_size(const Shape& shape, int axis, Dim before, Dim after) {
  if (before < 0 || after < 0) fail("paddings cannot be negative, but axis ", axis, " has ", before, " and ", after);
  return size_sum(shape[axis], size_sum(before, after));
}

inline Shape padded_shape(const Shape& given, const Margins& margins) {
  Shape shape = with_rank_of(given, margins.size(), "paddings");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    shape = shape.with(axis, padded_size(shape, axis, before, after));
  }
  return shape;
}

inline void require_mirrorable(Dim count, Dim skipped, int axis, const Shape& shape) {
  if (shape[axis] != None && count > 0 && count > shape[axis] - skipped)
    fail("cannot mirror ", count, " elements of axis ", axis, " of shape ", shape);
}

WEFT_INLINE StridedView Unpad::operator()(const Shape& given) const {
  const Shape padded = with_rank_of(given, margins.size(), "paddings");
  StridedView view(padded);
  for (int axis = 0; axis < padded.rank(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (padded[axis] != None && padded[axis] < before + after) fail("shape ", padded, " is smaller than its paddings");
    view.take(axis, before, padded[axis] == None ? None : padded[axis] - before - after);
  }
  return view;
}

template <> class OpFor<ConstantPad> final : public OpWith<ConstantPad> {
 public:
  explicit OpFor(const ConstantPad& given) : OpWith(given, "PadV2", {given.dtype}) {}

  Shapes infer(const Shapes& inputs) const override { return {padded_shape(inputs[0], attrs.margins)}; }
  Kernel lower(const Binding& binding) const override {
    const std::size_t item = size_of(dtypes[0]);
    const StridedView view = Unpad{attrs.margins}(binding.outputs[0]);
    const StridedCopy copy(view.shape, ItemLayout::dense(view.shape), view.layout, item, binding.threads());
    return Call{[copy, item, count = count_of(binding.outputs[0])](const Frame& frame) {
      if (count != 0) Broadcast::repeat_item(frame.input<std::byte>(1), item, count, frame.output<std::byte>());
      copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool);
    }};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, read_view(backward.upstream_edge(), Unpad{attrs.margins}));
  }
};

WEFT_INLINE StridedView MirroredMargin::operator()(const Shape& shape) const {
  const Dim size = shape[mirrored];
  require_mirrorable(count, skipped, mirrored, shape);
  StridedView view(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    axis == mirrored ? view.take(axis, at_end ? size - 1 - skipped : count - 1 + skipped, count, -1)
                     : view.take_all(axis);
  }
  return view;
}

WEFT_INLINE Shape PaddableShape::operator()(const Shapes& inputs) const {
  return with_rank_of(inputs[0], static_cast<std::size_t>(padded_shape(inputs[0], margins).rank()), "paddings");
}

inline Name name_of_pad(const PadOptions& options, Location where) {
  return Name(options.name, where).value_or(options.mode == PadMode::constant ? "Pad" : "MirrorPad");
}

WEFT_INLINE Edge add_pad(Edge x, const Margins& margins, const PadOptions& options, Location where) {
  const OpScope scope(x, name_of_pad(options, where));
  if (options.mode == PadMode::constant) {
    const Edge value = add_scalar(*x->node->graph, x->dtype, options.constant_values, "constant_values");
    return add_node(op_for(ConstantPad{x->dtype, margins}), {x, value}, scope.result()).output();
  }
  Edge padded = add_reshape("EnsureShape", {x}, PaddableShape{margins});
  const Dim skipped = options.mode == PadMode::reflect ? 1 : 0;
  for (int axis = padded->shape.rank(); axis-- > 0;) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (before == 0 && after == 0) continue;
    padded = add_join({read_view(padded, MirroredMargin{axis, before, skipped, false}), padded,
                       read_view(padded, MirroredMargin{axis, after, skipped, true})},
                      {axis, false});
  }
  return add_node(op_for(Identity{x->dtype}), {padded}, scope.result()).output();
}

template <> class OpFor<PaddedShape> final : public OpWith<PaddedShape> {
 public:
  explicit OpFor(const PaddedShape& given)
      : OpWith(given, "PaddedShape", {DType::uint8},
               {.uses = {Use::value, Use::shape}, .fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape shape = inputs[0][0] == None ? inputs[1] : with_rank_of(inputs[1], count_of(inputs[0]) / 2, "paddings");
    return {Shape::unknown(shape.rank())};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[margins = IndexInput(binding, 0), shape = binding.inputs[1]](const Frame& frame) {
      Shape padded;
      for (int axis = 0; axis < shape.rank(); ++axis)
        padded.push_back(
            padded_size(shape, axis, margins.of_axis(frame, 2 * axis), margins.of_axis(frame, 2 * axis + 1)));
      frame.allocate<std::uint8_t>(0, padded);
    }};
  }
};

template <> class OpFor<MirroredPositions> final : public OpWith<MirroredPositions> {
 public:
  explicit OpFor(const MirroredPositions& given)
      : OpWith(given, "MirroredPositions", {DType::int64}, {.uses = value_then_shapes(3), .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {Shape{inputs[2][attrs.axis]}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[axis = attrs.axis, skipped = attrs.skipped, margins = IndexInput(binding, 0),
                 shape = binding.inputs[1], padded = binding.outputs[0][0]](const Frame& frame) {
      const Dim before = margins.of_axis(frame, 2 * axis), size = shape[axis];
      require_mirrorable(before, skipped, axis, shape);
      require_mirrorable(padded - size - before, skipped, axis, shape);
      for (Dim at = -before; at < padded - before; ++at)
        frame.output<std::int64_t>()[at + before] = at < 0      ? skipped - 1 - at
                                                    : at < size ? at
                                                                : 2 * size - 1 - skipped - at;
    }};
  }
};

/// The carrier of a padded shape, with the sizes that the graph can know.
inline Edge carrier_of_padded(Edge x, const IntegerArguments& margins, Edge packed) {
  GraphStore& graph = *x->node->graph;
  const Edge carrier = add_carrier(graph, op_for(PaddedShape{}), {packed, x});
  const PartialIntegers known = margins.known().value_or(PartialIntegers{});
  for (std::size_t i = 0; i < known.size(); i += 2) {
    const std::optional<Dim> before = known[i].value, after = known[i + 1].value;
    if (!before || !after) continue;
    const auto axis = static_cast<int>(i / 2);
    const Dim size =
        concerning("pad", site_of(graph, {}), [&] { return padded_size(x->shape, axis, *before, *after); });
    refine_shape(carrier, carrier->shape.with(axis, size), site_of(graph, {}));
  }
  return carrier;
}

WEFT_INLINE Edge add_pad_by_tensors(Edge x, const IntegerArguments& margins, const PadOptions& options, Location where,
                                    Edge background) {
  GraphStore& graph = *x->node->graph;
  const OpScope scope(x, name_of_pad(options, where));
  const Edge packed = margins.edge(graph);
  packed->feedable = false;  // it must keep two entries for each axis
  const Edge whole = carrier_of_padded(x, margins, packed);
  if (options.mode == PadMode::constant) {
    const Edge begin = check_begin(read_view(packed, StridedSlice{{0}, {0}, {2}, {.end_mask = 1}}), whole, x);
    if (background == nullptr) background = add_scalar(graph, x->dtype, options.constant_values, "constant_values");
    return add_node(op_for(WriteBlock{x->dtype, true}), {x, begin, whole, x, background}, scope.result()).output();
  }
  if (!whole->shape.has_rank())
    fail_in(graph, "mirroring needs the rank of its input or of the paddings; use set_shape");
  Edge padded = x;
  for (int axis = 0; axis < whole->shape.rank(); ++axis) {
    if (whole->shape[axis] != None && whole->shape[axis] == x->shape[axis]) continue;
    const MirroredPositions mirror{axis, options.mode == PadMode::reflect ? 1 : 0};
    const Edge positions = add_node(op_for(mirror), {packed, x, whole}, {}).output();
    padded = add_gather(padded, check_indices(positions, padded, {axis}), {axis});
  }
  return reshape_like(padded, whole, scope.result());
}

WEFT_INLINE Edge add_listed_pad(Edge x, const MarginArguments& margins, const PadOptions& options, Location where) {
  GraphStore& graph = *x->node->graph;
  const Scoped<Site> site(&graph, {site_of(graph, where)});
  if (margins.matrix != nullptr) refine_shape(margins.matrix, {None, 2}, where);
  const IntegerArguments listed = margins.matrix == nullptr
                                      ? IntegerArguments(margins.flat)
                                      : IntegerArguments(add_reshape_to(margins.matrix, {None}, "paddings"));
  const std::optional<IntegerList> numbers = listed.numbers();
  if (!numbers) return add_pad_by_tensors(x, listed, options, where);
  List<Margin> pairs;
  for (std::size_t i = 0; i < numbers->size(); i += 2) pairs.emplace_back((*numbers)[i], (*numbers)[i + 1]);
  return add_pad(x, pairs, options, where);
}

}  // namespace detail

}  // namespace weft
