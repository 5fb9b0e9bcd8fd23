#pragma once

#include "weft/backend/cpu/normalization/layer_norm.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/composite_gradient.hpp"
#include "weft/ops/layer_norm_op.hpp"

namespace weft::detail {

template <class T> class OpFor<LayerNormGrad, T> final : public OpWith<LayerNormGrad, CompositeGradient> {
 public:
  explicit OpFor(const LayerNormGrad& given) : OpWith(given, "LayerNormGrad", List(3, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override { return checked_shapes(op_for<T>(attrs.forward), inputs, {0}); }

  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == 0) return all_zeros_kernel(binding.outputs, dtypes[0]);
    const AxisSplit split(binding.inputs[0], -1);
    const LayerNormKernel<T> kernel(split.outer, split.length, attrs.forward.epsilon, binding.threads());
    const auto run = [kernel](const Frame& frame) {
      kernel.backward(frame.input<T>(0), frame.input<T>(1), frame.input<T>(3), frame.output<T>(0), frame.output<T>(1),
                      frame.output<T>(2), frame.scratch, frame.pool);
    };
    return Call{run, kernel.scratch_bytes()};
  }

  Edges expand(const Edges& inputs) const override { return gradient_of(op_for<T>(attrs.forward), inputs, 1, 0); }
};

template <class T> class OpFor<LayerNorm, T> final : public OpWith<LayerNorm, Composite> {
 public:
  explicit OpFor(const LayerNorm& given) : OpWith(given, "LayerNorm", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    return {inputs[0].with(-1, Shape{inputs[0][-1]}.merge_with(inputs[1]).merge_with(inputs[2])[0])};
  }

  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == 0) return zeros_kernel(binding.outputs[0], dtypes[0]);
    const AxisSplit split(binding.inputs[0], -1);
    return Call{
        [kernel = LayerNormKernel<T>(split.outer, split.length, attrs.epsilon, binding.threads())](const Frame& frame) {
          kernel.forward(frame.input<T>(0), frame.input<T>(1), frame.input<T>(2), frame.output<T>(), frame.pool);
        }};
  }

  void gradient(Backward& backward) const override {
    add_composite_gradient(backward, op_for<T>(LayerNormGrad{attrs}), 1, {});
  }

  Edges expand(const Edges& inputs) const override {
    const auto given = wrap_all<Tensor<T>>(inputs);
    return {edge_of(plain_layer_norm<T>(given[0], -1, given[1], given[2], attrs.epsilon))};
  }
};

}  // namespace weft::detail
