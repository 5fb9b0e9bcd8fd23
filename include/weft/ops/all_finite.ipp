#pragma once

#include <cstddef>

#include "weft/backend/cpu/elementwise/finite.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/all_finite.hpp"

namespace weft::detail {

template <class T> class OpFor<AllFinite, T> final : public OpWith<AllFinite> {
 public:
  explicit OpFor(const AllFinite& given) : OpWith(given, "AllFinite", {DType::boolean}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[shapes = binding.inputs](const Frame& frame) {
      bool finite = true;
      for (std::size_t i = 0; finite && i < shapes.size(); ++i)
        finite = all_finite(frame.input<T>(i), count_of(shapes[i]), frame.pool);
      *frame.output<bool>() = finite;
    }};
  }
};

}  // namespace weft::detail
