#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/compiler/lowering.hpp"

namespace weft::detail {

/// Which units make and read each slot.
struct Dataflow {
  static constexpr std::size_t nobody = ~std::size_t{0};

  explicit Dataflow(const Lowering& lowering)
      : producer(lowering.slots.size(), nobody), last_reader(lowering.slots.size()), reads(lowering.slots.size()) {
    for (std::size_t at = 0; at < lowering.units.size(); ++at) {
      for (const View& input : lowering.units[at].inputs) {
        if (!input.is_used()) continue;
        last_reader[input.index()] = at;
        ++reads[input.index()];
      }
      for (const View& output : lowering.units[at].outputs) {
        if (output.is_used()) producer[output.index()] = at;
      }
    }
  }

  /// Whether a value would lie in the arena for just one reader.
  bool has_one_use(const View& view, const Lowering& lowering) const {
    const Slot& slot = lowering.slots[view.index()];
    return slot.home == Slot::Home::arena && !slot.outlives_stage && reads[view.index()] == 1;
  }

  std::vector<std::size_t> producer, last_reader, reads;
};

/// Drops each assignment whose value a loop can write straight into the variable, so that an update is one pass.
inline void write_in_place(Lowering& lowering, const Plan& plan) {
  const Dataflow flow(lowering);
  for (Unit& assign : lowering.units) {
    if (assign.initializes.size() != 1 || assign.nodes[0]->traits().uses[0] != Use::overwrite) continue;
    if (!flow.has_one_use(assign.inputs[0], lowering)) continue;
    const std::size_t at = flow.producer[assign.inputs[0].index()];
    Unit& loop = lowering.units[at];
    const auto old = static_cast<std::size_t>(lowering.replaced.at(assign.outputs[0].slot));
    const bool old_is_dead =
        flow.last_reader[old] <= at && (flow.producer[old] == Dataflow::nobody || flow.producer[old] < at);
    if (loop.kernel.kind != Kernel::Kind::map || !old_is_dead || loop.position < std::max(plan.commit, plan.safe)) {
      continue;
    }
    for (View& output : loop.outputs) {
      if (output.slot == assign.inputs[0].slot) output.slot = assign.outputs[0].slot;
    }
    loop.writes = true;
    loop.initializes.push_back(assign.initializes[0]);
    loop.nodes.push_back(assign.nodes[0]);
    assign.kernel = Nothing{};
  }
  std::erase_if(lowering.units, [](const Unit& unit) { return unit.kernel.kind == Kernel::Kind::nothing; });
}

/// Has a value made in the memory of its only reader, if that offers any, which saves it a copy.
inline void make_at_readers(Lowering& lowering, const Dataflow& flow) {
  for (const Unit& unit : lowering.units) {
    const std::vector<void*>& homes = unit.kernel.call.input_homes;
    for (std::size_t i = 0; i < homes.size(); ++i) {
      if (homes[i] == nullptr || !flow.has_one_use(unit.inputs[i], lowering)) continue;
      lowering.slots[unit.inputs[i].index()] = {.home = Slot::Home::op, .address = homes[i]};
    }
  }
}

}  // namespace weft::detail
