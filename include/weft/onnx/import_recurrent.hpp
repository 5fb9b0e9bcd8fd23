#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"
#include "weft/rnn/block_lstm.hpp"
#include "weft/rnn/flat_cell.hpp"

namespace weft::detail::onnx {

using GateFunction = std::function<Value(const Value&)>;

/// The functions that the node names. Those that have parameters take the next ones of its lists.
inline std::vector<GateFunction> gate_functions(const OnnxNode& n, const std::vector<std::string>& names) {
  struct Parameters {
    double next(double fallback) { return used < listed.size() ? listed[used++] : fallback; }
    std::vector<float> listed;
    std::size_t used = 0;
  };
  Parameters alphas{n.attr<std::vector<float>>("activation_alpha", {})};
  Parameters betas{n.attr<std::vector<float>>("activation_beta", {})};
  const auto named = [&](const std::string& name) -> GateFunction {
    if (name == "Sigmoid") return untyped::sigmoid;
    if (name == "Tanh") return untyped::tanh;
    if (name == "Relu") return untyped::relu;
    if (name == "Softplus") return untyped::softplus;
    if (name == "Softsign") return [](const Value& x) { return x / (1 + abs(x)); };
    if (name == "LeakyRelu") return [a = alphas.next(0.01)](const Value& x) { return leaky_relu(x, a); };
    if (name == "ThresholdedRelu") return [a = alphas.next(1)](const Value& x) { return where(x <= a, 0, x); };
    if (name == "Elu") return [a = alphas.next(1)](const Value& x) { return where(x < 0, a * expm1(x), x); };
    if (name == "Affine") return [a = alphas.next(1), b = betas.next(0)](const Value& x) { return a * x + b; };
    if (name == "ScaledTanh")
      return [a = alphas.next(1), b = betas.next(1)](const Value& x) { return a * tanh(b * x); };
    if (name == "HardSigmoid")
      return [a = alphas.next(0.2), b = betas.next(0.5)](const Value& x) { return clip(a * x + b, 0, 1); };
    fail<UnimplementedError>("weft knows no activation '", name, "'");
  };
  std::vector<GateFunction> functions;
  functions.reserve(names.size());
  for (const std::string& name : names) functions.push_back(named(name));
  return functions;
}

/// One direction of a recurrent layer. Sequences are `[time, batch, depth]`, and a state is `h` and then an LSTM's `c`.
struct RecurrentPass {
  /// The function of a gate, on an input that is clipped if the node says so.
  Value activated(std::size_t function, const Value& x) const {
    return functions[function](bound ? clip(x, -*bound, *bound) : x);
  }

  /// The input's share of all gates in all steps, as one product.
  Value projected(const Value& bias) const {
    const Value rows = bias_add(matmul(as_matrix(x.edge()), input_weights, false, true), bias);
    return reshape(rows, {size_along(x, 0), size_along(x, 1), size_along(input_weights, 0)});
  }

  /// Loops over `step(share, state)`, which gives the next state. It gives the last state, and then each `h`.
  template <class Step> std::vector<Value> run(const Value& shares, const Step& step) const {
    const auto masked = [&](const std::vector<Value>& state, const std::vector<Value>& slices) {
      std::vector<Value> next = step(slices[0], state);
      next.push_back(next[0]);
      if (!live.has_value()) return next;
      for (std::size_t i = 0; i < state.size(); ++i) next[i] = where(slices[1], next[i], state[i]);
      next.back() = where(slices[1], next.back(), 0);
      return next;
    };
    return scan_steps(masked, initial, live.has_value() ? std::vector{shares, live} : std::vector{shares});
  }

