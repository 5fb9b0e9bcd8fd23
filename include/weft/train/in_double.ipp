#pragma once

#include <string_view>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/train/in_double.hpp"

namespace weft::detail {

WEFT_INLINE InDouble::InDouble(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits)
    : Op(op_type, std::move(output_dtypes), std::move(op_traits)) {}

WEFT_INLINE Shapes InDouble::infer(const Shapes& inputs) const {
  if (!inputs[0].is_compatible_with({})) fail("the global step must be a scalar, but has shape ", inputs[0]);
  return {Shape{}};
}

WEFT_INLINE Kernel InDouble::lower(const Binding& binding) const {
  return Call{[this, of = binding.node.inputs[0]->dtype](const Frame& frame) {
    const double value =
        at(visit_dtype(of, [&]<class T>(T /*zero*/) { return static_cast<double>(*frame.input<T>(0)); }));
    visit_dtype(dtypes[0], floating_dtypes, [&]<class T>(T /*zero*/) { *frame.output<T>() = static_cast<T>(value); });
  }};
}

}  // namespace weft::detail
