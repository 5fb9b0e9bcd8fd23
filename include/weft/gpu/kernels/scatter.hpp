#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <utility>

#include "weft/gpu/kernels/copies.hpp"
#include "weft/gpu/kernels/formulas.hpp"
#include "weft/train/row_update.hpp"
#include "weft/variable/variable_scatter.hpp"

// Looking rows up, and adding them back. The host has checked all indices. Scatters sort them, so that one thread
// combines all that goes to an element, in the order in which it was given.
namespace weft::detail::gpu {

inline Source lookup_source(DType dtype, const Array& indices, const LookupSizes& sizes) {
  return Source(dtype)
      .reads("indices", indices)
      .size("tables", sizes.tables)
      .size("length", sizes.length)
      .size("width", sizes.width)
      .size("count", sizes.count);
}

inline void lower_gather(const Task& task) {
  const LookupSizes sizes(task.attrs<Gather>().lookup, task.shape(0), task.shape(1));
  task.commands.for_each(
      lookup_source(task.dtype(), task.input(1), sizes).reads("x", task.input(0)).writes("y", task.output()),
      count_of(task.output_shape()), R"(
    const Index table = i / width / count;
    y[i] = x[(table * length + (Index)indices[table / tables * count + i / width % count]) * width + i % width];)");
}

/// The positions of each batch's indices, in a stable order. A pass merges 32 sorted runs at a time: each thread finds
/// the rank of its element by a binary search in each.
inline Array sorted_order(Commands& commands, const Array& indices, const LookupSizes& sizes) {
  constexpr std::size_t ways = 32;
  const std::size_t all = sizes.batches * sizes.count;
  Array sorted = commands.scratch(DType::int64, all), spare = commands.scratch(DType::int64, all);
  for (std::size_t run = 1; run == 1 || run < sizes.count; run *= ways) {
    std::swap(sorted, spare);
    Source source = Source(DType::int64).reads("indices", indices).reads("from", spare).writes("to", sorted);
    commands.for_each(
        source.size("count", sizes.count).size("run", run).size("span", std::min(run * ways, sizes.count)), all, R"(
      #define POSITION(p) (run == 1 ? (p) : (Index)from[base + (p)])
      const Index at = i % count, base = i - at, mine = POSITION(at);
      const Index begin = at / span * span, end = begin + span < count ? begin + span : count;
      const i64 key = indices[base + mine];
      Index rank = 0;
      for (Index start = begin; start < end; start += run) {
        Index low = start, high = start + run < end ? start + run : end;
        while (low < high) {
          const Index middle = low + (high - low) / 2, other = POSITION(middle);
          if (indices[base + other] < key || (indices[base + other] == key && other < mine)) low = middle + 1;
          else high = middle;
        }
        rank += low - start;
      }
      to[base + begin + rank] = mine;)");
  }
  return sorted;
}

/// Adds the macros `ROW(p)`, the `p`th smallest index, and `FOR_EQUAL(p)`, which goes through the
/// indices that equal `row` from `first` on. The body defines the `table`.
inline Source scatter_source(Commands& commands, DType dtype, const Array& indices, const LookupSizes& sizes) {
  return lookup_source(dtype, indices, sizes).reads("order", sorted_order(commands, indices, sizes)).declares(R"(
    #define GIVEN(p) ((Index)order[table / tables * count + (p)])
    #define ROW(p) ((Index)indices[table / tables * count + GIVEN(p)])
    #define FOR_EQUAL(p) for (Index p = first; p < count && ROW(p) == row; ++p)
  )");
}

/// Leaves a thread for each column of each distinct `row`, whose indices start at `first` in the order.
inline constexpr const char* take_distinct_row = R"(
    const Index column = i % width, first = i / width % count, table = i / width / count, row = ROW(first);
    if (first > 0 && ROW(first - 1) == row) return;
)";

