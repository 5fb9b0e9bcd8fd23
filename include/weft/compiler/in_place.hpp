#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/compiler/dataflow.hpp"
#include "weft/compiler/plan.hpp"

// Passes that spare a copy, by having a kernel write where its result is needed.
namespace weft::detail {

inline void redirect_output(Instruction& instruction, int from, int to) {
  for (SlotRef& output : instruction.outputs) {
    if (output.slot == from) output.slot = to;
  }
}

/// Whether an instruction only copies a value over a whole variable.
inline bool is_plain_assignment(const Instruction& instruction) {
  return instruction.initializes.size() == 1 && instruction.nodes[0]->traits().uses[0] == Use::overwrite;
}

/// Whether an instruction runs under the write lock, at a point from which the run cannot fail.
inline bool may_write_variables(const Instruction& instruction, const Plan& plan) {
  const bool is_loop = instruction.kernel.kind == Kernel::Kind::map;
  const bool is_plain_call = instruction.kernel.kind == Kernel::Kind::call && !instruction.writes;
  return (is_loop || is_plain_call) && instruction.position >= std::max(plan.first_late, plan.first_safe);
}

/// Whether the instruction at `at` may destroy a variable's old value. A loop reads each element before it writes it,
/// so unlike other kernels it may be the last reader itself.
inline bool is_dead_by(std::size_t old, std::size_t at, const Code& code, const Dataflow& flow) {
  const bool is_loop = code.instructions[at].kernel.kind == Kernel::Kind::map;
  return !flow.is_read_from(old, is_loop ? at + 1 : at) && !flow.is_written_from(old, at);
}

/// Drops each assignment whose value the producer can write straight into the variable. An update is then one pass,
/// and an initial value needs no memory of its own.
inline void assign_in_place(Code& code, const Plan& plan) {
  const Dataflow flow(code);
  for (Instruction& assignment : code.instructions) {
    if (!is_plain_assignment(assignment) || !flow.has_one_use(assignment.inputs[0], code)) continue;
    const std::size_t at = flow.producer[assignment.inputs[0].index()];
    Instruction& producer = code.instructions[at];
    const auto old = static_cast<std::size_t>(code.replaced.at(assignment.outputs[0].slot));
    if (!may_write_variables(producer, plan) || !is_dead_by(old, at, code, flow)) continue;
    redirect_output(producer, assignment.inputs[0].slot, assignment.outputs[0].slot);
    producer.writes = true;
    producer.initializes.push_back(assignment.initializes[0]);
    producer.undo_saves.insert(producer.undo_saves.end(), assignment.undo_saves.begin(), assignment.undo_saves.end());
    producer.nodes.push_back(assignment.nodes[0]);
    assignment.kernel = Nothing{};
  }
  erase_dropped(code);
}

/// Whether an instruction is a single addition that broadcasts nothing.
inline bool is_plain_sum(const Instruction& instruction) {
  const auto is_whole = [&](const SlotRef& input) {
    return count_of(input.shape) == count_of(instruction.outputs[0].shape);
  };
  return instruction.region == nullptr && instruction.kernel.kind == Kernel::Kind::map &&
         instruction.nodes.size() == 1 && instruction.nodes[0]->op->type == "AddV2" &&
         std::all_of(instruction.inputs.begin(), instruction.inputs.end(), is_whole);
}

/// Whether a term comes from a scatter that can run at the place of the sum instead. One that reads a variable cannot
/// move, since a write may lie between the two.
inline bool is_movable_scatter(const SlotRef& term, const Code& code, const Dataflow& flow) {
  if (!flow.has_one_use(term, code)) return false;
  const Instruction& producer = code.instructions[flow.producer[term.index()]];
  const auto is_variable = [&](const SlotRef& input) {
    return input.is_used() && code.slots[input.index()].variable != nullptr;
  };
  return producer.kernel.call.accumulate && producer.inputs.none_of(is_variable);
}

/// Replaces a sum by its scatter, which adds to the `other` term. It copies that unless it is in the output already.
inline void absorb_sum(Instruction& sum, Instruction& scatter, const SlotRef& other) {
  const std::size_t last = scatter.inputs.size();
  const std::size_t bytes = other.bytes();
  sum.inputs = std::move(scatter.inputs);
  sum.inputs.push_back(other);
  sum.nodes.insert(sum.nodes.begin(), scatter.nodes.begin(), scatter.nodes.end());
  const auto run = [accumulate = std::move(scatter.kernel.call.accumulate), last, bytes](const Frame& frame) {
    if (frame.input<void>(last) != frame.output<void>())
      copy_bytes(frame.output<void>(), frame.input<void>(last), bytes);
    accumulate(frame);
  };
  sum.kernel = Call{run, scatter.kernel.call.scratch_bytes};
  scatter.kernel = Nothing{};
}

/// Turns `sum + scatter(...)` into a scatter onto the sum's own buffer, so that the gradients of many look-ups and
/// slices of one tensor cost what they touch. It goes backwards, which gives a whole chain the slot of its last sum.
inline void accumulate_in_place(Code& code) {
  const Dataflow flow(code);
  for (std::size_t at = code.instructions.size(); at-- > 0;) {
    Instruction& sum = code.instructions[at];
    if (!is_plain_sum(sum)) continue;
    const std::size_t term = is_movable_scatter(sum.inputs[1], code, flow) ? 1 : 0;
    if (!is_movable_scatter(sum.inputs[term], code, flow)) continue;
    Instruction& scatter = code.instructions[flow.producer[sum.inputs[term].index()]];
    SlotRef other = sum.inputs[1 - term];
    if (flow.has_one_use(other, code)) {
      redirect_output(code.instructions[flow.producer[other.index()]], other.slot, sum.outputs[0].slot);
      other.slot = sum.outputs[0].slot;
    }
    absorb_sum(sum, scatter, other);
  }
  erase_dropped(code);
}

/// Where a kernel would copy an input into a buffer of its own and is the only reader of that input, has the producer
/// write straight into that buffer.
inline void use_input_homes(Code& code, const Dataflow& flow) {
  for (const Instruction& instruction : code.instructions) {
    const List<void*>& homes = instruction.kernel.call.input_homes;
    for (std::size_t i = 0; i < homes.size(); ++i) {
      if (homes[i] == nullptr || !flow.has_one_use(instruction.inputs[i], code)) continue;
      code.slots[instruction.inputs[i].index()] = {.storage = Slot::Storage::op, .address = homes[i]};
    }
  }
}

}  // namespace weft::detail
