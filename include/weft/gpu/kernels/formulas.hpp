#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "weft/compiler/fusion.hpp"
#include "weft/gpu/kernels/commands.hpp"
#include "weft/gpu/kernels/element_functions.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/train/adam.hpp"
#include "weft/variable/variable_ops.hpp"

namespace weft::detail::gpu {

inline bool is_printable(const FormulaTable& table) {
  return std::ranges::all_of(table.steps, [](const FormulaStep& step) {
    return step.op == nullptr || element_function(step.op().kind()) != nullptr;
  });
}

/// Whether an instruction gives each element from those of its inputs. Two ops do whose CPU kernels are no loops.
inline bool is_formula(const Instruction& instruction) {
  const Op& op = *instruction.nodes[0]->op;
  return instruction.kernel.kind == Kernel::Kind::map || op.is<ReducedCount>() || op.is<BiasCorrection>();
}

/// Prints element-wise instructions as the statements of one thread.
class FormulaPrinter {
 public:
  /// A variable of the kernel. One that is not needed has no name.
  struct Value {
    std::string name;
    DType dtype{};
  };
  using Values = std::vector<Value>;

  static bool can_print(const Instruction& instruction, const DeviceInfo& device) {
    if (instruction.inputs.size() + instruction.outputs.size() > most_gpu_operands) return false;
    if (instruction.region != nullptr) return is_printable(*instruction.region->table);
    const Op& op = *instruction.nodes[0]->op;
    return instruction.kernel.map.copies || op.is<Assign>() || op.is<Cast>() || op.is<ReducedCount>() ||
           (op.is<BiasCorrection>() && device.has_doubles) || element_function(op.kind()) != nullptr;
  }

  FormulaPrinter(Commands& commands, Source& source) : commands_(commands), source_(source) {}

  /// An element of an input. A single number that the host has is passed as an argument, which needs no copy.
  Value load(const SlotRef& input, const std::string& offset) {
    const std::string name = new_name("x");
    if (count_of(input.shape) != 1 || !commands_.is_on_host(input)) {
      source_.reads(name, commands_.input(input));
      return let(input.dtype, concat(name, "[", offset, "]"));
    }
    const auto from_host = [slot = commands_.host_input(input), bytes = size_of(input.dtype)](const Frame& frame) {
      return Argument::from_bytes(frame.addresses[slot], bytes);
    };
    source_.number(name, input.dtype, Parameter{.from_host = from_host});
    return {name, input.dtype};
  }

  void store(const SlotRef& output, const std::string& offset, const Value& value) {
    const std::string name = new_name("y");
    source_.writes(name, commands_.output(output));
    code += concat(name, "[", offset, "] = ", value.name, ";\n");
  }

  Value let(DType dtype, const std::string& expression) {
    Value value{new_name("v"), dtype};
    code += concat("const ", type_name(dtype), " ", value.name, " = ", expression, ";\n");
    return value;
  }

  /// The outputs of an instruction that it `can_print`.
  Values apply(const Instruction& instruction, const Values& inputs) {
    if (instruction.region != nullptr) return apply(*instruction.region->table, inputs, instruction.outputs);
    const Op& op = *instruction.nodes[0]->op;
    if (instruction.kernel.map.copies || (op.is<Assign>() && op.use(0) == Use::overwrite)) return inputs;
    if (op.is<Assign>()) return {apply(op.type == "AssignAdd" ? typeid(Add) : typeid(Sub), op.dtypes[0], inputs)};
    if (op.is<Cast>()) return {cast(inputs[0], op.dtypes[0])};
    if (const auto* count = op.as<ReducedCount>()) {
      const Shape& shape = instruction.inputs[0].shape;
      double terms = 1;
      for (int axis = 0; axis < shape.rank(); ++axis)
        terms *= has_axis(count->axes.mask_for(shape), axis) ? static_cast<double>(shape[axis]) : 1;
      return {argument(op.dtypes[0], terms)};
    }
    if (const auto* correction = op.as<BiasCorrection>()) {
      const Values arguments{argument(DType::float64, std::log(correction->beta)),
                             argument(DType::float64, std::log(correction->rounded_beta)),
                             cast(inputs[0], DType::float64)};
      return {evaluate("c < 1e-4 ? 1 - c : -expm1(a * fmax(round(log(c) / b), 1.0))", op.dtypes[0], arguments)};
    }
    return {apply(op.kind(), op.dtypes[0], inputs)};
  }

