#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "weft/backend/cpu/elementwise/driver.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/core/table.hpp"
#include "weft/graph/region.hpp"

namespace weft::detail {

struct DerivedValue;

/// A buffer that holds one value. Each write to a variable starts a new slot at the same address.
struct Slot {
  enum class Storage : std::uint8_t {
    program,   ///< at a fixed offset in the program's block of the arena
    op,        ///< owned by an op, as a constant is, or a derived value
    port,      ///< an import or export of the stage
    variable,  ///< the session's value of a variable
    caller,    ///< the buffer for a fetch
  };

  Storage storage = Storage::program;
  std::size_t bytes = 0;
  /// Which of these says where it is depends on the storage.
  const void* address = nullptr;
  std::size_t port = 0;
  const Node* variable = nullptr;
  /// Whether it is an export or a fetch.
  bool is_result = false;
  /// Whether it is a variable's value from before the stage, which nothing has required to be initialized so far.
  bool is_unchecked = false;
  /// Whether it follows from constants, and from variables that the run does not write.
  bool is_fixed = false;
  DerivedValue* derived = nullptr;

  /// Whether only the stage's own kernels see it.
  bool is_temporary() const { return storage == Storage::program && !is_result; }
};

/// A slot with the dtype and shape in which an instruction reads or writes it. An input that lends its shape has no
/// slot.
struct SlotRef {
  int slot = Driver::unused;
  DType dtype{};
  Shape shape;

  bool is_used() const { return slot != Driver::unused; }
  std::size_t index() const { return static_cast<std::size_t>(slot); }
  std::size_t bytes() const { return count_of(shape) * size_of(dtype); }
};

/// A part of a variable that goes to the undo log before a write.
struct UndoSave {
  std::size_t variable_slot;
  /// The slot that lists the rows, and their number. Without it, the whole variable is saved.
  int rows_slot = Driver::unused;
  std::size_t row_count = 0, row_bytes = 0;
};

/// The kernel of one node or region, with its operands.
struct Instruction {
  /// Whether it is an element-wise loop or a reduction, which can be fused with others.
  bool is_fusable() const { return kernel.kind == Kernel::Kind::map || kernel.kind == Kernel::Kind::fold; }

  /// The shape that a fusable instruction iterates over.
  const Shape& iteration_shape() const {
    if (kernel.kind == Kernel::Kind::fold) return inputs[0].shape;
    return outputs[outputs.index_where([](const SlotRef& output) { return output.is_used(); })].shape;
  }

  Kernel kernel;
  /// The nodes that it computes; an error names the last one.
  Nodes nodes;
  List<SlotRef> inputs{}, outputs{};
  /// Its place in the plan's order.
  std::size_t position = 0;
  bool fallible = false, writes = false;
  /// The slots of the variables that it gives a value.
  List<std::size_t> initializes{};
  List<UndoSave> undo_saves{};
  /// The region whose loop it is, if any.
  const Region* region = nullptr;
  /// Whether its outputs are fixed.
  bool is_fixed = false;
  /// The number of its GPU.
  int device = on_host;
};

/// A stage as instructions on slots, which the passes between lowering and layout edit.
struct Code {
  /// Adds an instruction. It is fixed if it `repeats` on fixed inputs, and does not broadcast them to a large size.
  void add(Instruction instruction, bool repeats) {
    std::size_t read = 0, written = 0;
    for (const SlotRef& input : instruction.inputs) {
      if (!input.is_used()) continue;
      repeats = repeats && slots[input.index()].is_fixed;
      read += count_of(input.shape);
    }
    for (const SlotRef& output : instruction.outputs) {
      // Strings and arrays point into the memory of their run.
      repeats = repeats && output.dtype != DType::string && output.dtype != DType::variant;
      written += output.is_used() ? count_of(output.shape) : 0;
    }
    instruction.is_fixed =
        repeats && read != 0 && (instruction.kernel.call.is_preparation() || written <= 2 * read + 256);
    for (const SlotRef& output : instruction.outputs) {
      if (output.is_used() && instruction.is_fixed) slots[output.index()].is_fixed = true;
    }
    instructions.push_back(std::move(instruction));
  }

  /// The first ones are those of the imports.
  List<Slot> slots;
  List<Instruction> instructions;
  /// The instructions that compute derived values, and the owners of those values.
  List<Instruction> derivation;
  List<std::shared_ptr<void>> derived;
  /// The stage's exports, or the fetches if it is the last.
  List<SlotRef> results;
  /// The slots of the variables that must hold a value when the stage starts.
  List<std::size_t> required;
  /// For each slot of a variable that a write made, the slot that it replaced.
  Table<int, int> replaced;
};

inline void erase_dropped(Code& code) {
  code.instructions.remove_if(
      [](const Instruction& instruction) { return instruction.kernel.kind == Kernel::Kind::nothing; });
}

}  // namespace weft::detail
