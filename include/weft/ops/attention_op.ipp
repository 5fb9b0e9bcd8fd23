#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "weft/backend/cpu/attention/backward.hpp"
#include "weft/backend/cpu/attention/cleared_rows.hpp"
#include "weft/backend/cpu/attention/forward.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/attention_op.hpp"
#include "weft/ops/attention_shapes.hpp"
#include "weft/ops/composite_gradient.hpp"

namespace weft::detail {
inline namespace WEFT_ISA {

/// Where the kernels find what both ops start with.
template <class T> struct AttentionCall {
  AttentionCall(const Attention& attrs, const Shapes& inputs) : has_bias(attrs.has_bias), has_mask(attrs.has_mask) {
    const auto size = [&](std::size_t input, int axis) { return static_cast<std::size_t>(inputs[input][axis]); };
    const int heads = attrs.heads_first ? 1 : 2, positions = 3 - heads;
    problem = {.batch = size(0, 0),
               .queries = size(0, positions),
               .keys = size(1, positions),
               .heads = size(0, heads),
               .groups = size(1, heads),
               .features = size(0, 3),
               .value_features = size(2, 3),
               .scale = attrs.scale.value_or(1 / std::sqrt(static_cast<double>(size(0, 3)))),
               .causal = attrs.causal,
               .heads_first = attrs.heads_first,
               .hides = attrs.hides};
    if (has_bias) problem.bias = ScoreStrides::of(inputs[3]);
    if (has_mask) problem.mask = ScoreStrides::of(inputs[mask_input()]);
  }

  bool is_empty() const {
    return std::min({problem.batch, problem.queries, problem.keys, problem.heads, problem.value_features}) == 0;
  }

  std::size_t mask_input() const { return has_bias ? 4 : 3; }

  AttentionInputs<T> inputs_in(const Frame& frame) const {
    return {frame.input<T>(0), frame.input<T>(1), frame.input<T>(2), has_bias ? frame.input<T>(3) : nullptr,
            has_mask ? frame.input<bool>(mask_input()) : nullptr};
  }

  AttentionProblem problem{};
  bool has_bias, has_mask;
};

}  // namespace WEFT_ISA

template <class T> class OpFor<AttentionGrad, T> final : public OpWith<AttentionGrad, CompositeGradient> {
 public:
  explicit OpFor(const AttentionGrad& given)
      : OpWith(given, "AttentionGrad", List<DType>(given.of_bias ? 4 : 3, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override { return checked_shapes(op_for<T>(attrs.forward), inputs, {0}); }

  Kernel lower(const Binding& binding) const override {
    const AttentionCall<T> call(attrs.forward, binding.inputs);
    if (call.is_empty()) return all_zeros_kernel(binding.outputs, dtypes[0]);
    const bool of_bias = attrs.of_bias && must_write(binding, 3);
    const AttentionGradient<T> kernel(call.problem, of_bias, binding.threads());
    const auto run = [call, kernel, of_bias, last = binding.inputs.size() - 1](const Frame& frame) {
      kernel.run(call.inputs_in(frame),
                 {frame.input<T>(last), frame.output<T>(0), frame.output<T>(1), frame.output<T>(2),
                  of_bias ? frame.output<T>(3) : nullptr},
                 frame.scratch, frame.pool);
    };
    return Call{.run = run, .scratch_bytes = kernel.scratch_bytes(), .flops = 2 * call.problem.flops()};
  }

  Edges expand(const Edges& inputs) const override { return gradient_of(op_for<T>(attrs.forward), inputs, 1, 0); }
};

template <class T> class OpFor<Attention, T> final : public OpWith<Attention, Composite> {
 public:
  explicit OpFor(const Attention& given) : OpWith(given, "Attention", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!attrs.hides && attrs.has_bias && attrs.has_mask) fail("a plain softmax takes a mask or a bias, but not both");
    const Shape query = QueryShape{attrs.heads_first}(inputs);
    const int heads = attrs.heads_first ? 1 : 2, positions = 3 - heads;
    const Shape scores{query[0], query[heads], query[positions], std::max(inputs[1][positions], inputs[2][positions])};
    for (std::size_t i = 3; i < inputs.size(); ++i) ScoreOperandShape{}({inputs[i], scores});
    return {query.with(3, inputs[2][3])};
  }

  Kernel lower(const Binding& binding) const override {
    const AttentionCall<T> call(attrs, binding.inputs);
    if (call.is_empty()) return zeros_kernel(binding.outputs[0], dtypes[0]);
    const auto with = [&call, this](const auto& kernel) {
      const auto run = [call, kernel, clears_nan = attrs.clears_nan](const Frame& frame) {
        kernel.run(call.inputs_in(frame), frame.output<T>(), frame.scratch, frame.pool);
        if (clears_nan) clear_nan_rows(call.problem, frame.input<T>(2), frame.output<T>());
      };
      return Call{.run = run, .scratch_bytes = kernel.scratch_bytes(), .flops = call.problem.flops()};
    };
    return AttentionByRows<T>::suits(call.problem) ? with(AttentionByRows<T>(call.problem, binding.threads()))
                                                   : with(AttentionByBlocks<T>(call.problem, binding.threads()));
  }

  void gradient(Backward& backward) const override {
    add_composite_gradient(backward, op_for<T>(AttentionGrad{attrs, attrs.has_bias && backward.wants(3)}), 1, {});
  }

  Edges expand(const Edges& inputs) const override { return {built_in<&add_attention<T>>(attrs, inputs)}; }
};

}  // namespace weft::detail
