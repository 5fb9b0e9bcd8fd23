#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/ops/reverse_sequence.hpp"
#include "weft/rnn/unroll.hpp"

// Networks in which a second cell reads each sequence from its end.
namespace weft {
namespace nn {

/// The keyword arguments of the bidirectional networks. In a stacked one, each state is a vector over the layers.
template <class Forward, class Backward> struct BidirectionalOptions {
  /// An int32 or int64 vector. The backward cell starts at each sequence's own end.
  AnyTensor sequence_length{};
  /// By default zeros.
  Forward initial_state_fw{};
  Backward initial_state_bw{};
  /// For the dynamic networks: whether inputs and outputs are `[time, batch, depth]`.
  bool time_major = false;
  /// By default TensorFlow's.
  std::string scope{};
};

/// The outputs of both directions side by side, and the last state of each.
template <class Outputs, class Forward, class Backward> struct BidirectionalResult {
  Outputs outputs;
  Forward state_fw;
  Backward state_bw;
};

}  // namespace nn

namespace detail {

template <class T> Tensor<T> backwards(const Tensor<T>& time_major, const AnyTensor& lengths) {
  if (!lengths) return reverse(time_major, 0);
  return add_op<Tensor<T>>(op_for(ReverseSequence{dtype_of<T>, 0, 1}), {edge_of(time_major), edge_of(lengths)}, {});
}

/// `run_static` on a `[time, batch, depth]` tensor.
template <class T>
FlatStep<T> run_unstacked(const FlatCell<T>& cell, const Tensor<T>& inputs, const Tensors<T>& state,
                          const AnyTensor& lengths, Location where) {
  const auto [outputs, last] = run_static(cell, unstack(inputs), state, lengths, where);
  return {weft::stack(outputs), last};
}

template <class T, class Forward, class Backward>
using BothWaysOptions = nn::BidirectionalOptions<rnn::StateOf<Forward, T>, rnn::StateOf<Backward, T>>;
template <class T, class Forward, class Backward>
using StackOptions =
    nn::BidirectionalOptions<std::vector<rnn::StateOf<Forward, T>>, std::vector<rnn::StateOf<Backward, T>>>;

/// One layer on `[time, batch, depth]`. `Run` is `run_dynamic` or `run_unstacked`.
template <auto Run, class T, class Forward, class Backward>
auto both_ways(const Forward& forward, const Backward& backward, const Tensor<T>& inputs,
               const BothWaysOptions<T, Forward, Backward>& options, Location where) {
  const VariableScope scope(options.scope.empty() ? "bidirectional_rnn" : options.scope);
  const auto one_way = [&](const char* name, const auto& cell, const Tensor<T>& x, const auto& state) {
    const VariableScope inner(name);
    return Run(Cells::flatten<T>(cell), x, leaves_of<Tensor<T>>(state), options.sequence_length, where);
  };
  const FlatStep<T> fw = one_way("fw", forward, inputs, options.initial_state_fw);
  const FlatStep<T> bw = one_way("bw", backward, backwards(inputs, options.sequence_length), options.initial_state_bw);
  return std::tuple{fw.output, backwards(bw.output, options.sequence_length),
                    structured_as(forward.state_size(), fw.state), structured_as(backward.state_size(), bw.state)};
}

template <auto Run, class T, class Forward, class Backward>
auto stack_both_ways(const std::vector<Forward>& forward, const std::vector<Backward>& backward,
                     const Tensor<T>& inputs, StackOptions<T, Forward, Backward> options, Location where) {
  const std::size_t layers = forward.size();
  if (options.initial_state_fw.empty()) options.initial_state_fw.resize(layers);
  if (options.initial_state_bw.empty()) options.initial_state_bw.resize(layers);
  if (layers == 0 || backward.size() != layers || options.initial_state_fw.size() != layers ||
      options.initial_state_bw.size() != layers) {
    fail("a bidirectional stack needs equally many cells and states, but has ", layers, " and ", backward.size(),
         " cells, and ", options.initial_state_fw.size(), " and ", options.initial_state_bw.size(), " states (at ",
         where, ")");
  }
  const VariableScope scope(options.scope.empty() ? "stack_bidirectional_rnn" : options.scope);
  Tensor<T> x = inputs;
  for (std::size_t i = 0; i < layers; ++i) {
    const VariableScope inner(concat("cell_", i));
    auto& state_fw = options.initial_state_fw[i];
    auto& state_bw = options.initial_state_bw[i];
    Tensor<T> fw, bw;
    std::tie(fw, bw, state_fw, state_bw) =
        both_ways<Run, T>(forward[i], backward[i], x, {options.sequence_length, state_fw, state_bw}, where);
    x = weft::concat({fw, bw}, 2);
  }
  return std::tuple{x, options.initial_state_fw, options.initial_state_bw};
}

}  // namespace detail

namespace nn {

/// `dynamic_rnn` in both directions. Its outputs and its states are pairs, with the forward one first.
template <rnn::Cell Forward, rnn::Cell Backward, Floating T, Dim... Dims>
RNNResult<std::pair<Tensor<T>, Tensor<T>>, std::pair<rnn::StateOf<Forward, T>, rnn::StateOf<Backward, T>>>
bidirectional_dynamic_rnn(const Forward& cell_fw, const Backward& cell_bw, Tensor<T, Dims...> inputs,
                          const detail::BothWaysOptions<T, Forward, Backward>& options = {}, Location where = {}) {
  const detail::CallSite site(inputs, where);
  detail::require_depth(inputs, 3, "[batch, time, depth]", where);
  const auto swapped = [&](const Tensor<T>& x) { return detail::swap_time_and_batch(x, !options.time_major); };
  const auto [fw, bw, state_fw, state_bw] =
      detail::both_ways<detail::run_dynamic<T>, T>(cell_fw, cell_bw, swapped(inputs), options, where);
  return {{swapped(fw), swapped(bw)}, {state_fw, state_bw}};
}

/// `static_rnn` in both directions.
template <rnn::Cell Forward, rnn::Cell Backward, TensorLike X, Floating T = detail::ValueOf<X>>
BidirectionalResult<std::vector<Tensor<T>>, rnn::StateOf<Forward, T>, rnn::StateOf<Backward, T>>
static_bidirectional_rnn(const Forward& cell_fw, const Backward& cell_bw, const std::vector<X>& inputs,
                         const detail::BothWaysOptions<detail::ValueOf<X>, Forward, Backward>& options = {},
                         Location where = {}) {
  const detail::Tensors<T> steps = detail::checked_steps(inputs, where);
  const detail::CallSite site(steps[0], where);
  const auto [fw, bw, state_fw, state_bw] =
      detail::both_ways<detail::run_unstacked<T>, T>(cell_fw, cell_bw, stack(steps), options, where);
  return {unstack(concat({fw, bw}, 2)), state_fw, state_bw};
}

}  // namespace nn

namespace rnn {

/// Layers of `bidirectional_dynamic_rnn`, each of which reads both outputs of the one below.
template <Cell Forward, Cell Backward, Floating T, Dim... Dims>
nn::BidirectionalResult<Tensor<T>, std::vector<StateOf<Forward, T>>, std::vector<StateOf<Backward, T>>>
stack_bidirectional_dynamic_rnn(const std::vector<Forward>& cells_fw, const std::vector<Backward>& cells_bw,
                                Tensor<T, Dims...> inputs,
                                const detail::StackOptions<T, Forward, Backward>& options = {}, Location where = {}) {
  const detail::CallSite site(inputs, where);
  detail::require_depth(inputs, 3, "[batch, time, depth]", where);
  const auto swapped = [&](const Tensor<T>& x) { return detail::swap_time_and_batch(x, !options.time_major); };
  const auto [outputs, fw, bw] =
      detail::stack_both_ways<detail::run_dynamic<T>, T>(cells_fw, cells_bw, swapped(inputs), options, where);
  return {swapped(outputs), fw, bw};
}

/// Layers of `static_bidirectional_rnn`, each of which reads both outputs of the one below.
template <Cell Forward, Cell Backward, TensorLike X, Floating T = detail::ValueOf<X>>
nn::BidirectionalResult<std::vector<Tensor<T>>, std::vector<StateOf<Forward, T>>, std::vector<StateOf<Backward, T>>>
stack_bidirectional_rnn(const std::vector<Forward>& cells_fw, const std::vector<Backward>& cells_bw,
                        const std::vector<X>& inputs,
                        const detail::StackOptions<detail::ValueOf<X>, Forward, Backward>& options = {},
                        Location where = {}) {
  const detail::Tensors<T> steps = detail::checked_steps(inputs, where);
  const detail::CallSite site(steps[0], where);
  const auto [outputs, fw, bw] =
      detail::stack_both_ways<detail::run_unstacked<T>, T>(cells_fw, cells_bw, stack(steps), options, where);
  return {unstack(outputs), fw, bw};
}

}  // namespace rnn
}  // namespace weft
