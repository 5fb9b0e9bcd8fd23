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
      if (slots[i].home == Slot::Home::op) addresses[i] = const_cast<void*>(slots[i].address);
      if (slots[i].home != Slot::Home::variable) continue;
      cells[i] = &VariableCell::of(*slots[i].variable, resources);
      addresses[i] = cells[i]->memory.data();
    }
  }

  /// Points the slots at an arena. Those of ports and of the caller are set by each run.
  void move_to(std::byte* new_arena) {
    arena = new_arena;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].home == Slot::Home::arena) addresses[i] = arena + offsets[i];
    }
  }

  std::byte* arena = nullptr;
  std::vector<void*> addresses;
  /// For each slot, the variable that it is, or null.
  std::vector<VariableCell*> cells;
};

}  // namespace weft::detail
