#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "weft/compiler/dataflow.hpp"
#include "weft/formula/activations.hpp"
#include "weft/formula/arithmetic.hpp"
#include "weft/formula/functions.hpp"

namespace weft::detail {

/// Hands a product the element-wise work that follows it, as far as that has the form of an epilogue. The operands
/// become further inputs of the product's kernel.
class EpilogueFuser {
 public:
  static void fuse(Code& code, bool is_body) {
    const Dataflow flow(code);
    for (std::size_t at = 0; at < code.instructions.size(); ++at) {
      if (code.instructions[at].kernel.call.epilogue_columns != 0)
        EpilogueFuser(code, flow, at).absorb_readers(is_body);
    }
    erase_dropped(code);
  }

 private:
  using Term = EpilogueTerms::Term;

  /// What has been matched so far, and the first term that is still free.
  struct Match {
    EpilogueTerms terms;
    std::array<SlotRef, Term::count> operands{};
    std::size_t next = 0;
  };

  EpilogueFuser(Code& code, const Dataflow& flow, std::size_t at)
      : code_(code), flow_(flow), at_(at), product_(code.instructions[at]) {}

  void absorb_readers(bool is_body) {
    while (flow_.has_one_use(product_.outputs[0], code_)) {
      Instruction& reader = code_.instructions[flow_.last_reader[product_.outputs[0].index()]];
      const Match before = match_;
      // A loop keeps a running sum in one buffer, where the product would overwrite the sum before it is added.
      if (!matches(reader) || (is_body && code_.slots[reader.outputs[0].index()].is_result)) {
        match_ = before;
        break;
      }
      product_.outputs[0] = reader.outputs[0];
      for (const Node* node : reader.nodes) product_.nodes.push_back(node);
      reader.kernel = Nothing{};
    }
    if (match_.next == 0) return;
    for (std::size_t term = 0; term < Term::count; ++term) {
      if (!match_.operands[term].is_used()) continue;
      match_.terms.inputs[term] = product_.inputs.size();
      product_.inputs.push_back(match_.operands[term]);
    }
    Call& call = product_.kernel.call;
    call.run = [run = std::move(call.run), terms = match_.terms](Frame frame) {
      frame.epilogue = &terms;
      run(frame);
    };
  }

  bool matches(const Instruction& reader) {
    if (reader.kernel.kind != Kernel::Kind::map || reader.writes || reader.outputs.size() != 1) return false;
    const SlotRef& value = product_.outputs[0];
    if (count_of(reader.outputs[0].shape) != count_of(value.shape)) return false;
    if (reader.region != nullptr) return matches_formula(reader, *reader.region->table);
    const std::size_t position = reader.inputs[0].slot == value.slot ? 0 : 1;
    if (reader.inputs.size() > 2) return false;
    return matches_op(*reader.nodes[0]->op, position,
                      reader.inputs.size() == 2 ? reader.inputs[1 - position] : SlotRef());
  }

  /// Each op of the formula must take the one before, and at most one input.
  bool matches_formula(const Instruction& reader, const FormulaTable& table) {
    const auto input_at = [&](int step) {
      const int input = table.steps[static_cast<std::size_t>(step)].input;
      return input < 0 ? SlotRef() : reader.inputs[static_cast<std::size_t>(input)];
    };
    int last = -1;
    const auto is_value = [&](int step) {
      return last < 0 ? input_at(step).slot == product_.outputs[0].slot : step == last;
    };
    for (std::size_t i = 0; i < table.steps.size(); ++i) {
      const FormulaStep& step = table.steps[i];
      if (step.op == nullptr) continue;
      const std::size_t position = is_value(step.args[0]) ? 0 : 1;
      if (step.arity > 2 || position >= step.arity || !is_value(step.args[position])) return false;
      if (!matches_op(step.op(), position, step.arity == 2 ? input_at(step.args[1 - position]) : SlotRef()))
        return false;
      last = static_cast<int>(i);
    }
    return last == table.outputs[0];
  }

  /// `position` is that of the product's value among the op's inputs.
  bool matches_op(const Op& op, std::size_t position, const SlotRef& other) {
    if (op.is<Relu>() || op.is<Relu6>()) {
      match_.terms.is_rectified = true;
      match_.terms.is_capped_at_six = op.is<Relu6>();
      return std::exchange(match_.next, op.is<Relu>() ? Term::high : Term::count) <= Term::low;
    }
    if (!other.is_used() || flow_.is_written_from(other.index(), at_)) return false;
    const std::size_t count = count_of(other.shape), columns = product_.kernel.call.epilogue_columns;
    const bool is_row = count == columns && count_of(sub_shape(other.shape, 0, other.shape.rank() - 1)) == 1;
    const auto take = [&](Term term) {
      if (term < match_.next) return false;
      match_.operands[term] = other;
      match_.next = term + std::size_t{1};
      return true;
    };
    if (op.is<Add>() || op.type == "BiasAdd") {
      return (is_row && (take(Term::bias) || take(Term::shift))) ||
             (count == count_of(product_.outputs[0].shape) && take(Term::residual));
    }
    if (op.is<Sub>()) return is_row && position == 0 && take(Term::center);
    if (op.is<Mul>()) return is_row && take(Term::scale);
    return count == 1 && (op.is<Maximum>() ? take(Term::low) : op.is<Minimum>() && take(Term::high));
  }

  Code& code_;
  const Dataflow& flow_;
  std::size_t at_;
  Instruction& product_;
  Match match_;
};

}  // namespace weft::detail
