#pragma once

#include <cstddef>

#include "weft/gpu/kernels/recurrent.hpp"
#include "weft/gpu/kernels/reduction.hpp"
#include "weft/rnn/block_lstm.hpp"

// See backend/cpu/recurrent/lstm_gates.hpp for what a step computes.
namespace weft::detail::gpu {

inline void lower_lstm(const Task& task) {
  RecurrentLayer layer(task, block_h, block_inputs);
  Commands& commands = task.commands;
  const std::size_t n = layer.units, batch = layer.batch;
  const Matrices weights{task.input(block_weights), 4 * n}, gates{task.output(3), 4 * n}, h{task.output(2), n};
  layer.source.reads("bias", task.input(block_bias)).writes("hs", task.output(0)).writes("c", task.output(1));
  layer.source.writes("h", h.data).writes("gates", gates.data).writes("cs", task.output(4));
  copy_elements(commands, task.input(block_c), task.output(1), batch * n);
  copy_elements(commands, task.input(block_h), h.data, batch * n);
  multiply(commands, {task.input(block_xs), layer.inputs}, weights, gates, {layer.rows, 4 * n, layer.inputs});
  for (std::size_t step = 0; step < layer.steps; ++step) {
    multiply(commands, h, weights.from(layer.inputs), gates.from(step * batch),
             {.m = batch, .n = 4 * n, .k = n, .accumulates = true});
    layer.for_each_unit(step, R"(
      GLOBAL T* const g = gates + row * 4 * n + u;
      T in = 0, candidate = 0, forget = 0, out = 0, output = 0;
      if (IS_LIVE(row)) {
        in = gate_of$(g[0] + bias[u]), candidate = g[n] + bias[n + u];
        forget = gate_of$(g[2 * n] + bias[2 * n + u]), out = gate_of$(g[3 * n] + bias[3 * n + u]);
        c[i] = gate_value$(forget) * c[i] + gate_value$(in) * tanh$(candidate);
        h[i] = output = gate_value$(out) * tanh$(c[i]);
      }
      g[0] = in, g[n] = candidate, g[2 * n] = forget, g[3 * n] = out;
      cs[at] = c[i], hs[at] = output;)");
  }
}

inline void lower_lstm_gradient(const Task& task) {
  RecurrentLayer layer(task, block_h, block_inputs);
  Commands& commands = task.commands;
  const std::size_t n = layer.units, batch = layer.batch, first = task.input_count() - 6;
  const Matrices weights{task.input(block_weights), 4 * n}, of_sums = layer.scratch(layer.rows, 4 * n),
                                                            of_h{task.output(block_h), n};
  layer.source.reads("of_hs", task.input(first))
      .reads("hs", task.input(first + 3))
      .reads("gates", task.input(first + 4))
      .reads("cs", task.input(first + 5));
  layer.source.reads("first_c", task.input(block_c))
      .writes("of_c", task.output(block_c))
      .writes("of_h", of_h.data)
      .writes("of_sums", of_sums.data);
  copy_elements(commands, task.input(first + 1), task.output(block_c), batch * n);
  copy_elements(commands, task.input(first + 2), of_h.data, batch * n);
  for (std::size_t step = layer.steps; step-- > 0;) {
    layer.for_each_unit(step, R"(
      GLOBAL const T* const g = gates + row * 4 * n + u;
      GLOBAL T* const of_g = of_sums + row * 4 * n + u;
      if (!IS_LIVE(row)) {
        of_g[0] = of_g[n] = of_g[2 * n] = of_g[3 * n] = 0;
        return;
      }
      const T dh = of_h[i] + of_hs[at], squashed = tanh$(cs[at]), fresh = tanh$(g[n]);
      const T dc = of_c[i] + dh * gate_value$(g[3 * n]) * tanh_slope$(cs[at], squashed);
      of_g[0] = dc * fresh * gate_slope$(g[0]);
      of_g[n] = dc * gate_value$(g[0]) * tanh_slope$(g[n], fresh);
      of_g[2 * n] = dc * (row < batch ? first_c[i] : cs[at - batch * n]) * gate_slope$(g[2 * n]);
      of_g[3 * n] = dh * squashed * gate_slope$(g[3 * n]);
      of_c[i] = dc * gate_value$(g[2 * n]);
      of_h[i] = 0;)");
    multiply(commands, of_sums.from(step * batch), weights.from(layer.inputs).transposed(), of_h,
             {.m = batch, .n = n, .k = 4 * n, .accumulates = true});
  }
  if (task.needs(block_weights))
    multiply(commands, layer.operands().transposed(), of_sums, {task.output(block_weights), 4 * n},
             {layer.inputs + n, 4 * n, layer.rows});
  if (task.needs(block_bias)) sum_columns(commands, of_sums.data, layer.rows, 4 * n, 4 * n, task.output(block_bias));
  if (task.needs(block_xs))
    multiply(commands, of_sums, weights.transposed(), {task.output(block_xs), layer.inputs},
             {layer.rows, layer.inputs, 4 * n});
}

}  // namespace weft::detail::gpu
