#pragma once

#include <cstddef>
#include <cstring>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/packed_value.hpp"

namespace weft::detail {

template <> class OpFor<UnpackValue> final : public OpWith<UnpackValue> {
 public:
  explicit OpFor(const UnpackValue& given) : OpWith(given, "UnpackValue", {given.dtype}, {.dynamic = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape::unknown()}; }

  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[item = size_of(dtypes[0])](const Frame& frame) {
      Shape shape;
      std::memcpy(&shape, frame.input<std::byte>(0), sizeof shape);
      copy_bytes(frame.ports[0].allocate(frame.arena, shape, item), frame.input<std::byte>(0) + sizeof shape,
                 count_of(shape) * item);
    }};
  }
};

}  // namespace weft::detail