  /// The outputs of a formula that have a slot.
  Values apply(const FormulaTable& table, const Values& inputs, const List<SlotRef>& outputs) {
    std::vector<bool> is_needed(table.steps.size());
    for (std::size_t j = 0; j < outputs.size(); ++j) {
      if (outputs[j].is_used()) is_needed[static_cast<std::size_t>(table.outputs[j])] = true;
    }
    for (std::size_t i = table.steps.size(); i-- > 0;) {
      for (const auto argument : table.steps[i].arguments()) {
        if (is_needed[i]) is_needed[static_cast<std::size_t>(argument)] = true;
      }
    }
    Values steps(table.steps.size()), results(outputs.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const FormulaStep& step = table.steps[i];
      if (!is_needed[i]) continue;
      Values arguments;
      for (const auto argument : step.arguments()) arguments.push_back(steps[static_cast<std::size_t>(argument)]);
      steps[i] = step.op != nullptr ? apply(step.op().kind(), step.op().dtypes[0], arguments)
                 : step.input >= 0  ? inputs[static_cast<std::size_t>(step.input)]
                                    : Value{literal(table.dtype, step.constant), table.dtype};
    }
    for (std::size_t j = 0; j < outputs.size(); ++j) {
      if (outputs[j].is_used()) results[j] = steps[static_cast<std::size_t>(table.outputs[j])];
    }
    return results;
  }

  std::string code;

 private:
  std::string new_name(const char* prefix) { return concat(prefix, names_++); }

  Value argument(DType dtype, double number) {
    Value value{new_name("x"), dtype};
    source_.number(value.name, dtype, number);
    return value;
  }

  Value apply(const std::type_info& kind, DType dtype, const Values& arguments) {
    const ElementFunction& function = *element_function(kind);
    const bool is_of_integers = !is_floating(arguments.back().dtype) && function.of_integers != nullptr;
    return evaluate(is_of_integers ? function.of_integers : function.expression, dtype, arguments);
  }

  /// As `convert` does, a float saturates on its way to an integer, and NaN becomes 0.
  Value cast(const Value& x, DType to) {
    if (to == DType::boolean) return evaluate("a != 0", to, {x});
    if (is_floating(to) || !is_floating(x.dtype)) return evaluate("a", to, {x});
    const auto bound = [to](double infinity) { return literal(to, infinity); };
    const std::string low = bound(-std::numeric_limits<double>::infinity()),
                      high = bound(std::numeric_limits<double>::infinity());
    return evaluate(
        concat("a >= (T)", high, " ? ", high, " : a <= (T)", low, " ? ", low, " : a != a ? 0 : (", type_name(to), ")a"),
        to, {x});
  }

  Value evaluate(std::string_view expression, DType dtype, const Values& arguments) {
    Value result{new_name("v"), dtype};
    code += concat(type_name(dtype), " ", result.name, ";\n{ ", element_types(arguments.back().dtype));
    for (std::size_t i = 0; i < arguments.size(); ++i)
      code += concat("const ", type_name(arguments[i].dtype), " ", std::string_view("abc").substr(i, 1), " = ",
                     arguments[i].name, "; ");
    code += concat(result.name, " = (", type_name(dtype), ")(",
                   source_.with_helpers(expression, arguments.back().dtype), "); }\n");
    return result;
  }

  Commands& commands_;
  Source& source_;
  std::size_t names_ = 0;
};

}  // namespace weft::detail::gpu
