#pragma once

#include <cstddef>

#include "weft/backend/cpu/recurrent/gru_backward.hpp"
#include "weft/backend/cpu/recurrent/gru_forward.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/composite_gradient.hpp"
#include "weft/rnn/block_gru.hpp"

namespace weft::detail {
inline namespace WEFT_ISA {

/// Where the kernels find what both ops start with.
template <class T> struct GruCall {
  GruCall(const BlockGru& attrs, const Binding& binding)
      : has_flags(binding.inputs.size() > gru_inputs && binding.node.inputs[gru_inputs]->dtype == DType::boolean) {
    const auto size = [&](GruInput input, int axis) { return static_cast<std::size_t>(binding.inputs[input][axis]); };
    layer = {size(gru_xs, 0), size(gru_xs, 1), size(gru_xs, 2), size(gru_h, 1), attrs.reset_after};
  }

  GruInputs<T> inputs_in(const Frame& frame) const {
    return {frame.input<T>(gru_xs),
            frame.input<T>(gru_h),
            {{frame.input<T>(gru_kernels), frame.input<T>(gru_kernels + 1)},
             {frame.input<T>(gru_biases), frame.input<T>(gru_biases + 1)}},
            has_flags ? frame.input<bool>(gru_inputs) : nullptr};
  }

  bool has_flags;
  GruLayer layer{};
};

}  // namespace WEFT_ISA

template <class T> class OpFor<BlockGruGrad, T> final : public OpWith<BlockGruGrad, CompositeGradient> {
 public:
  explicit OpFor(const BlockGruGrad& given) : OpWith(given, "BlockGRUGrad", List<DType>(gru_inputs, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override {
    return checked_shapes(op_for<T>(attrs.forward), inputs, {0, 1, 0, 2});
  }

  Kernel lower(const Binding& binding) const override {
    const GruCall<T> call(attrs.forward, binding);
    const GruBackward<T> kernel(call.layer, binding.threads());
    bool of_variables = false;
    for (std::size_t i = gru_kernels; i < gru_inputs; ++i) of_variables = of_variables || must_write(binding, i);
    const bool of_xs = must_write(binding, gru_xs);
    const auto run = [call, kernel, of_xs, of_variables, first = binding.inputs.size() - 4](const Frame& frame) {
      const auto more = [&](std::size_t i) { return frame.input<T>(first + i); };
      const auto of = [&](std::size_t input) { return of_variables ? frame.output<T>(input) : nullptr; };
      kernel.run(call.inputs_in(frame),
                 {more(0),
                  more(1),
                  more(2),
                  more(3),
                  of_xs ? frame.output<T>(gru_xs) : nullptr,
                  frame.output<T>(gru_h),
                  {{of(gru_kernels), of(gru_kernels + 1)}, {of(gru_biases), of(gru_biases + 1)}}},
                 frame.scratch, frame.pool);
    };
    return Call{.run = run, .scratch_bytes = kernel.scratch_bytes(), .flops = 2 * call.layer.flops()};
  }

  Edges expand(const Edges& inputs) const override { return gradient_of(op_for<T>(attrs.forward), inputs, 2, 2); }
};

template <class T> class OpFor<BlockGru, T> final : public OpWith<BlockGru, Composite> {
 public:
  explicit OpFor(const BlockGru& given) : OpWith(given, "BlockGRU", List(3, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override {
    const bool after = attrs.reset_after;
    const Dim units = inputs[gru_kernels + 1][after ? 0 : 1], depth = inputs[gru_kernels][0] - (after ? 0 : units);
    const Shape xs = inputs[gru_xs].merge_with({None, None, depth});
    for (std::size_t i = 0; i < 2; ++i) {
      const Dim width = (after ? 3 : i == 0 ? 2 : 1) * units;
      inputs[gru_kernels + i].merge_with({!after ? depth + units : i == 0 ? depth : units, width});
      inputs[gru_biases + i].merge_with({width});
    }
    if (inputs.size() > gru_inputs) inputs.back().merge_with(xs.with(2, 1));
    return {xs.with(2, units), Shape{xs[1], units}.merge_with(inputs[gru_h]), xs.with(2, gru_saved * units)};
  }

  Kernel lower(const Binding& binding) const override {
    const GruCall<T> call(attrs, binding);
    const bool is_fixed = binding.is_fixed[gru_kernels] && binding.is_fixed[gru_kernels + 1];
    const GruForward<T> kernel(call.layer, is_fixed, binding.threads());
    const bool saves = must_write(binding, 2);
    const auto run = [call, kernel, saves, is_fixed, first_packed = binding.inputs.size()](const Frame& frame) {
      typename GruForward<T>::Packed packed{};
      for (std::size_t i = 0; is_fixed && i < packed.size(); ++i) packed[i] = frame.input<T>(first_packed + i);
      kernel.run(call.inputs_in(frame), packed,
                 {frame.output<T>(0), frame.output<T>(1), saves ? frame.output<T>(2) : nullptr}, frame.scratch,
                 frame.pool);
    };
    Call lowered{.run = run, .scratch_bytes = kernel.scratch_bytes(), .flops = call.layer.flops()};
    const std::array blocks = call.layer.blocks();
    for (std::size_t i = 0; is_fixed && i < blocks.size(); ++i)
      lowered.preparations.push_back(StepWeights<T>::preparation(gru_kernels + call.layer.kernel_of(i), blocks[i]));
    return lowered;
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    add_composite_gradient(backward, op_for<T>(BlockGruGrad{attrs}), 2, {node.output(0), node.output(2)});
  }

  Edges expand(const Edges& inputs) const override {
    const auto given = wrap_all<Tensor<T>>({inputs.begin(), inputs.begin() + gru_inputs});
    const GruStep<T> step{
        attrs.reset_after, {given[gru_kernels], given[gru_kernels + 1]}, {given[gru_biases], given[gru_biases + 1]}};
    const Edge flags = inputs.size() > gru_inputs ? inputs.back() : nullptr;
    const auto [hs, last] = FlatCell<T>::scan(step, given[gru_xs], {given[gru_h]}, Handles::wrap(flags));
    return {edge_of(hs), edge_of(last[0])};
  }
};

}  // namespace weft::detail
