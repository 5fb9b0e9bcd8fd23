#pragma once

#include <cstddef>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/pad.hpp"

namespace weft {

namespace detail {

inline Shape padded_shape(const Shape& given, const Margins& margins) {
  Shape shape = with_rank_of(given, margins.size(), "paddings");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (before < 0 || after < 0) fail("paddings cannot be negative, but axis ", axis, " has ", before, " and ", after);
    shape = shape.with(axis, size_sum(shape[axis], size_sum(before, after)));
  }
  return shape;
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
  if (size != None && count > 0 && count > size - skipped) {
    fail("cannot mirror ", count, " elements of axis ", mirrored, " of shape ", shape);
  }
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

WEFT_INLINE Edge add_pad(Edge x, const Margins& margins, const PadOptions& options, Location where) {
  const bool mirrors = options.mode != PadMode::constant;
  const OpScope scope(x, Name(options.name, where).value_or(mirrors ? "MirrorPad" : "Pad"));
  if (!mirrors) {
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

}  // namespace detail

}  // namespace weft
