#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/concat.hpp"
#include "weft/ops/split.hpp"
#include "weft/ops/transpose.hpp"
#include "weft/rnn/cell.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of `dynamic_rnn`.
template <class State> struct DynamicRNNOptions {
  /// An int32 or int64 vector. From its length on, a sequence has zeros as its outputs and keeps its state.
  AnyTensor sequence_length{};
  /// By default zeros.
  State initial_state{};
  /// Whether inputs and outputs are `[time, batch, depth]`, which saves transposing them.
  bool time_major = false;
  std::string scope = "rnn";
};

/// The keyword arguments of `static_rnn`.
template <class State> struct StaticRNNOptions {
  /// By default zeros.
  State initial_state{};
  /// An int32 or int64 vector. From its length on, a sequence has zeros as its outputs and keeps its state.
  AnyTensor sequence_length{};
  std::string scope = "rnn";
};

/// The outputs of all steps, and the last state.
template <class Outputs, class State> struct RNNResult {
  Outputs outputs;
  State state;
};

}  // namespace nn

namespace detail {

/// Empty if there are no lengths.
template <class T> AnyTensor live_steps(const AnyTensor& lengths, const Tensor<T>& time_major, Location where) {
  if (!lengths) return {};
  if (lengths.dtype() != DType::int32 && lengths.dtype() != DType::int64)
    fail("sequence_length must be int32 or int64, not ", to_string(lengths.dtype()), " (at ", where, ")");
  return add_op<AnyTensor>(op_for(LiveSteps{}), {edge_of(lengths), edge_of(time_major)}, {});
}

/// Whatever pads a sequence, even NaN, must not reach the gradient of the weights.
template <class T> Tensor<T> without_padding(const Tensor<T>& x, const AnyTensor& live) {
  return live ? Tensor<T>(weft::where(live.as<bool>(), x, 0)) : x;
}

template <class T> Tensor<T> swap_time_and_batch(const Tensor<T>& x, bool swaps) {
  return swaps ? transpose(x, {1, 0, 2}) : x;
}

/// Runs a cell over `[time, batch, depth]` inputs, in one op whatever their length.
template <class T>
FlatStep<T> run_dynamic(const FlatCell<T>& cell, const Tensor<T>& inputs, const Tensors<T>& state,
                        const AnyTensor& lengths, Location where) {
  const AnyTensor live = live_steps(lengths, inputs, where);
  return cell.run(without_padding(inputs, live), cell.initial_state(state, inputs, 1, where), live);
}

template <class T>
nn::RNNResult<Tensors<T>, Tensors<T>> run_static(const FlatCell<T>& cell, const Tensors<T>& inputs,
                                                 const Tensors<T>& state, const AnyTensor& lengths, Location where) {
  std::vector<AnyTensor> live(inputs.size());
  if (lengths) live = wrap_all(add_unstack(edge_of(live_steps(lengths, weft::stack(inputs), where)), None, 0, {}));
  nn::RNNResult<Tensors<T>, Tensors<T>> result{{}, cell.initial_state(state, inputs[0], 0, where)};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    FlatStep<T> next = cell.masked(cell.step, without_padding(inputs[i], live[i]), result.state, live[i]);
    result.outputs.push_back(next.output);
    result.state = std::move(next.state);
  }
  return result;
}

/// The inputs of a static network, once they are checked.
template <class X> Tensors<ValueOf<X>> checked_steps(const std::vector<X>& inputs, Location where) {
  if (inputs.empty()) fail("a static recurrent network needs at least one step (at ", where, ")");
  for (const X& input : inputs) require_depth(input, 2, "a list of [batch, depth]", where);
  return {inputs.begin(), inputs.end()};
}

}  // namespace detail

namespace nn {

/// Runs a cell over `[batch, time, depth]` inputs. One graph serves sequences of any length.
template <rnn::Cell Cell, Floating T, Dim... Dims>
RNNResult<Tensor<T>, rnn::StateOf<Cell, T>> dynamic_rnn(const Cell& cell, Tensor<T, Dims...> inputs,
                                                        const DynamicRNNOptions<rnn::StateOf<Cell, T>>& options = {},
                                                        Location where = {}) {
  const detail::CallSite site(inputs, where);
  detail::require_depth(inputs, 3, "[batch, time, depth]", where);
  const VariableScope scope(options.scope);
  const auto [outputs, state] =
      detail::run_dynamic(detail::Cells::flatten<T>(cell), detail::swap_time_and_batch<T>(inputs, !options.time_major),
                          detail::leaves_of<Tensor<T>>(options.initial_state), options.sequence_length, where);
  return {detail::swap_time_and_batch(outputs, !options.time_major), detail::structured_as(cell.state_size(), state)};
}

/// Runs a cell over a list of `[batch, depth]` inputs, with ops for each step.
template <rnn::Cell Cell, TensorLike X, Floating T = detail::ValueOf<X>>
RNNResult<std::vector<Tensor<T>>, rnn::StateOf<Cell, T>> static_rnn(
    const Cell& cell, const std::vector<X>& inputs,
    const StaticRNNOptions<rnn::StateOf<Cell, detail::ValueOf<X>>>& options = {}, Location where = {}) {
  const detail::Tensors<T> steps = detail::checked_steps(inputs, where);
  const detail::CallSite site(steps[0], where);
  const VariableScope scope(options.scope);
  const auto [outputs, state] =
      detail::run_static(detail::Cells::flatten<T>(cell), steps, detail::leaves_of<Tensor<T>>(options.initial_state),
                         options.sequence_length, where);
  return {outputs, detail::structured_as(cell.state_size(), state)};
}

}  // namespace nn
}  // namespace weft