/// Combines rows into a table in place. The `updates` may be one scalar for all.
inline void combine_rows(const Task& task, Combine how, const LookupSizes& sizes, const Array& indices,
                         std::size_t updates) {
  constexpr std::array combined{"b", "(U)a + (U)b", "(U)a - (U)b", "(U)a * (U)b", "smaller$(a, b)", "larger$(a, b)"};
  Source source = scatter_source(task.commands, task.dtype(), indices, sizes);
  source.reads("updates", task.input(updates))
      .writes("y", task.output())
      .size("is_scalar", task.shape(updates).rank() == 0);
  const std::string apply = concat("a = (T)(", combined[static_cast<std::size_t>(how)], ");");
  const bool sums_first = is_floating(task.dtype()) && (how == Combine::add || how == Combine::sub);
  task.commands.for_each(source, sizes.batches * sizes.tables * sizes.count * sizes.width,
                         concat(take_distinct_row, R"(
    #define UPDATE(p) updates[is_scalar ? 0 : (table * count + GIVEN(p)) * width + column]
    T a = y[(table * length + row) * width + column];
    )",
                                sums_first ? "wide sum = 0;\nFOR_EQUAL(p) sum += UPDATE(p);\n{ const T b = (T)sum; "
                                           : "FOR_EQUAL(p) { const T b = UPDATE(p); ",
                                apply, " }\ny[(table * length + row) * width + column] = a;"));
}

inline void lower_scatter_sum(const Task& task) {
  clear(task.commands, task.output(), count_of(task.output_shape()));
  combine_rows(task, Combine::add, {task.attrs<ScatterSum>().lookup, task.output_shape(), task.shape(1)}, task.input(1),
               0);
}

inline void lower_scatter(const Task& task) {
  copy_elements(task.commands, task.input(0), task.output(), count_of(task.shape(0)));
  combine_rows(task, task.attrs<Scatter>().how, {{}, task.shape(0), task.shape(1)}, task.input(1), 2);
}

inline void lower_scatter_variable(const Task& task) {
  const auto [how, has_coordinates] = task.attrs<ScatterVariable>();
  task.input(0);  // The other rows stay as they are.
  const Shape table = has_coordinates ? MergedIndexedAxes{}({task.shape(0), task.shape(3)}) : task.shape(0);
  combine_rows(task, how, {{}, table, task.shape(1)}, task.input(1), 2);
}

inline bool can_update_rows(const Instruction& update) {
  const auto& op = static_cast<const UpdateRows&>(*update.nodes[0]->op);
  return is_printable(op.rule) && update.inputs.size() + op.variables + 4 <= most_gpu_operands;
}

/// An optimizer's rule on the rows of an embedding that were looked up, or on all of them.
inline void lower_update_rows(const Task& task) {
  const auto& op = static_cast<const UpdateRows&>(task.op());
  const List<SlotRef>& inputs = task.instruction.inputs;
  const LookupSizes sizes({}, task.shape(0), task.shape(op.variables + 1));
  Source source = scatter_source(task.commands, task.dtype(), task.input(op.variables + 1), sizes)
                      .reads("values", task.input(op.variables));
  FormulaPrinter printer(task.commands, source);
  printer.code = !op.all_rows ? take_distinct_row : R"(
    const Index column = i % width, row = i / width, table = 0;
    Index first = 0;
    for (Index high = count; first < high;) {
      const Index middle = first + (high - first) / 2;
      if (ROW(middle) < row) first = middle + 1; else high = middle;
    }
  )";
  const std::string is_taken = printer.load(inputs[op.variables + 2], "0").name;
  printer.code +=
      concat("if (!", is_taken, ") return;\nwide sum = 0;\nFOR_EQUAL(p) sum += values[GIVEN(p) * width + column];\n");
  FormulaPrinter::Values arguments;
  for (std::size_t i = 0; i < op.variables; ++i) arguments.push_back(printer.load(inputs[i], "row * width + column"));
  arguments.push_back(printer.let(task.dtype(), "(T)sum"));
  for (std::size_t i = op.variables + 3; i < inputs.size(); ++i) arguments.push_back(printer.load(inputs[i], "0"));
  const FormulaPrinter::Values results = printer.apply(op.rule, arguments, task.instruction.outputs);
  for (std::size_t i = 0; i < op.variables; ++i)
    printer.store(task.instruction.outputs[i], "row * width + column", results[i]);
  task.commands.for_each(source, (op.all_rows ? sizes.length : sizes.count) * sizes.width, printer.code);
}

}  // namespace weft::detail::gpu
