#pragma once

#include <cstdint>
#include <limits>

#include "weft/backend/array_value.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/array_access.hpp"
#include "weft/ops/index_input.hpp"

// What TensorFlow's lists can do and a `TensorArray` cannot.
namespace weft::detail {

/// Takes an array and a size, and gives the array cut or extended to that size.
struct ResizeArray {};

class ResizeArrayOp final : public OpWith<ResizeArray> {
 public:
  explicit ResizeArrayOp(const ResizeArray& given)
      : OpWith(given, "TensorListResize", {DType::variant}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[1].is_compatible_with({})) fail("the size must be a scalar, but has shape ", inputs[1]);
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[sizes = IndexInput(binding, 1)](const Frame& frame) {
      const Dim size = sizes.at(frame, 0);
      if (size < 0 || size > std::numeric_limits<std::int32_t>::max()) fail("a list cannot have size ", size);
      const Variant old = *frame.input<Variant>(0);
      *frame.output<Variant>() = old;
      if (old == nullptr) return;  // the zero gradient
      ArrayEditor editor(*old, frame.arena);
      for (Dim i = size; i < old->size && old->has_room_for(i); ++i) {
        if (old->find(i) != nullptr) editor.set(i, nullptr);
      }
      editor.array().size = size;
      *frame.output<Variant>() = &editor.array();
    }};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, add_node(backward.node().op, {backward.upstream_edge(), backward.node().inputs[1]}, {}).output());
  }
};

/// Gives an array whose unwritten elements read as zeros in the shape of its first written one.
struct FillArrayGaps {};

class FillArrayGapsOp final : public OpWith<FillArrayGaps> {
 public:
  explicit FillArrayGapsOp(const FillArrayGaps& given) : OpWith(given, "TensorListFillGaps", {DType::variant}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[](const Frame& frame) {
      ArrayValue& array = ArrayEditor(array_in(*frame.input<Variant>(0)), frame.arena).array();
      Dim first = 0;
      while (first < array.size && array.has_room_for(first) && array.find(first) == nullptr) ++first;
      if (const ArrayElement* element = array.find(first)) array.element_shape = element->shape;
      *frame.output<Variant>() = &array;
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

}  // namespace weft::detail
