#pragma once

#include <cstddef>
#include <vector>

#include "weft/onnx/export_translation.hpp"
#include "weft/rnn/block_gru.hpp"
#include "weft/rnn/block_lstm.hpp"
#include "weft/rnn/flat_cell.hpp"

// The fused recurrent layers as ONNX's LSTM and GRU. What those do not take is written as a loop.
namespace weft::detail::to_onnx {

inline Views live_steps_of(const Source& n) {
  return View(unsqueezed(count_to(n.size(n.edge(1), 0)), {1}) < as_index(n[0]), 2).picked({0, 1, View::inserted});
}

/// Whether ONNX's op serves a layer, whose flags of live steps follow so many inputs. ONNX Runtime has it only in
/// float.
inline bool fits_onnx_layer(const Source& n, std::size_t other_inputs, std::size_t state) {
  const Edge last = n.node.inputs.back();
  const bool has_lengths = last->node->op->is<LiveSteps>() && !n.translation.frozen.is_cut(last);
  return n.dtype() == DType::float32 && n.edge(state)->shape[1] != None &&
         (n.node.inputs.size() == other_inputs || has_lengths);
}

/// The equal parts of the first axis, in another order.
inline Value reordered_gates(Value gates, const std::vector<std::size_t>& order) {
  const Values parts =
      gates->graph->add("Split", {gates}, List(order.size(), gates->dtype), {{"num_outputs", order.size()}});
  Values listed_parts;
  for (const std::size_t gate : order) listed_parts.push_back(parts[gate]);
  return joined(listed_parts, 0);
}

/// Takes the weights of the input and of the state, each with a row for each unit of each gate, and their joined
/// biases. It gives the outputs, and the last of each of the `states`, which are in ONNX's order.
inline Views recurrent_layer(const Source& n, const char* type, const Values& weights,
                             const std::vector<std::size_t>& states, Attributes attributes) {
  const Node& flags = *n.node.inputs.back()->node;
  const Value lengths =
      flags.op->is<LiveSteps>() ? smaller(as_index(n.view_of(flags.inputs[0]).value()), n.size(n.edge(0), 0)) : Value{};
  Values inputs{n[0]};
  for (const Value weight : weights) inputs.push_back(unsqueezed(weight, {0}));
  inputs.push_back(lengths.is_given() ? cast_to(DType::int32, lengths) : lengths);
  for (const std::size_t state : states) inputs.push_back(unsqueezed(n[state], {0}));
  attributes.emplace_back("hidden_size", n.edge(states[0])->shape[1]);
  const Values outputs = n.graph.add(type, inputs, List(1 + states.size(), n.dtype()), attributes);

  Views results = View(outputs[0], 4).picked({0, 2, 3});
  for (const std::size_t state : states) {
    // A sequence without steps keeps its state, which ONNX Runtime sets to zero.
    const Value last = squeezed(outputs[results.size()], {0});
    results.emplace_back(lengths.is_given() ? choose(unsqueezed(lengths, {1}) > 0, last, n[state]) : last);
  }
  return results;
}

inline Value transposed_input(const Source& n, std::size_t input) { return n.view(input).picked({1, 0}).value(); }

/// The same three weights from a matrix that has the state's columns after the input's, and one bias.
inline Values parted_weights(const Source& n, Value matrix, Value bias, Dim units, Dim gates) {
  return {sliced(matrix, 1, 0, -units), sliced(matrix, 1, -units, last_index),
          joined({bias, filled(n.dtype(), n.graph.integers({gates * units}), 0)}, 0)};
}

inline Views lstm_layer(const Source& n) {
  if (!fits_onnx_layer(n, block_inputs, block_h)) return n.translation.translate_definition(n.node);
  // weft's gates are input, candidate, forget and output. ONNX's are input, output, forget and candidate.
  const std::vector<std::size_t> order{0, 3, 2, 1};
  const Values weights = parted_weights(n, reordered_gates(transposed_input(n, block_weights), order),
                                        reordered_gates(n[block_bias], order), n.edge(block_h)->shape[1], 4);
  const Views results = recurrent_layer(n, "LSTM", weights, {block_h, block_c}, {});
  return {results[0], results[2], results[1]};
}

inline Views gru_layer(const Source& n) {
  if (!fits_onnx_layer(n, gru_inputs, gru_h)) return n.translation.translate_definition(n.node);
  const Value first = transposed_input(n, gru_kernels), second = transposed_input(n, gru_kernels + 1);
  const Value biases = joined({n[gru_biases], n[gru_biases + 1]}, 0);
  if (n.attrs<BlockGru>().reset_after)
    return recurrent_layer(n, "GRU", {first, second, biases}, {gru_h}, {{"linear_before_reset", 1}});
  // In this form weft has the reset gate before the update gate.
  const std::vector<std::size_t> order{1, 0, 2};
  const Values weights = parted_weights(n, reordered_gates(joined({first, second}, 0), order),
                                        reordered_gates(biases, order), n.edge(gru_h)->shape[1], 3);
  return recurrent_layer(n, "GRU", weights, {gru_h}, {});
}

inline void add_recurrent_rules(Rules& rules) {
  rules.add<LiveSteps>({"SequenceMask"}, live_steps_of);
  rules.add<BlockLstm>({"BlockLSTM"}, lstm_layer);
  rules.add<BlockGru>({"BlockGRU"}, gru_layer);
}

}  // namespace weft::detail::to_onnx
