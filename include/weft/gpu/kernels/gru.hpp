#pragma once

#include <cstddef>

#include "weft/gpu/kernels/recurrent.hpp"
#include "weft/gpu/kernels/reduction.hpp"
#include "weft/rnn/block_gru.hpp"

// See backend/cpu/recurrent/gru_layer.hpp for how the variables are stored, and for what a step saves.
namespace weft::detail::gpu {

/// The kernels and biases of a layer, or their gradients, by their use. The state has biases only `after` the reset.
struct GruParts {
  template <class ArrayOf> GruParts(const RecurrentLayer& layer, bool after, const ArrayOf& array_of) {
    const std::size_t n = layer.units;
    const Matrices first{array_of(gru_kernels), after ? 3 * n : 2 * n},
        second{array_of(gru_kernels + 1), after ? 3 * n : n};
    x_gates = first;
    x_candidate = after ? first.from(0, 2 * n) : second;
    h_gates = after ? second : first.from(layer.inputs);
    h_candidate = after ? second.from(0, 2 * n) : second.from(layer.inputs);
    x_gates_bias = array_of(gru_biases);
    h_bias = array_of(gru_biases + 1);
    x_candidate_bias = after ? x_gates_bias.from(2 * n) : h_bias;
  }

  Matrices x_gates{}, x_candidate{}, h_gates{}, h_candidate{};
  Array x_gates_bias, x_candidate_bias, h_bias;
};

inline RecurrentLayer gru_layer(const Task& task, bool after) {
  RecurrentLayer layer(task, gru_h, gru_inputs);
  layer.source.size("after", after).declares(R"(
    const Index reset_at = after ? n : 0, update_at = after ? 0 : n;
    #define SAVED(part) saved[(row * 4 + part) * n + u]
    enum { RESET, UPDATE, CANDIDATE, STATE };)");
  return layer;
}

inline void lower_gru(const Task& task) {
  const bool after = task.attrs<BlockGru>().reset_after;
  RecurrentLayer layer = gru_layer(task, after);
  Commands& commands = task.commands;
  const GruParts parts(layer, after, [&](std::size_t i) { return task.input(i); });
  const std::size_t n = layer.units, batch = layer.batch;
  const Matrices xs{task.input(gru_xs), layer.inputs}, h{task.output(1), n}, saved{task.output(2), 4 * n};
  const Matrices sums = layer.scratch(layer.rows, 3 * n), products = layer.scratch(batch, 3 * n);
  layer.source.reads("gates_bias", parts.x_gates_bias)
      .reads("candidate_bias", parts.x_candidate_bias)
      .reads("h_bias", parts.h_bias);
  layer.source.reads("sums", sums.data)
      .reads("products", products.data)
      .writes("hs", task.output(0))
      .writes("h", h.data)
      .writes("saved", saved.data);
  copy_elements(commands, task.input(gru_h), h.data, batch * n);
  multiply(commands, xs, parts.x_gates, sums, {layer.rows, 2 * n, layer.inputs});
  multiply(commands, xs, parts.x_candidate, sums.from(0, 2 * n), {layer.rows, n, layer.inputs});
  for (std::size_t step = 0; step < layer.steps; ++step) {
    multiply(commands, h, parts.h_gates, products, {batch, after ? 3 * n : 2 * n, n});
    layer.for_each_unit(step, R"(
      #define OF_STATE(c) (products[i / n * 3 * n + c] + (after ? h_bias[c] : (T)0))
      #define GATE(c) gate_of$(sums[row * 3 * n + c] + gates_bias[c] + OF_STATE(c))
      SAVED(RESET) = GATE(reset_at + u);
      SAVED(UPDATE) = GATE(update_at + u);
      SAVED(STATE) = after ? OF_STATE(2 * n + u) : gate_value$(SAVED(RESET)) * h[i];)");
    if (!after)
      multiply(commands, saved.from(step * batch, 3 * n), parts.h_candidate, products.from(0, 2 * n), {batch, n, n});
    layer.for_each_unit(step, R"(
      if (!IS_LIVE(row)) {
        hs[at] = SAVED(RESET) = SAVED(UPDATE) = SAVED(CANDIDATE) = SAVED(STATE) = 0;
        return;
      }
      const T of_state = after ? SAVED(STATE) * gate_value$(SAVED(RESET)) : products[(i / n * 3 + 2) * n + u];
      const T candidate = sums[(row * 3 + 2) * n + u] + candidate_bias[u] + of_state;
      const T update = gate_value$(SAVED(UPDATE));
      SAVED(CANDIDATE) = candidate;
      hs[at] = h[i] = update * h[i] + (1 - update) * tanh$(candidate);)");
  }
}

/// A row of `slopes` has the gradients of the gates' sums, of the candidate's sum, and of the reset gate's product.
inline void lower_gru_gradient(const Task& task) {
  const bool after = task.attrs<BlockGruGrad>().forward.reset_after;
  RecurrentLayer layer = gru_layer(task, after);
  Commands& commands = task.commands;
  const GruParts parts(layer, after, [&](std::size_t i) { return task.input(i); }),
      of(layer, after, [&](std::size_t i) { return task.output(i); });
  const std::size_t n = layer.units, batch = layer.batch, rows = layer.rows, first = task.input_count() - 4;
  const Matrices slopes = layer.scratch(rows, 4 * n), of_h{task.output(gru_h), n}, saved{task.input(first + 3), 4 * n};
  layer.source.reads("of_hs", task.input(first))
      .reads("hs", task.input(first + 2))
      .reads("saved", saved.data)
      .writes("of_h", of_h.data)
      .writes("slopes", slopes.data)
      .declares(R"(
    #define SLOPE(start) slopes[row * 4 * n + (start) + u]
    #define H_BEFORE (row < batch ? first_h[i] : hs[at - batch * n]))");
  copy_elements(commands, task.input(first + 1), of_h.data, batch * n);
  for (std::size_t step = layer.steps; step-- > 0;) {
    const Matrices here = slopes.from(step * batch);
    layer.for_each_unit(step, R"(
      SLOPE(0) = SLOPE(n) = SLOPE(2 * n) = SLOPE(3 * n) = 0;
      if (!IS_LIVE(row)) return;
      const T fresh = tanh$(SAVED(CANDIDATE)), update = gate_value$(SAVED(UPDATE)), dh = of_h[i] + of_hs[at];
      const T dc = times$(dh, (1 - update) * tanh_slope$(SAVED(CANDIDATE), fresh));
      SLOPE(update_at) = times$(dh, (H_BEFORE - fresh) * gate_slope$(SAVED(UPDATE)));
      SLOPE(2 * n) = dc;
      of_h[i] = times$(dh, update);
      if (!after) return;
      SLOPE(reset_at) = times$(dc, SAVED(STATE) * gate_slope$(SAVED(RESET)));
      SLOPE(3 * n) = times$(dc, gate_value$(SAVED(RESET)));)");
    if (after) {
      multiply(commands, here.from(0, 3 * n), parts.h_candidate.transposed(), of_h,
               {.m = batch, .n = n, .k = n, .accumulates = true});
    } else {
      multiply(commands, here.from(0, 2 * n), parts.h_candidate.transposed(), here.from(0, 3 * n), {batch, n, n});
      layer.for_each_unit(step, R"(
        if (!IS_LIVE(row)) return;
        SLOPE(reset_at) = times$(SLOPE(3 * n), H_BEFORE * gate_slope$(SAVED(RESET)));
        of_h[i] += times$(SLOPE(3 * n), gate_value$(SAVED(RESET)));)");
    }
    multiply(commands, here, parts.h_gates.transposed(), of_h, {.m = batch, .n = n, .k = 2 * n, .accumulates = true});
  }
  const Matrices of_candidate = slopes.from(0, 2 * n), of_product = slopes.from(0, 3 * n);
  if (task.needs(gru_xs)) {
    const Matrices of_xs{task.output(gru_xs), layer.inputs};
    multiply(commands, slopes, parts.x_gates.transposed(), of_xs, {rows, layer.inputs, 2 * n});
    multiply(commands, of_candidate, parts.x_candidate.transposed(), of_xs,
             {.m = rows, .n = layer.inputs, .k = n, .accumulates = true});
  }
  const Matrices operands = layer.operands(), xs = operands.transposed(),
                 hs = operands.from(0, layer.inputs).transposed();
  multiply(commands, xs, slopes, of.x_gates, {layer.inputs, 2 * n, rows});
  multiply(commands, xs, of_candidate, of.x_candidate, {layer.inputs, n, rows});
  multiply(commands, hs, slopes, of.h_gates, {n, 2 * n, rows});
  multiply(commands, after ? hs : saved.from(0, 3 * n).transposed(), after ? of_product : of_candidate, of.h_candidate,
           {n, n, rows});
  sum_columns(commands, slopes.data, rows, 2 * n, 4 * n, of.x_gates_bias);
  sum_columns(commands, of_candidate.data, rows, n, 4 * n, of.x_candidate_bias);
  if (!after) return;
  copy_elements(commands, of.x_gates_bias, of.h_bias, 2 * n);
  sum_columns(commands, of_product.data, rows, n, 4 * n, of.h_bias.from(2 * n));
}

}  // namespace weft::detail::gpu