  Dim direction;
  /// `live` is absent, or tells for each step of each sequence whether it comes before its length.
  Value x, live, input_weights, state_weights, input_bias, state_bias;
  std::vector<Value> initial{};
  std::vector<GateFunction> functions{};
  bool has_usual_functions = true;
  std::optional<double> bound{};
};

inline std::vector<Value> simple_pass(const OnnxNode& /*n*/, const RecurrentPass& pass) {
  return pass.run(pass.projected(pass.input_bias + pass.state_bias), [&](const Value& share, const auto& state) {
    return std::vector{pass.activated(0, share + matmul(state[0], pass.state_weights, false, true))};
  });
}

/// The gates are update, reset and candidate.
inline std::vector<Value> gru_pass(const OnnxNode& n, const RecurrentPass& pass) {
  const bool resets_after = n.attr<bool>("linear_before_reset", false);
  const Dim units = pass.state_weights.size(1);
  const std::vector<Value> weights = split_sized(pass.state_weights, {2 * units, units}, 0);
  const Value shares = pass.projected(resets_after ? pass.input_bias : pass.input_bias + pass.state_bias);
  return pass.run(shares, [&](const Value& share, const std::vector<Value>& state) {
    const Value& h = state[0];
    const std::vector<Value> of_x = split(share, 3, 1);
    const std::vector<Value> of_h =
        resets_after ? split(bias_add(matmul(h, pass.state_weights, false, true), pass.state_bias), 3, 1)
                     : split(matmul(h, weights[0], false, true), 2, 1);
    const Value update = pass.activated(0, of_x[0] + of_h[0]), reset = pass.activated(0, of_x[1] + of_h[1]);
    const Value recalled = resets_after ? reset * of_h[2] : matmul(reset * h, weights[1], false, true);
    return std::vector{(1 - update) * pass.activated(1, of_x[2] + recalled) + update * h};
  });
}

/// A plain LSTM as weft's one op, whose gates are input, candidate, forget and output.
inline std::vector<Value> block_lstm_pass(const RecurrentPass& pass) {
  const auto reordered = [](const Value& x) {
    const std::vector<Value> gates = split(x, 4, 0);
    return concat({gates[0], gates[3], gates[2], gates[1]}, 0);
  };
  const Value kernel = transpose(reordered(concat({pass.input_weights, pass.state_weights}, 1)), {1, 0});
  std::vector inputs{pass.x, kernel, reordered(pass.input_bias + pass.state_bias), pass.initial[1], pass.initial[0]};
  if (pass.live.has_value()) inputs.push_back(pass.live);
  const Node& block = *add_typed("LSTM", BlockLstm{}, floating_dtypes, inputs).edge()->node;
  return {block.output(2), block.output(1), block.output(0)};
}

/// The gates are input, output, forget and candidate. The first three may have peepholes.
inline std::vector<Value> lstm_pass(const OnnxNode& n, const RecurrentPass& pass) {
  const bool is_coupled = n.attr<bool>("input_forget", false);
  if (pass.has_usual_functions && !pass.bound && !is_coupled && !n.has(7) && pass.input_weights.size(1) != None)
    return block_lstm_pass(pass);
  std::vector<Value> peepholes;
  if (n.has(7))
    peepholes = split(element(n[7].set_shape({None, 3 * pass.state_weights.size(1)}), pass.direction), 3, 0);
  return pass.run(pass.projected(pass.input_bias + pass.state_bias), [&](const Value& share, const auto& state) {
    const std::vector<Value> sums = split(share + matmul(state[0], pass.state_weights, false, true), 4, 1);
    const auto gate = [&](std::size_t i, const Value& memory) {
      return pass.activated(0, peepholes.empty() ? sums[i] : sums[i] + peepholes[i] * memory);
    };
    const Value input = gate(0, state[1]), forget = is_coupled ? 1 - input : gate(2, state[1]);
    const Value c = forget * state[1] + input * pass.activated(1, sums[3]);
    return std::vector{gate(1, c) * pass.functions[2](c), c};
  });
}

/// What sets RNN, GRU and LSTM apart.
struct RecurrentKind {
  Dim gates;
  std::size_t states;
  std::vector<std::string> usual_functions;
  std::vector<Value> (*run)(const OnnxNode&, const RecurrentPass&);
};

/// The weights, functions and first state of one direction, over the sequences `x`.
inline RecurrentPass recurrent_pass(const OnnxNode& n, const RecurrentKind& kind, Dim direction, Dim directions,
                                    const Value& x, const Value& live) {
  const Dim units = checked_count(n.attr<Dim>("hidden_size", n[2].size(-1)), "hidden_size"), rows = kind.gates * units;
  const auto own = [&](const Value& all, const Shape& shape) {
    require_same_dtype(x, all);
    return element(all.set_shape(with_new_axis(shape, 0, directions)), direction);
  };
  const std::vector<Value> biases = split(n.has(3) ? own(n[3], {2 * rows}) : zeros({2 * rows}, x.dtype()), 2, 0);
  RecurrentPass pass{direction, x, live, own(n[1], {rows, x.size(2)}), own(n[2], {rows, units}), biases[0], biases[1]};
  const Value blank = zeros({size_along(x, 1), units}, x.dtype());
  for (std::size_t input = 5; input < 5 + kind.states; ++input) {
    if (!n.has(input)) {
      pass.initial.push_back(blank);
      continue;
    }
    const Value given = n.attr<bool>("layout", false) ? transpose(n[input], {1, 0, 2}) : n[input];
    pass.initial.emplace_back(with_same_shape(own(given, {None, units}).edge(), blank.edge()));
  }
  const auto count = std::ssize(kind.usual_functions);
  std::vector<std::string> names = n.attr<std::vector<std::string>>("activations", {});
  while (!n.has_attr("activations") && std::ssize(names) < 2 * count)
    names.insert(names.end(), kind.usual_functions.begin(), kind.usual_functions.end());
  if (std::ssize(names) != directions * count && std::ssize(names) != 2 * count)
    fail("each direction needs ", count, " activations, but there are ", names.size());
  const std::vector<GateFunction> functions = gate_functions(n, names);
  pass.functions.assign(functions.begin() + direction * count, functions.begin() + (direction + 1) * count);
  pass.has_usual_functions =
      std::equal(kind.usual_functions.begin(), kind.usual_functions.end(), names.begin() + direction * count);
  if (n.has_attr("clip")) pass.bound = n.attr<float>("clip");
  return pass;
}

inline Values import_recurrent(const OnnxNode& n, const RecurrentKind& kind) {
  const bool batch_first = n.attr<bool>("layout", false);
  const std::string order = choice(n, "direction", {"forward", "reverse", "bidirectional"});
  const Dim directions = order == "bidirectional" ? 2 : 1;
  Value x = n[0].set_shape(Shape::unknown(3)), live;
  if (batch_first) x = transpose(x, {1, 0, 2});
  if (n.has(4)) {
    live = add_value(op_for(LiveSteps{}), {index_edge(n[4]), x});
    x = where(live, x, 0);  // Whatever pads a sequence, even NaN, must not reach the gradient of the weights.
  }
  // For each output, its part from each direction.
  std::vector<std::vector<Value>> parts(1 + kind.states);
  for (Dim direction = 0; direction < directions; ++direction) {
    const auto in_order = [&](const Value& steps) {
      if (direction == 0 && order != "reverse") return steps;
      return n.has(4) ? reverse_sequence(steps, n[4], 0, 1) : reverse(steps, 0);
    };
    const std::vector<Value> results = kind.run(n, recurrent_pass(n, kind, direction, directions, in_order(x), live));
    parts[0].push_back(in_order(results.back()));
    for (std::size_t i = 0; i < kind.states; ++i) parts[i + 1].push_back(results[i]);
  }
  const Value steps = stack(parts[0], 1);
  std::vector outputs{batch_first ? transpose(steps, {2, 0, 1, 3}) : steps};
  for (std::size_t i = 1; i < parts.size(); ++i) outputs.push_back(stack(parts[i], batch_first ? 1 : 0));
  return outputs;
}

inline void add_recurrent_ops(OnnxTable& table) {
  table["RNN"] = [](const OnnxNode& n) { return import_recurrent(n, {1, 1, {"Tanh"}, &simple_pass}); };
  table["GRU"] = [](const OnnxNode& n) { return import_recurrent(n, {3, 1, {"Sigmoid", "Tanh"}, &gru_pass}); };
  table["LSTM"] = [](const OnnxNode& n) {
    return import_recurrent(n, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, &lstm_pass});
  };
}

}  // namespace weft::detail::onnx
