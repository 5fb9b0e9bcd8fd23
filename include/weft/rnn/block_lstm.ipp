#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "weft/backend/cpu/recurrent/lstm.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/backprop.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/rnn/block_lstm.hpp"

namespace weft::detail {

/// The gradients of some inputs of `function`, given those of its results, of which some may be null.
inline Edges pull_back(const std::function<Edges(const Edges&)>& function, Edges inputs, const Edges& upstream) {
  // Each input gets a node of its own, since one may depend on another.
  for (Edge& input : inputs) input = add_node(op_for(Identity{input->dtype}), {input}, {}).output();
  const Edges results = function(inputs);
  Backprop backprop(results, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) backprop.accumulate(results[i], upstream[i]);
  backprop.sweep();
  for (Edge& input : inputs)
    input = backprop.gradient(input) != nullptr ? backprop.gradient(input) : full_like(input, 0);
  return inputs;
}

inline namespace WEFT_ISA {

template <class T> struct BlockCall {
  BlockCall(const Binding& binding, bool is_backward)
      : kernel({size(binding, block_xs, 0), size(binding, block_xs, 1), size(binding, block_xs, 2),
                size(binding, block_h, 1)},
               is_backward, binding.threads()),
        last(binding.inputs.size() - 1),
        has_flags(binding.node.inputs.back()->dtype == DType::boolean) {}

  static std::size_t size(const Binding& binding, BlockInput input, int axis) {
    return static_cast<std::size_t>(binding.inputs[input][axis]);
  }

  template <class Data> void run(const Data& data, const Frame& frame) const {
    kernel.run({frame.input<T>(block_xs), frame.input<T>(block_weights), frame.input<T>(block_bias),
                frame.input<T>(block_c), frame.input<T>(block_h), has_flags ? frame.input<bool>(last) : nullptr},
               data, frame.scratch, frame.pool);
  }

  LstmKernel<T> kernel;
  std::size_t last;
  bool has_flags;
};

}  // namespace WEFT_ISA

inline Edge flags_of(const Node& node) {
  return node.inputs.back()->dtype == DType::boolean ? node.inputs.back() : nullptr;
}

template <class T> class OpFor<BlockLstmGrad, T> final : public OpWith<BlockLstmGrad> {
 public:
  explicit OpFor(const BlockLstmGrad& given)
      : OpWith(given, "BlockLSTMGrad", std::vector<DType>(block_inputs, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs.begin(), inputs.begin() + block_inputs}; }

  Kernel lower(const Binding& binding) const override {
    const BlockCall<T> call(binding, true);
    const bool of_xs = binding.needed[block_xs],
               of_weights = binding.needed[block_weights] || binding.needed[block_bias];
    const auto run = [call, of_xs, of_weights](const Frame& frame) {
      const auto more = [&](std::size_t i) { return frame.input<T>(block_inputs + i); };
      const auto of = [&](BlockInput input, bool is_needed) { return is_needed ? frame.output<T>(input) : nullptr; };
      call.run(typename LstmKernel<T>::Backward{more(0), more(1), more(2), more(3), more(4), more(5),
                                                of(block_xs, of_xs), of(block_weights, of_weights),
                                                of(block_bias, of_weights), of(block_c, true), of(block_h, true)},
               frame);
    };
    return Call{run, call.kernel.scratch_bytes()};
  }

  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    const auto layer = [flags = flags_of(backward.node())](const Edges& operands) { return as_loop(operands, flags); };
    const auto first_order = [&](const Edges& all) {
      return pull_back(layer, {all.begin(), all.begin() + block_inputs}, {all.begin() + block_inputs, all.end()});
    };
    Edges upstream;
    for (std::size_t i = 0; i < block_inputs; ++i) upstream.push_back(backward.upstream_edge(i));
    const Edges slopes = pull_back(first_order, {inputs.begin(), inputs.begin() + block_inputs + 3}, upstream);
    for (std::size_t i = 0; i < slopes.size(); ++i) backward.give(i, slopes[i]);
  }

 private:
  static Edges as_loop(const Edges& operands, Edge flags) {
    const auto given = wrap_all<Tensor<T>>(operands);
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

template <class T> class OpFor<BlockLstm, T> final : public OpWith<BlockLstm> {
 public:
  explicit OpFor(const BlockLstm& given) : OpWith(given, "BlockLSTM", std::vector(5, dtype_of<T>)) {}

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
    const auto run = [call](const Frame& frame) {
      call.run(typename LstmKernel<T>::Forward{frame.output<T>(0), frame.output<T>(1), frame.output<T>(2),
                                               frame.output<T>(3), frame.output<T>(4)},
               frame);
    };
    return Call{run, call.kernel.scratch_bytes()};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    Edges inputs(node.inputs.begin(), node.inputs.begin() + block_inputs);
    for (std::size_t i = 0; i < 3; ++i)
      inputs.push_back(backward.upstream_edge(i) != nullptr ? backward.upstream_edge(i) : full_like(node.output(i), 0));
    inputs.insert(inputs.end(), {node.output(0), node.output(3), node.output(4)});
    if (flags_of(node) != nullptr) inputs.push_back(flags_of(node));
    const Node& back = add_node(op_for<T>(BlockLstmGrad{}), std::move(inputs), {});
    for (std::size_t i = 0; i < block_inputs; ++i) backward.give(i, back.output(i));
  }
};

}  // namespace weft::detail
