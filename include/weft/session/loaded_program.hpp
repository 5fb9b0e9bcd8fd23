#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/compiler/program.hpp"
#include "weft/session/variable_cell.hpp"

namespace weft::detail {

/// A program with an address for each of its slots.
struct LoadedProgram : Program {
  LoadedProgram(const Plan& plan, const Plan::Stage& stage, Shapes shapes, Resources& resources)
      : Program(plan, stage, std::move(shapes), resources), addresses(slots.size()), cells(slots.size()) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].storage == Slot::Storage::op) addresses[i] = const_cast<void*>(slots[i].address);
      if (slots[i].storage != Slot::Storage::variable) continue;
      cells[i] = &VariableCell::of(*slots[i].variable, resources);
      addresses[i] = cells[i]->memory.data();
    }
  }

  /// Points the slots at a block of the arena. Those of ports and of the caller are set by each run.
  void move_to(std::byte* new_block) {
    block = new_block;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].storage == Slot::Storage::program) addresses[i] = block + offsets[i];
    }
  }

  std::byte* block = nullptr;
  std::vector<void*> addresses;
  /// For each slot, the variable that it is, or null.
  std::vector<VariableCell*> cells;
};

}  // namespace weft::detail
