#pragma once

#include <cstddef>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"

namespace weft::detail {

/// The bytes of numbers, read in another dtype. A narrower one adds a last axis, and a wider one takes it away.
struct Bitcast {
  DType from, to;
  WEFT_ATTRIBUTES(from, to)
};

class BitcastOp final : public OpWith<Bitcast> {
 public:
  explicit BitcastOp(const Bitcast& given) : OpWith(given, "Bitcast", {given.to}) {}

  Shapes infer(const Shapes& inputs) const override {
    for (const DType dtype : {attrs.from, attrs.to}) {
      if (dtype == DType::string || dtype == DType::boolean) fail("it takes numbers, not ", to_string(dtype));
    }
    const Shape& shape = inputs[0];
    const auto from = static_cast<Dim>(size_of(attrs.from)), to = static_cast<Dim>(size_of(attrs.to));
    if (from == to || !shape.has_rank()) return inputs;
    if (from > to) return {join_shapes(shape, {from / to})};
    if (shape.rank() == 0 || (shape[-1] != None && shape[-1] != to / from))
      fail("the last axis must have size ", to / from, ", but the shape is ", shape);
    return {without_axis(shape, -1)};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[bytes = count_of(binding.inputs[0]) * size_of(attrs.from)](const Frame& frame) {
      copy_bytes(frame.output<void>(), frame.input<void>(0), bytes);
    }};
  }
};

}  // namespace weft::detail
