#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/compiler/dataflow.hpp"
#include "weft/compiler/grouping.hpp"
#include "weft/core/table.hpp"

namespace weft::detail {

/// One call of a kernel.
struct Step {
  Call call;
  Nodes nodes;
  /// Slots, in the order in which the kernel expects them.
  std::vector<int> inputs, outputs;
  /// The outputs that reach memory.
  std::vector<View> stored;
  std::vector<std::size_t> initializes;
  /// For each stored output of a pass of loops, the inputs that the pass is done with when it writes that.
  std::vector<std::vector<std::size_t>> replaceable;
  std::size_t scratch_offset = 0, first_port = 0;
};

/// The step for a kernel that is no loop or fold.
inline Step call_step(Unit& unit, const Plan& plan) {
  Step step;
  step.call = std::move(unit.kernel.call);
  for (const View& input : unit.inputs) step.inputs.push_back(input.slot);
  for (const View& output : unit.outputs) step.outputs.push_back(output.slot);
  step.stored = unit.outputs;
  if (unit.nodes[0]->traits().dynamic) step.first_port = plan.first_port.at(unit.nodes[0]);
  return step;
}

/// The step in which a Driver sweeps a group of loops and folds.
inline Step pass_step(const Group& group, const std::vector<Slot>& slots, const Dataflow& flow, std::size_t threads,
                      bool fuses) {
  Table<int, std::size_t> reads_here, reads_so_far;
  for (const Unit& unit : group) {
    for (const View& input : unit.inputs) ++reads_here[input.slot];
  }
  Step step;
  Driver driver(swept_shape(group[0]));
  Table<int, int> operand_of;  // for slots that are read element by element
  const auto source = [&](const View& view) {
    if (!view.is_used()) return Driver::unused;
    if (operand_of.contains(view.slot)) return operand_of.at(view.slot);
    step.inputs.push_back(view.slot);
    const int operand = driver.read(view.slot, size_of(view.dtype), view.shape);
    if (count_of(view.shape) == 1 || view.shape == swept_shape(group[0])) operand_of.add(view.slot, operand);
    return operand;
  };
  std::vector<View> finished;  // inputs that no later loop of this pass reads
  const auto target = [&](const View& view) {
    if (!view.is_used()) return Driver::unused;
    const Slot& slot = slots[view.index()];
    const bool stays_here =
        slot.home == Slot::Home::arena && !slot.outlives_stage && reads_here[view.slot] == flow.reads[view.index()];
    if (fuses && stays_here) return operand_of[view.slot] = driver.temporary(size_of(view.dtype));
    step.stored.push_back(view);
    step.replaceable.resize(step.stored.size());
    for (const View& input : finished) {
      if (size_of(input.dtype) == size_of(view.dtype)) step.replaceable.back().push_back(input.index());
    }
    return operand_of[view.slot] = driver.write(view.slot, size_of(view.dtype));
  };
  for (const Unit& unit : group) {
    std::vector<int> inputs;
    for (const View& input : unit.inputs) {
      inputs.push_back(source(input));
      if (fuses && input.is_used() && ++reads_so_far[input.slot] == reads_here.at(input.slot))
        finished.push_back(input);
    }
    if (unit.kernel.kind == Kernel::Kind::fold) {
      driver.fold(*unit.kernel.fold.reducer, inputs[0], unit.kernel.fold.kept, unit.outputs[0].slot);
      step.stored.push_back(unit.outputs[0]);
      continue;
    }
    std::vector<int> outputs;
    for (const View& output : unit.outputs) outputs.push_back(target(output));
    driver.call(unit.kernel.map.loop, std::move(inputs), std::move(outputs));
  }
  step.call.scratch_bytes = driver.prepare(threads);
  step.call.run = [driver = std::move(driver)](const Frame& frame) {
    driver.run(frame.addresses, frame.scratch, frame.pool);
  };
  return step;
}

}  // namespace weft::detail
