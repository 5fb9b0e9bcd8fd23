#pragma once

#include <cstdint>
#include <numeric>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/jacobian.hpp"

namespace weft {

namespace detail {

template <> class OpFor<FlatIndices> final : public OpWith<FlatIndices> {
 public:
  explicit OpFor(const FlatIndices& given) : OpWith(given, "FlatIndices", {DType::int64}, {.uses = {Use::shape}}) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override {
    return Call{[count = count_of(binding.inputs[0])](const Frame& frame) {
      std::iota(frame.output<std::int64_t>(), frame.output<std::int64_t>() + count, std::int64_t{0});
    }};
  }
};

}  // namespace detail

}  // namespace weft
