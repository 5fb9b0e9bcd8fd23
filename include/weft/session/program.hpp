#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/core/table.hpp"
#include "weft/session/arena.hpp"
#include "weft/session/joint_pass.hpp"

namespace weft::detail {

/// One call of a kernel.
struct Step {
  Call call;
  Nodes nodes;
  /// Slots, in the order in which the kernel expects them.
  std::vector<int> inputs, outputs;
  /// The outputs that reach memory.
  std::vector<View> stored;
  std::vector<VariableCell*> initializes;
  /// For each stored output of a pass of loops, the inputs that the pass is done with when it writes that.
  std::vector<std::vector<std::size_t>> replaceable;
  std::size_t scratch_offset = 0, first_port = 0;
};

/// A stage for one set of shapes: a flat list of calls on slots whose places in the arena are fixed.
class Program {
 public:
  Program(const Plan& plan, const Plan::Stage& stage, Shapes shapes, Resources& resources)
      : import_shapes(std::move(shapes)) {
    const bool fuses = resources.fuses;
    const Selection selection(plan, stage, import_shapes, fuses);
    Lowering lowering(plan, stage, selection, resources);
    if (fuses) write_in_place(lowering, plan);
    Dataflow flow(lowering);
    slots = std::move(lowering.slots);
    results = std::move(lowering.results);
    required = std::move(lowering.required);
    if (&stage == &plan.stages.back()) hand_results_to_caller();

    constexpr std::size_t most_fused_units = 32;
    Grouping grouping(std::move(lowering.units), plan, fuses ? most_fused_units : 1);
    commit = grouping.commit;
    for (Group& group : grouping.groups) {
      compute_results_with_adjoints(group, flow);
      steps.push_back(is_blockwise(group[0]) ? drive(group, flow, resources.pool.threads(), fuses)
                                             : call(group[0], plan));
      for (const Unit& unit : group) {
        steps.back().nodes.insert(steps.back().nodes.end(), unit.nodes.begin(), unit.nodes.end());
        steps.back().initializes.insert(steps.back().initializes.end(), unit.initializes.begin(),
                                        unit.initializes.end());
      }
    }
    lay_out_arena();
  }

  /// Points the slots at an arena. Those of ports and of the caller are set by each run.
  void move_to(std::byte* new_arena) {
    arena = new_arena;
    addresses.resize(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].home == Slot::Home::arena) addresses[i] = arena + offsets_[i];
      if (slots[i].home == Slot::Home::literal) addresses[i] = const_cast<void*>(slots[i].literal);
      if (slots[i].home == Slot::Home::variable) addresses[i] = slots[i].cell->memory.data();
    }
  }

  Shapes import_shapes;
  /// The first ones are those of the imports.
  std::vector<Slot> slots;
  std::vector<Step> steps;
  /// The first step that needs the write lock.
  std::size_t commit;
  std::vector<View> results;
  /// For each fetch, whether kernels write it straight into the caller's memory.
  std::vector<bool> is_direct;
  std::vector<VariableCell*> required;
  std::size_t arena_bytes = 0;
  std::byte* arena = nullptr;
  std::vector<void*> addresses;

 private:
  void hand_results_to_caller() {
    for (const View& result : results) {
      Slot::Home& home = slots[result.index()].home;
      is_direct.push_back(home == Slot::Home::arena && result.dtype != DType::string);
      if (is_direct.back()) home = Slot::Home::caller;
    }
  }

  static Step call(Unit& unit, const Plan& plan) {
    Step step;
    step.call = std::move(unit.kernel.call);
    for (const View& input : unit.inputs) step.inputs.push_back(input.slot);
    for (const View& output : unit.outputs) step.outputs.push_back(output.slot);
    step.stored = unit.outputs;
    if (unit.nodes[0]->traits().dynamic) step.first_port = plan.first_port.at(unit.nodes[0]);
    return step;
  }

  Step drive(const Group& group, const Dataflow& flow, std::size_t threads, bool fuses) const {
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

  void lay_out_arena() {
    std::vector<std::size_t> last_step(slots.size());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      for (const View& output : steps[at].stored) last_step[output.index()] = at;
      for (const int input : steps[at].inputs) {
        if (input != Driver::unused) last_step[static_cast<std::size_t>(input)] = at;
      }
    }
    ArenaLayout layout;
    offsets_.resize(slots.size());
    std::vector<std::vector<std::size_t>> dying(steps.size());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      // An output takes over an input that ends here, which halves the memory that the pass touches.
      std::vector<std::size_t> older = dying[at];
      const auto place = [&](std::size_t output, std::size_t bytes) {
        if (output >= steps[at].replaceable.size()) return layout.allocate(bytes);
        for (const std::size_t input : steps[at].replaceable[output]) {
          if (slots[input].bytes != bytes || std::erase(older, input) == 0) continue;
          std::erase(dying[at], input);
          return offsets_[input];
        }
        return layout.allocate(bytes);
      };
      for (std::size_t i = 0; i < steps[at].stored.size(); ++i) {
        const std::size_t output = steps[at].stored[i].index();
        if (slots[output].home != Slot::Home::arena) continue;
        offsets_[output] = place(i, slots[output].bytes);
        if (!slots[output].outlives_stage) dying[last_step[output]].push_back(output);
      }
      steps[at].scratch_offset = layout.allocate(steps[at].call.scratch_bytes);
      layout.release(steps[at].scratch_offset, steps[at].call.scratch_bytes);
      for (const std::size_t slot : dying[at]) layout.release(offsets_[slot], slots[slot].bytes);
    }
    arena_bytes = layout.size();
  }

  std::vector<std::size_t> offsets_;
};

}  // namespace weft::detail
