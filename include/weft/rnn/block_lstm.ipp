#pragma once

#include <cstddef>

#include "weft/backend/cpu/recurrent/lstm.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/composite_gradient.hpp"
#include "weft/rnn/block_lstm.hpp"

namespace weft::detail {

inline namespace WEFT_ISA {

template <class T> struct BlockCall {
  BlockCall(const Binding& binding, bool is_backward)
      : kernel({size(binding, block_xs, 0), size(binding, block_xs, 1), size(binding, block_xs, 2),
                size(binding, block_h, 1)},
               is_backward, binding.threads()),
        has_flags(binding.inputs.size() > block_inputs && binding.node.inputs[block_inputs]->dtype == DType::boolean) {}

  static std::size_t size(const Binding& binding, BlockInput input, int axis) {
    return static_cast<std::size_t>(binding.inputs[input][axis]);
  }

  template <class Data> void run(const Data& data, const Frame& frame) const {
    kernel.run(
        {frame.input<T>(block_xs), frame.input<T>(block_weights), frame.input<T>(block_bias), frame.input<T>(block_c),
         frame.input<T>(block_h), has_flags ? frame.input<bool>(block_inputs) : nullptr},
        data, frame.scratch, frame.pool);
  }

  LstmKernel<T> kernel;
  bool has_flags;
};

}  // namespace WEFT_ISA

template <class T> class OpFor<BlockLstmGrad, T> final : public OpWith<BlockLstmGrad, CompositeGradient> {
 public:
  explicit OpFor(const BlockLstmGrad& given) : OpWith(given, "BlockLSTMGrad", List<DType>(block_inputs, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override {
    return checked_shapes(op_for<T>(BlockLstm{}), inputs, {0, 1, 2, 0, 3, 4});
  }

  Kernel lower(const Binding& binding) const override {
    const BlockCall<T> call(binding, true);
    const bool of_xs = must_write(binding, block_xs),
               of_weights = must_write(binding, block_weights) || must_write(binding, block_bias);
    const auto run = [call, of_xs, of_weights](const Frame& frame) {
      const auto more = [&](std::size_t i) { return frame.input<T>(block_inputs + (call.has_flags ? 1 : 0) + i); };
      const auto of = [&](BlockInput input, bool is_needed) { return is_needed ? frame.output<T>(input) : nullptr; };
      call.run(typename LstmKernel<T>::Backward{more(0), more(1), more(2), more(3), more(4), more(5),
                                                of(block_xs, of_xs), of(block_weights, of_weights),
                                                of(block_bias, of_weights), of(block_c, true), of(block_h, true)},
               frame);
    };
    return Call{.run = run, .scratch_bytes = call.kernel.scratch_bytes(), .flops = 2 * call.kernel.flops()};
  }

  Edges expand(const Edges& inputs) const override { return gradient_of(op_for<T>(BlockLstm{}), inputs, 3, 3); }
};

template <class T> class OpFor<BlockLstm, T> final : public OpWith<BlockLstm, Composite> {
 public:
  explicit OpFor(const BlockLstm& given) : OpWith(given, "BlockLSTM", List(5, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override {
    const Dim units = inputs[block_weights][1] / 4;
    const Shape xs = inputs[block_xs].merge_with({None, None, inputs[block_weights][0] - units});
    const Shape state = Shape{xs[1], units}.merge_with(inputs[block_c]).merge_with(inputs[block_h]);
    inputs[block_bias].merge_with({4 * units});
    if (inputs.size() > block_inputs) inputs.back().merge_with(xs.with(2, 1));
    return {xs.with(2, units), state, state, xs.with(2, 4 * units), xs.with(2, units)};
  }

  Kernel lower(const Binding& binding) const override {
    const BlockCall<T> call(binding, false);
    const bool is_fixed = binding.is_fixed[block_weights];
    const auto run = [call, is_fixed, first_packed = binding.inputs.size()](const Frame& frame) {
      const auto packed = [&](std::size_t i) { return is_fixed ? frame.input<T>(first_packed + i) : nullptr; };
      call.run(typename LstmKernel<T>::Forward{frame.output<T>(0),
                                               frame.output<T>(1),
                                               frame.output<T>(2),
                                               frame.output<T>(3),
                                               frame.output<T>(4),
                                               {packed(0), packed(1)}},
               frame);
    };
    Call lowered{.run = run, .scratch_bytes = call.kernel.scratch_bytes(), .flops = call.kernel.flops()};
    for (const WeightBlock& block : call.kernel.blocks()) {
      if (is_fixed) lowered.preparations.push_back(StepWeights<T>::preparation(block_weights, block));
    }
    return lowered;
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    add_composite_gradient(backward, op_for<T>(BlockLstmGrad{}), 3, {node.output(0), node.output(3), node.output(4)});
  }

  Edges expand(const Edges& inputs) const override {
    const auto given = wrap_all<Tensor<T>>({inputs.begin(), inputs.begin() + block_inputs});
    const Edge flags = inputs.size() > block_inputs ? inputs.back() : nullptr;
    const auto step = [&](const Tensor<T>& x, const Tensors<T>& state) {
      const Tensor<T> sum = matmul(weft::concat({x, state[1]}, 1), given[block_weights]);
      const Tensors<T> gates = split(nn::bias_add(sum, given[block_bias]), 4, 1);
      const auto apply = [](auto op, const auto&... x) { return Tensor<T>(elementwise<decltype(op)>({}, x...)); };
      const Tensor<T> c = apply(Add{}, apply(Mul{}, apply(Sigmoid{}, gates[2]), state[0]),
                                apply(Mul{}, apply(Sigmoid{}, gates[0]), apply(Tanh{}, gates[1])));
      const Tensor<T> h = apply(Mul{}, apply(Sigmoid{}, gates[3]), apply(Tanh{}, c));
      return FlatStep<T>{h, {c, h}};
    };
    const auto [hs, last] =
        FlatCell<T>::scan(step, given[block_xs], {given[block_c], given[block_h]}, Handles::wrap(flags));
    return {edge_of(hs), edge_of(last[0]), edge_of(last[1])};
  }
};

}  // namespace weft::detail
