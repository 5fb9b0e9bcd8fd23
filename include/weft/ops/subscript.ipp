#pragma once

#include <cstdint>
#include <limits>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/subscript.hpp"

namespace weft::detail {

template <> class OpFor<RowIndex> final : public OpWith<RowIndex> {
 public:
  explicit OpFor(const RowIndex& given)
      : OpWith(given, "RowIndex", {DType::int64}, {.uses = {Use::value, Use::shape}, .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].rank() > 0) fail("an index must be a scalar, but has shape ", inputs[0], "; use gather for several");
    if (inputs[1].rank() == 0) fail("a scalar cannot be indexed");
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[shape = binding.inputs[1], given = IndexInput(binding, 0)](const Frame& frame) {
      const std::int64_t index = given.at(frame, 0);
      if (index < -shape[0] || index >= shape[0]) fail("index ", index, " is out of range for axis 0 of shape ", shape);
      *frame.output<std::int64_t>() = index < 0 ? index + shape[0] : index;
    }};
  }
};

WEFT_INLINE Edge add_subscript(Edge x, const Subscript& index) {
  const Name name("strided_slice", index.where);
  if (index.tensor == nullptr) {
    // The end of a shrunk axis is ignored. This is the one that TensorFlow writes to a graph file.
    const Dim end = index.number < std::numeric_limits<Dim>::max() ? index.number + 1 : index.number;
    return read_view(x, StridedSlice{{index.number}, {end}, {1}, {.shrink_axis_mask = 1}}, name);
  }
  const OpScope scope(x, name);
  const Edge row = add_node(op_for(RowIndex{}), {index.tensor, x}, {}).output();
  row->feedable = false;
  return add_gather(x, row, {}, scope.result());
}

}  // namespace weft::detail
