#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "weft/backend/arena_layout.hpp"
#include "weft/compiler/derive.hpp"
#include "weft/compiler/epilogue.hpp"
#include "weft/compiler/in_place.hpp"
#include "weft/compiler/joint_pass.hpp"
#include "weft/compiler/lower.hpp"
#include "weft/compiler/offload.hpp"

namespace weft::detail {

/// A stage compiled for one set of shapes: a flat list of steps, on slots at fixed offsets in one block of memory.
class Program {
 public:
  Program(const Plan& plan, const Plan::Stage& stage, Shapes shapes, Resources& resources)
      : import_shapes(std::move(shapes)) {
    const bool fuses = resources.fuses;
    Code code = Lowerer::lower(plan, stage, LiveNodes(plan, stage, import_shapes, fuses), resources);
    if (fuses) Deriver::derive(code, plan.is_last(stage), resources);
    if (resources.accelerator) offload = resources.accelerator->offload(resources);
    // Only the CPU's kernels can add to a sum in place, or take an epilogue.
    const bool is_all_on_host = !offload || !offload->place(code);
    if (fuses && is_all_on_host) accumulate_in_place(code);
    if (fuses) assign_in_place(code, plan);
    if (fuses && is_all_on_host) EpilogueFuser::fuse(code, plan.options.is_body);
    Dataflow flow(code);
    use_input_homes(code, flow);
    Fuser fuser(code, flow, plan, fuses);
    first_regular = code.derivation.size();
    first_late = fuser.first_late == Fuser::never ? Fuser::never : first_regular + fuser.first_late;
    derived = std::move(code.derived);
    slots = std::move(code.slots);
    results = std::move(code.results);
    required = std::move(code.required);
    place_results(plan, stage);
    steps.reserve(first_regular + fuser.steps.size());
    for (const Instruction& instruction : code.derivation) add_step({instruction}, flow, resources, false);
    for (Instructions& instructions : fuser.steps) add_step(std::move(instructions), flow, resources, fuses);
    if (offload) offload->add_transfers(*this, stage.imports);
    lay_out_slots();
  }

  Shapes import_shapes;
  /// The first ones are those of the imports.
  List<Slot> slots;
  List<Step> steps;
  /// The steps before this one compute derived values, and run only when those are out of date.
  std::size_t first_regular;
  /// Owns those values.
  List<std::shared_ptr<void>> derived;
  /// Null in a session without GPUs. It knows constants and derived values by their addresses, and so ends first.
  std::unique_ptr<Offload> offload;
  /// The first step that needs the write lock.
  std::size_t first_late;
  /// The stage's exports, or the fetches if it is the last.
  List<SlotRef> results;
  /// For each result, whether kernels write it straight into its port or the caller's buffer.
  List<bool> is_direct;
  /// The slots of the variables that must hold a value when the program starts.
  List<std::size_t> required;
  /// The size of the program's block, and the offset of each slot that lies in it.
  std::size_t block_bytes = 0;
  List<std::size_t> offsets;

 private:
  /// Takes results out of the program's block, which ends with the stage.
  void place_results(const Plan& plan, const Plan::Stage& stage) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      Slot& slot = slots[results[i].index()];
      // The caller's strings are std::strings, which kernels cannot write.
      const bool needs_conversion = plan.is_last(stage) && results[i].dtype == DType::string;
      is_direct.push_back(slot.storage == Slot::Storage::program && !needs_conversion);
      if (!is_direct.back()) continue;
      slot.storage = plan.is_last(stage) ? Slot::Storage::caller : Slot::Storage::port;
      if (!plan.is_last(stage)) slot.port = stage.export_ports[i];
    }
  }

  Step step_for(Instructions& instructions, const Dataflow& flow, const Resources& resources, bool fuses) {
    if (instructions[0].device != on_host) return offload->step_for(instructions, slots, flow);
    if (!instructions[0].is_fusable()) return call_step(instructions[0]);
    return fused_step(instructions, slots, flow, resources.pool.threads(), fuses);
  }

  void add_step(Instructions instructions, Dataflow& flow, const Resources& resources, bool fuses) {
    if (instructions[0].device == on_host) compute_results_with_adjoints(instructions, flow);
    Step& step = steps.emplace_back(step_for(instructions, flow, resources, fuses));
    for (const Instruction& part : instructions) {
      step.nodes.insert(step.nodes.end(), part.nodes.begin(), part.nodes.end());
      step.initializes.insert(step.initializes.end(), part.initializes.begin(), part.initializes.end());
      step.undo_saves.insert(step.undo_saves.end(), part.undo_saves.begin(), part.undo_saves.end());
      if (part.is_fusable())
        step.call.flops += static_cast<double>(part.nodes.size() * count_of(part.iteration_shape()));
    }
    for (const SlotRef& output : step.stored) {
      if (slots[output.index()].storage == Slot::Storage::variable) step.written.push_back(output.index());
    }
  }

  /// For each slot, the last step that touches it.
  List<std::size_t> last_uses() const {
    List<std::size_t> last_use(slots.size());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      for (const SlotRef& output : steps[at].stored) last_use[output.index()] = at;
      for (const int input : steps[at].inputs) {
        if (input != Driver::unused) last_use[static_cast<std::size_t>(input)] = at;
      }
    }
    return last_use;
  }

  void lay_out_slots() {
    const List<std::size_t> last_use = last_uses();
    ArenaLayout layout;
    offsets.resize(slots.size());
    // A sum that accumulates in place is the output of several steps.
    List<bool> is_placed(slots.size());
    List<List<std::size_t>> dying(steps.size());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      // An output takes over an input that ends here, which halves the memory that the step touches.
      List<std::size_t> older = dying[at];
      const auto place = [&](std::size_t output, std::size_t bytes) {
        if (output >= steps[at].replaceable.size()) return layout.allocate(bytes);
        for (const std::size_t input : steps[at].replaceable[output]) {
          if (slots[input].bytes != bytes || older.remove(input) == 0) continue;
          dying[at].remove(input);
          return offsets[input];
        }
        return layout.allocate(bytes);
      };
      for (std::size_t i = 0; i < steps[at].stored.size(); ++i) {
        const std::size_t output = steps[at].stored[i].index();
        if (slots[output].storage != Slot::Storage::program || is_placed[output]) continue;
        is_placed[output] = true;
        offsets[output] = place(i, slots[output].bytes);
        if (!slots[output].is_result) dying[last_use[output]].push_back(output);
      }
      steps[at].scratch_offset = layout.allocate(steps[at].call.scratch_bytes);
      layout.release(steps[at].scratch_offset, steps[at].call.scratch_bytes);
      for (const std::size_t slot : dying[at]) layout.release(offsets[slot], slots[slot].bytes);
    }
    block_bytes = layout.peak();
  }
};

}  // namespace weft::detail
