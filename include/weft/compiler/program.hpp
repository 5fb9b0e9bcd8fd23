#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/compiler/joint_pass.hpp"
#include "weft/compiler/layout.hpp"
#include "weft/compiler/step.hpp"

namespace weft::detail {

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
    make_at_readers(lowering, flow);
    slots = std::move(lowering.slots);
    results = std::move(lowering.results);
    required = std::move(lowering.required);
    if (&stage == &plan.stages.back()) hand_results_to_caller();

    constexpr std::size_t most_fused_units = 32;
    Grouping grouping(std::move(lowering.units), plan, fuses ? most_fused_units : 1);
    commit = grouping.commit;
    for (Group& group : grouping.groups) {
      compute_results_with_adjoints(group, flow);
      steps.push_back(is_blockwise(group[0]) ? pass_step(group, slots, flow, resources.pool.threads(), fuses)
                                             : call_step(group[0], plan));
      for (const Unit& unit : group) {
        steps.back().nodes.insert(steps.back().nodes.end(), unit.nodes.begin(), unit.nodes.end());
        steps.back().initializes.insert(steps.back().initializes.end(), unit.initializes.begin(),
                                        unit.initializes.end());
      }
    }
    lay_out_arena();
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
  std::vector<std::size_t> required;
  std::size_t arena_bytes = 0;
  /// Where each slot lies in the arena.
  std::vector<std::size_t> offsets;

 private:
  void hand_results_to_caller() {
    for (const View& result : results) {
      Slot::Home& home = slots[result.index()].home;
      is_direct.push_back(home == Slot::Home::arena && result.dtype != DType::string);
      if (is_direct.back()) home = Slot::Home::caller;
    }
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
    offsets.resize(slots.size());
    std::vector<std::vector<std::size_t>> dying(steps.size());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      // An output takes over an input that ends here, which halves the memory that the pass touches.
      std::vector<std::size_t> older = dying[at];
      const auto place = [&](std::size_t output, std::size_t bytes) {
        if (output >= steps[at].replaceable.size()) return layout.allocate(bytes);
        for (const std::size_t input : steps[at].replaceable[output]) {
          if (slots[input].bytes != bytes || std::erase(older, input) == 0) continue;
          std::erase(dying[at], input);
          return offsets[input];
        }
        return layout.allocate(bytes);
      };
      for (std::size_t i = 0; i < steps[at].stored.size(); ++i) {
        const std::size_t output = steps[at].stored[i].index();
        if (slots[output].home != Slot::Home::arena) continue;
        offsets[output] = place(i, slots[output].bytes);
        if (!slots[output].outlives_stage) dying[last_step[output]].push_back(output);
      }
      steps[at].scratch_offset = layout.allocate(steps[at].call.scratch_bytes);
      layout.release(steps[at].scratch_offset, steps[at].call.scratch_bytes);
      for (const std::size_t slot : dying[at]) layout.release(offsets[slot], slots[slot].bytes);
    }
    arena_bytes = layout.size();
  }
};

}  // namespace weft::detail
