#pragma once

#include <cstddef>

#include "weft/backend/cpu/normalization/layer_norm.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"

namespace weft::detail {

/// `LayerNorm` for a rewrite, whose nodes nobody differentiates. A program thus compiles only the forward kernel.
struct NormalizedRows {
  double epsilon;
  WEFT_ATTRIBUTES(epsilon)
};

template <class T> class OpFor<NormalizedRows, T> final : public OpWith<NormalizedRows> {
 public:
  explicit OpFor(const NormalizedRows& given) : OpWith(given, "LayerNorm", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_fully_defined()) return {inputs[0]};
    if (inputs[0].rank() == 0 || inputs[0].num_elements() == 0) fail("there is no row to normalize");
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      const Dim columns = inputs[0][-1];
      if (inputs[i].rank() < 1 || inputs[i][-1] != columns || inputs[i].num_elements() != columns)
        fail("gamma and beta must be one row each");
    }
    return {inputs[0]};
  }

  Kernel lower(const Binding& binding) const override {
    const AxisSplit split(binding.inputs[0], -1);
    const LayerNormKernel<T> kernel(split.outer, split.length, attrs.epsilon, binding.threads());
    return Call{[kernel](const Frame& frame) {
      kernel.forward(frame.input<T>(0), frame.input<T>(1), frame.input<T>(2), frame.output<T>(), frame.pool);
    }};
  }
};

}  // namespace weft::detail
