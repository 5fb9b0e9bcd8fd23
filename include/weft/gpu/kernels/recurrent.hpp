#pragma once

#include <cstddef>

#include "weft/gpu/kernels/copies.hpp"
#include "weft/gpu/kernels/product.hpp"
#include "weft/rnn/flat_cell.hpp"

namespace weft::detail::gpu {

inline void lower_zero_state(const Task& task) { clear(task.commands, task.output(), count_of(task.output_shape())); }

/// What the layers of LSTMs and GRUs share. Sequences are `[time, batch, width]`, and both layers save for their
/// gradients what the CPU's kernels do. Only the products with the state are made step by step.
struct RecurrentLayer {
  /// `flags` is the input that says which steps are live, if there is one.
  RecurrentLayer(const Task& its_task, std::size_t state, std::size_t flags)
      : task(its_task),
        commands(task.commands),
        steps(static_cast<std::size_t>(task.shape(0)[0])),
        batch(static_cast<std::size_t>(task.shape(0)[1])),
        inputs(static_cast<std::size_t>(task.shape(0)[2])),
        units(static_cast<std::size_t>(task.shape(state)[1])),
        rows(steps * batch),
        source(task.dtype()) {
    const bool has_flags = task.input_count() > flags && task.instruction.inputs[flags].dtype == DType::boolean;
    if (has_flags) source.reads("live", task.input(flags));
    source.size("batch", batch)
        .size("n", units)
        .declares(has_flags ? "#define IS_LIVE(row) live[row]" : "#define IS_LIVE(row) 1");
    source.reads("first_h", task.input(state));
  }

  Matrices scratch(std::size_t its_rows, std::size_t columns) const {
    return {commands.scratch(task.dtype(), its_rows * columns), columns};
  }

  /// A thread for each unit `u` of each sequence in one step, which is a `row` of the sequences. `i` is its place in a
  /// state, and `at` in the outputs.
  void for_each_unit(std::size_t step, const char* body) const {
    commands.for_each(Source(source).size("first_row", step * batch), batch * units,
                      concat("const Index u = i % n, row = first_row + i / n, at = row * n + u;\n", body));
  }

  /// For each row its input, and beside it the state before it, from `hs`. Padding may hold NaN, and becomes 0.
  Matrices operands() const {
    const Matrices both = scratch(rows, inputs + units);
    commands.for_each(Source(source).reads("xs", task.input(0)).writes("y", both.data).size("inputs", inputs),
                      rows * both.leading, R"(
      const Index row = i / (inputs + n), column = i % (inputs + n), at = row * n + column - inputs;
      if (!IS_LIVE(row)) y[i] = 0;
      else y[i] = column < inputs ? xs[row * inputs + column] : row < batch ? first_h[at] : hs[at - batch * n];)");
    return both;
  }

  const Task& task;
  Commands& commands;
  std::size_t steps, batch, inputs, units, rows;
  Source source;
};

}  // namespace weft::detail::gpu
