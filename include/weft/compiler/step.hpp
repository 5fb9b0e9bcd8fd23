#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/compiler/dataflow.hpp"
#include "weft/compiler/fusion.hpp"
#include "weft/core/table.hpp"

namespace weft::detail {

/// One call of a kernel in a program.
struct Step {
  enum class Role : std::uint8_t { computes, uploads, downloads };

  Call call;
  Nodes nodes;
  /// Slots, in the order in which the kernel expects them.
  List<int> inputs, outputs;
  /// The outputs that reach memory.
  List<SlotRef> stored;
  /// The slots of the variables that it writes, and of those that it gives a value.
  List<std::size_t> written, initializes;
  List<UndoSave> undo_saves;
  /// For each stored output of fused loops, the inputs that it may overwrite, since no later loop reads them.
  List<List<std::size_t>> replaceable;
  std::size_t scratch_offset = 0;
  Role role = Role::computes;
  /// The number of its GPU, and the outputs that it leaves there.
  int device = on_host;
  List<SlotRef> stored_on_device;
};

/// The step for a kernel that cannot be fused.
inline Step call_step(Instruction& instruction) {
  Step step;
  step.call = std::move(instruction.kernel.call);
  for (const SlotRef& input : instruction.inputs) step.inputs.push_back(input.slot);
  for (const SlotRef& output : instruction.outputs) step.outputs.push_back(output.slot);
  step.stored = std::move(instruction.outputs);
  return step;
}

/// The step in which a Driver runs loops and reductions block by block. A value that no other step reads stays in the
/// cache.
inline Step fused_step(const Instructions& fused, const List<Slot>& slots, const Dataflow& flow, std::size_t threads,
                       bool fuses) {
  Table<int, std::size_t> reads_here, reads_so_far;
  for (const Instruction& instruction : fused) {
    for (const SlotRef& input : instruction.inputs) ++reads_here[input.slot];
  }
  Step step;
  Driver driver(fused[0].iteration_shape());
  Table<int, int> operand_of;  // for slots that are read element by element
  const auto source = [&](const SlotRef& value) {
    if (!value.is_used()) return Driver::unused;
    if (operand_of.contains(value.slot)) return operand_of.at(value.slot);
    step.inputs.push_back(value.slot);
    const int operand = driver.read(value.slot, size_of(value.dtype), value.shape);
    if (count_of(value.shape) == 1 || value.shape == fused[0].iteration_shape()) operand_of.add(value.slot, operand);
    return operand;
  };
  List<SlotRef> finished;  // inputs that no later loop of this step reads
  const auto target = [&](const SlotRef& value) {
    if (!value.is_used()) return Driver::unused;
    const bool stays_here = slots[value.index()].is_temporary() && reads_here[value.slot] == flow.reads[value.index()];
    if (fuses && stays_here) return operand_of[value.slot] = driver.temporary(size_of(value.dtype));
    step.stored.push_back(value);
    step.replaceable.resize(step.stored.size());
    for (const SlotRef& input : finished) {
      if (size_of(input.dtype) == size_of(value.dtype)) step.replaceable.back().push_back(input.index());
    }
    return operand_of[value.slot] = driver.write(value.slot, size_of(value.dtype));
  };
  for (const Instruction& instruction : fused) {
    List<int> inputs;
    for (const SlotRef& input : instruction.inputs) {
      inputs.push_back(source(input));
      if (fuses && input.is_used() && ++reads_so_far[input.slot] == reads_here.at(input.slot))
        finished.push_back(input);
    }
    if (instruction.kernel.kind == Kernel::Kind::fold) {
      driver.fold(*instruction.kernel.fold.reducer, inputs[0], instruction.kernel.fold.kept,
                  instruction.outputs[0].slot);
      step.stored.push_back(instruction.outputs[0]);
      continue;
    }
    List<int> outputs;
    for (const SlotRef& output : instruction.outputs) outputs.push_back(target(output));
    driver.call(instruction.kernel.map.loop, std::move(inputs), std::move(outputs));
  }
  step.call.scratch_bytes = driver.prepare(threads);
  step.call.run = [driver = std::move(driver)](const Frame& frame) {
    driver.run(frame.addresses, frame.scratch, frame.pool);
  };
  return step;
}

}  // namespace weft::detail
