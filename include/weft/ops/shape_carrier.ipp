#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/shape_carrier.hpp"

namespace weft::detail {

template <> class OpFor<WithShape> final : public OpWith<WithShape> {
 public:
  explicit OpFor(const WithShape& given)
      : OpWith(given, "WithShape", {DType::uint8},
               {.uses = {Use::value, Use::shape}, .fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({None}) || inputs[0][0] > max_rank) {
      fail("a shape must be a vector of at most ", max_rank, " sizes, but this one has shape ", inputs[0]);
    }
    return {Shape::unknown(static_cast<int>(inputs[0][0]))};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[inputs = binding.inputs, sizes = IndexInput(binding, 0)](const Frame& frame) {
      Shape listed;
      for (std::size_t axis = 0; axis < count_of(inputs[0]); ++axis) listed.push_back(sizes.at(frame, axis));
      if (inputs.size() == 1 && !listed.is_fully_defined()) fail("a size cannot be negative, but one is -1");
      const auto shape = inputs.size() == 1 ? listed : try_reshape(inputs[1], listed);
      if (!shape) fail("cannot reshape ", inputs[1], " to ", listed);
      frame.allocate<std::uint8_t>(0, *shape);
    }};
  }
};

WEFT_INLINE void BorrowedShape::add(const KnownInteger& size, Edges& inputs, Dim plus) {
  const auto source = std::find(inputs.begin(), inputs.end(), size.size_of) - inputs.begin();
  if (!size.value && source == std::ssize(inputs)) inputs.push_back(size.size_of);
  numbers.push_back(size.value.value_or(0) + plus);
  sources.push_back(size.value ? -1 : source);
  axes.push_back(size.axis);
}

template <> class OpFor<BorrowedShape> final : public OpWith<BorrowedShape> {
 public:
  explicit OpFor(const BorrowedShape& given)
      : OpWith(given, "BorrowedShape", {DType::uint8}, {.uses = List(max_rank + 1, Use::shape)}) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape shape;
    std::optional<int> open;
    for (int i = 0; i < std::ssize(attrs.numbers); ++i) {
      const Dim source = attrs.sources.of_axis(i), number = attrs.numbers.of_axis(i);
      const Dim lent = source < 0 ? 0 : inputs[static_cast<std::size_t>(source)][axis_of(i)];
      if (attrs.reshapes && source < 0 && number == -1 && !open) {
        open = i;
      } else if (lent != None && lent + number < 0) {
        fail("a size cannot be negative, but one is ", lent + number);
      }
      shape.push_back(lent == None ? None : lent + number);
    }
    return {open ? shape.with(*open, size_left_for(*open, shape, inputs[0])) : shape};
  }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[](const Frame& /*frame*/) {}};
  }

 private:
  int axis_of(int i) const { return static_cast<int>(attrs.axes.of_axis(i)); }

  /// The sizes that the result takes from the reshaped tensor itself cancel, even if they are unknown or 0.
  Dim size_left_for(int open, const Shape& shape, const Shape& reshaped) const {
    Shape from = reshaped, to = shape;
    unsigned cancelled = 0;
    for (int i = 0; i < shape.rank(); ++i) {
      if (attrs.sources.of_axis(i) != 0 || has_axis(cancelled, axis_of(i))) continue;
      cancelled |= 1U << static_cast<unsigned>(axis_of(i));
      from = from.with(axis_of(i), 1);
      to = to.with(i, 1);
    }
    if (!from.is_fully_defined() || !to.with(open, 1).is_fully_defined()) return None;
    const std::optional<Shape> result = try_reshape(from, to);
    if (!result) fail("cannot reshape ", reshaped, " to ", shape);
    return (*result)[open];
  }
};

WEFT_INLINE Edge add_carrier(GraphStore& graph, OpPtr op, Edges inputs, const Shape& known) {
  const Edge carrier = add_node(graph, std::move(op), std::move(inputs), "shape").output();
  refine_shape(carrier, known, site_of(graph, {}));
  carrier->feedable = false;
  return carrier;
}

WEFT_INLINE Edge carrier_of(const IntegerArguments& sizes, GraphStore& graph, Edge reshaped) {
  // `x` itself serves for `shape(x)`, even if its rank is unknown.
  if (const Edge vector = sizes.given_vector(); vector != nullptr && is_op(*vector->node, "Shape")) {
    vector->feedable = false;
    return vector->node->inputs[0];
  }
  const std::optional<PartialIntegers> known = sizes.known();
  const bool has_rank = known && known->size() <= max_rank;
  Edges inputs = reshaped == nullptr ? Edges{} : Edges{reshaped};
  if (has_rank && std::all_of(known->begin(), known->end(), is_traced)) {
    BorrowedShape borrowed{.reshapes = reshaped != nullptr};
    for (const KnownInteger& size : *known) borrowed.add(size, inputs);
    return add_carrier(graph, op_for(borrowed), std::move(inputs));
  }
  Shape shape = has_rank ? Shape{} : Shape::unknown();
  for (std::size_t i = 0; has_rank && i < known->size(); ++i) {
    const std::optional<Dim> size = (*known)[i].value;
    if (size && *size < (reshaped == nullptr ? 0 : -1)) fail_in(graph, "a size cannot be negative, but one is ", *size);
    shape.push_back(size.value_or(None));
  }
  if (reshaped != nullptr) shape = try_reshape(reshaped->shape, shape).value_or(shape);
  inputs.insert(inputs.begin(), sizes.edge(graph));
  return add_carrier(graph, op_for(WithShape{}), std::move(inputs), shape);
}

WEFT_INLINE Length length_of(const IntegerArgument& length) {
  if (const std::optional<Dim> number = length.known().value) return {*number};
  return {None, carrier_of(IntegerArguments{length}, *length.tensor->node->graph)};
}

WEFT_INLINE Dim given_length(Dim number, const Shapes& inputs, std::size_t other_inputs, const char* what) {
  if (inputs.size() > other_inputs) return inputs.back()[0];
  if (number < 0) fail(what, " cannot be negative, but is ", number);
  return number;
}

}  // namespace weft::detail
