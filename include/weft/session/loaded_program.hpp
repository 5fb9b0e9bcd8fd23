#pragma once

#include <cstddef>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/compiler/program.hpp"
#include "weft/session/derivation.hpp"
#include "weft/session/variable_cell.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

/// A program with an address for each of its slots.
struct LoadedProgram : Program {
  LoadedProgram(const Plan& plan, const Plan::Stage& stage, Shapes shapes, Resources& resources)
      : Program(plan, stage, std::move(shapes), resources),
        addresses(slots.size()),
        cells(cells_of(slots, resources)),
        derivation(*this, cells, resources) {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].storage == Slot::Storage::op) addresses[i] = const_cast<void*>(slots[i].address);
      if (cells[i] != nullptr) addresses[i] = cells[i]->memory.data();
    }
  }

  static List<VariableCell*> cells_of(const List<Slot>& slots, Resources& resources) {
    List<VariableCell*> cells(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].storage == Slot::Storage::variable) cells[i] = &VariableCell::of(*slots[i].variable, resources);
    }
    return cells;
  }

  /// Gives the program's slots their memory for one run, which the caller releases. Those of ports and of the caller
  /// are set by each run.
  Arena::Block take_block(Arena& arena) {
    const Arena::Block taken = is_tiny() ? Arena::Block() : arena.allocate(block_bytes);
    std::byte* const memory = is_tiny() ? own_block.reserve(block_bytes) : taken.data;
    if (std::exchange(block, memory) == memory) return taken;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].storage == Slot::Storage::program) addresses[i] = block + offsets[i];
    }
    return taken;
  }

  /// A block of at most a page is no larger than the program's own steps, so the program keeps one. That spares each
  /// turn of a short loop a trip to the arena.
  bool is_tiny() const { return block_bytes <= 4096; }

  Buffer own_block;
  std::byte* block = nullptr;
  List<void*> addresses;
  /// For each slot, the variable that it is, or null.
  List<VariableCell*> cells;
  Derivation derivation;
};

}  // namespace weft::detail
