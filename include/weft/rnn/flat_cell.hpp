#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "weft/ops/arguments.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/loops.hpp"
#include "weft/rnn/state.hpp"

// Cells without their types, so that all that runs them is compiled once for each dtype.
namespace weft::detail {

/// Zeros of shape `[batch, width]`, where `batch` is the size of an axis of its input.
struct ZeroState {
  DType dtype;
  int batch_axis;
  Dim width;
  WEFT_ATTRIBUTES(dtype, batch_axis, width)
};

/// Whether each step of each sequence comes before its length, as `[time, batch, 1]`. It takes the lengths, and a
/// tensor whose shape starts with `[time, batch]`.
struct LiveSteps {};

template <class T> using Tensors = std::vector<Tensor<T>>;
template <class T> using FlatStep = rnn::Step<T, Tensors<T>>;

template <class T> struct FlatCell {
  using Function = std::function<FlatStep<T>(const Tensor<T>& input, const Tensors<T>& state)>;

  /// The state to start from: `given`, with zeros for what is empty. The batch is along an axis of `inputs`.
  Tensors<T> initial_state(Tensors<T> given, const Tensor<T>& inputs, int batch_axis, Location where) const {
    // A default state has too few tensors if a part of it is a vector.
    if (std::none_of(given.begin(), given.end(), [](const Tensor<T>& part) { return bool(part); }))
      given.resize(sizes.size());
    if (given.size() != sizes.size())
      fail("the cell's state has ", sizes.size(), " tensors, not ", given.size(), " (at ", where, ")");
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const Edge zeros =
          add_node(op_for(ZeroState{dtype_of<T>, batch_axis, sizes[i]}), {edge_of(inputs)}, "zeros").output();
      given[i] = Handles::wrap<Tensor<T>>(given[i] ? with_same_shape(edge_of(given[i]), zeros) : zeros);
    }
    return given;
  }

  /// One step, after which a sequence that is not `live` has the output 0 and the state that it had.
  static FlatStep<T> masked(const Function& step, const Tensor<T>& input, const Tensors<T>& state,
                            const AnyTensor& live) {
    FlatStep<T> next = step(input, state);
    if (next.state.size() != state.size())
      fail("the cell took ", state.size(), " state tensors and gave ", next.state.size());
    if (!live) return next;
    next.output = weft::where(live.as<bool>(), next.output, 0);
    for (std::size_t i = 0; i < state.size(); ++i)
      next.state[i] = weft::where(live.as<bool>(), next.state[i], state[i]);
    return next;
  }

  /// All steps, as one loop. Inputs and outputs are `[time, batch, depth]`, and `live` is empty or a LiveSteps.
  static FlatStep<T> scan(const Function& step, const Tensor<T>& inputs, const Tensors<T>& state,
                          const AnyTensor& live) {
    Edges operands = edges_of(state, {});
    LoopSpec spec{.body = {}, .carries = state.size()};
    {
      BodyBuilder builder(*edge_of(inputs)->node->graph);
      const auto carried = wrap_all<Tensor<T>>(carry_parameters(builder, operands));
      const auto input = Handles::wrap<Tensor<T>>(slice_parameter(builder, operands.emplace_back(edge_of(inputs))));
      const Edge is_live = live ? slice_parameter(builder, operands.emplace_back(edge_of(live))) : nullptr;
      const FlatStep<T> next = masked(step, input, carried, Handles::wrap(is_live));
      Edges results = edges_of(next.state, {});
      results.push_back(edge_of(next.output));
      spec.body = builder.finish(std::move(results));
    }
    const Edges outputs = outputs_from(add_loop(std::move(spec), std::move(operands), "while"), 0);
    return {Handles::wrap<Tensor<T>>(outputs[state.size()]),
            wrap_all<Tensor<T>>({outputs.begin(), outputs.begin() + std::ssize(state)})};
  }

  /// What `scan` gives, by the cell's faster way if it has one.
  FlatStep<T> run(const Tensor<T>& inputs, const Tensors<T>& state, const AnyTensor& live) const {
    if (!all_steps) return scan(step, inputs, state, live);
    auto [outputs, last] = all_steps(inputs, state, live);
    // The gradient reads the op's own outputs as the earlier states, which a feed must not replace.
    return {weft::identity(outputs), std::move(last)};
  }

  Function step{};
  std::function<FlatStep<T>(const Tensor<T>& inputs, const Tensors<T>& state, const AnyTensor& live)> all_steps{};
  /// For each tensor of the state, its width and whether it is an LSTM's `c`.
  std::vector<Dim> sizes{};
  std::vector<bool> is_memory{};
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/rnn/flat_cell.ipp"
#endif
