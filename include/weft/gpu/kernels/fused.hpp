#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "weft/compiler/fusion.hpp"
#include "weft/gpu/kernels/formulas.hpp"
#include "weft/gpu/kernels/iteration.hpp"
#include "weft/gpu/kernels/reduction.hpp"

// One kernel for element-wise instructions and reductions that iterate over one shape.
namespace weft::detail::gpu {

inline std::string_view reduction_of(const Instruction& fold) {
  const auto* reduce = fold.nodes[0]->op->as<Reduce>();
  return reduce != nullptr ? reduce->reduction : "Sum";
}

/// The total of a mean of int64 has 128 bits.
inline bool can_reduce(const Instruction& fold) {
  return reduction_of(fold) != "Mean" || fold.outputs[0].dtype != DType::int64;
}

/// Adds the totals of a fold whose term is `x`, and gives the expression of its result.
inline std::string add_totals(Reduction& reduction, std::string_view kind, const FormulaPrinter::Value& x, DType wide) {
  const auto add = [&](Reduction::Total total, const std::string& term) {
    const std::size_t k = reduction.totals.size();
    reduction.term += concat("const ", type_name(total.dtype), " term", k, " = ", term, ";\n");
    reduction.totals.push_back(std::move(total));
    return concat("total", k);
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (kind == "Max") return add({x.dtype, literal(x.dtype, -infinity), "a > b || a != a ? a : b"}, x.name);
  if (kind == "Min") return add({x.dtype, literal(x.dtype, infinity), "a < b || a != a ? a : b"}, x.name);
  if (kind == "All") return add({x.dtype, "1", "a && b"}, x.name);
  if (kind == "Any") return add({x.dtype, "0", "a || b"}, x.name);
  const bool is_integer = !is_floating(x.dtype);
  const DType total = is_integer ? DType::int64 : wide;
  if (kind == "Prod") return add({total, "1", is_integer ? "(u64)a * (u64)b" : "a * b"}, x.name);
  if (kind == "Sum" || x.dtype != total)
    return add({total, "0", is_integer ? "(u64)a + (u64)b" : "a + b"}, x.name) + (kind == "Sum" ? "" : " / terms");
  // A mean must not overflow. Where no type is wider, huge terms are scaled down into a sum of their own.
  const std::string scale = literal(total, 0x1p64),
                    is_small =
                        concat("fabs(", x.name, ") < ", literal(total, total == DType::float64 ? 0x1p950 : 0x1p64));
  const std::string small = add({total}, concat(is_small, " ? ", x.name, " : 0"));
  return concat(small, " / terms + ", add({total}, concat(is_small, " ? 0 : ", x.name, " / ", scale)), " / terms * ",
                scale);
}

inline void lower_fused(const Instructions& instructions, Commands& commands) {
  const Shape& full = instructions[0].iteration_shape();
  const auto is_fold = [](const Instruction& instruction) { return instruction.kernel.kind == Kernel::Kind::fold; };
  const auto first_fold = std::ranges::find_if(instructions, is_fold);
  const bool reduces = first_fold != instructions.end();
  const Shape& kept = reduces ? first_fold->kernel.fold.kept : full;
  Shapes operands{kept};
  for (const Instruction& instruction : instructions) {
    for (const SlotRef& input : instruction.inputs) {
      if (input.is_used()) operands.push_back(input.shape);
    }
  }
  Source source(DType::float32);
  const Iteration iteration(full, operands, source);
  FormulaPrinter printer(commands, source);
  printer.code = reduces ? concat(iteration.coordinates("out", kept), iteration.coordinates("at", kept, false),
                                  "const Index i = ", iteration.offset_in(full), ";\n")
                         : iteration.coordinates("i", full);

  // One slot may be read in several shapes, through reshapes that copy nothing.
  Table<std::string, FormulaPrinter::Value> values;
  const auto offset_of = [&](const SlotRef& value) {
    return count_of(value.shape) == count_of(full) ? "i" : iteration.offset_in(value.shape);
  };
  const auto key_of = [&](const SlotRef& value) { return concat(value.slot, " ", offset_of(value)); };
  Reduction reduction{count_of(kept), count_of(full) / count_of(kept), !iteration.has_last_axis(kept), {}, {}, {}};
  List<SlotRef> stored;
  for (const Instruction& instruction : instructions) {
    FormulaPrinter::Values inputs(instruction.inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const SlotRef& input = instruction.inputs[i];
      if (!input.is_used()) continue;
      if (!values.contains(key_of(input))) values.add(key_of(input), printer.load(input, offset_of(input)));
      inputs[i] = values.at(key_of(input));
    }
    if (is_fold(instruction)) {
      const std::string name = concat("result", reduction.totals.size());
      source.writes(name, commands.output(instruction.outputs[0]));
      const std::string result = add_totals(reduction, reduction_of(instruction), inputs[0], commands.wide());
      reduction.finish += concat(name, "[out] = (", type_name(inputs[0].dtype), ")(", result, ");\n");
      continue;
    }
    const FormulaPrinter::Values results = printer.apply(instruction, inputs);
    for (std::size_t j = 0; j < instruction.outputs.size(); ++j) {
      const SlotRef& output = instruction.outputs[j];
      if (output.is_used()) values.add(key_of(output), results[j]);
      if (output.is_used() && commands.is_needed(output)) stored.push_back(output);
    }
  }
  // All stores come last, since an output may be a variable that an input is too.
  for (const SlotRef& output : stored) printer.store(output, "i", values.at(key_of(output)));
  if (!reduces) return commands.for_each(source, count_of(full), printer.code);
  reduction.term.insert(0, printer.code);
  add_reduction(commands, source, reduction);
}

}  // namespace weft::detail::gpu
