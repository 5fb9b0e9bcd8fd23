#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/compiler/dataflow.hpp"
#include "weft/gpu/kernels/table.hpp"
#include "weft/gpu/session_devices.hpp"

namespace weft::detail::gpu {

/// Other memory that an op owns may change from run to run, as a message of MPI's does.
inline bool is_constant_or_derived(const Slot& slot) { return slot.storage == Slot::Storage::op && slot.is_fixed; }

/// Gives each instruction of a stage its device.
class Placement {
 public:
  Placement(Code& code, const SessionDevices& devices)
      : code_(code), devices_(devices), homes_(code.slots.size(), on_host), is_given_(code.slots.size()) {
    for (std::size_t slot = 0; slot < code.slots.size(); ++slot) {
      const Slot& its = code.slots[slot];
      if (its.variable != nullptr) homes_[slot] = home_of(*its.variable, devices);
      is_given_[slot] = is_constant_or_derived(its);
    }
    for (Instruction& instruction : code.instructions) place(instruction);
    move_seeds_to_readers();
  }

  /// Where a variable is meant to be. One that is not floating, such as a step counter, stays with the host.
  static int home_of(const Node& variable, const SessionDevices& devices) {
    return is_floating(variable.output()->dtype) ? std::max(devices.asked_by(variable), on_host) : on_host;
  }

 private:
  template <class Test> static bool any_operand(const Instruction& instruction, const Test& test) {
    const auto passes = [&](const SlotRef& value) { return value.is_used() && test(value); };
    return std::ranges::any_of(instruction.inputs, passes) || std::ranges::any_of(instruction.outputs, passes);
  }

  /// The first GPU that has an operand, or else the host.
  int beside_operands(const Instruction& instruction) const {
    int device = on_host;
    any_operand(instruction, [&](const SlotRef& value) { return (device = homes_[value.index()]) != on_host; });
    return device;
  }

  /// Shapes, indices, counters and learning rates are mostly needed by the host, which would have to wait for them.
  static bool is_bookkeeping(const Instruction& instruction) {
    if (!any_operand(instruction, [](const SlotRef& value) { return is_floating(value.dtype); })) return true;
    const auto is_index = [](const SlotRef& value) {
      return value.dtype == DType::int32 || value.dtype == DType::int64;
    };
    if (std::ranges::all_of(instruction.outputs, is_index)) return true;
    return std::ranges::any_of(instruction.inputs, &SlotRef::is_used) &&
           !any_operand(instruction, [](const SlotRef& value) { return count_of(value.shape) > 1; });
  }

  void place(Instruction& instruction) {
    const int asked = devices_.asked_by(*instruction.nodes.back()), beside = beside_operands(instruction);
    const int wanted = asked == SessionDevices::anywhere ? beside : asked;
    if (wanted != on_host && (beside != on_host || !is_bookkeeping(instruction)))
      try_device(instruction, wanted, asked >= 0);
    const bool is_given = instruction.nodes.back()->traits().pure &&
                          std::ranges::all_of(instruction.inputs, [this](const SlotRef& input) {
                            return !input.is_used() || is_given_[input.index()];
                          });
    for (const SlotRef& output : instruction.outputs) {
      if (!output.is_used()) continue;
      homes_[output.index()] = instruction.device;
      is_given_[output.index()] = is_given;
    }
  }

  void try_device(Instruction& instruction, int device, bool has_asked) const {
    const DeviceInfo& info = devices_.gpus[static_cast<std::size_t>(device)]->info;
    if (!info.has_doubles &&
        any_operand(instruction, [](const SlotRef& value) { return value.dtype == DType::float64; })) {
      if (devices_.is_soft || !has_asked) return;
      const Node& node = *instruction.nodes.back();
      fail<UnimplementedError>(
          "'", node.name, "' is float64, but '", info.description,
          "' has no doubles; use float, or with allow_soft_placement it runs on the CPU (built at ", node.location,
          ")");
    }
    const auto is_unfit = [](const SlotRef& value) {
      return count_of(value.shape) == 0 || value.dtype == DType::string || value.dtype == DType::variant;
    };
    if (any_operand(instruction, is_unfit) || !has_kernel(instruction, info)) return;
    instruction.device = device;
    if (is_formula(instruction)) instruction.kernel = Map{.loop = {}, .copies = instruction.kernel.map.copies};
    // The list of rows may be on the device, where the undo log cannot read it.
    for (UndoSave& save : instruction.undo_saves) save = {save.variable_slot};
  }

  /// A gradient starts from constants and shapes. If those ops ask for no device, they go where they are read.
  void move_seeds_to_readers() {
    std::vector<int> read_on(code_.slots.size(), on_host);
    for (std::size_t i = code_.instructions.size(); i-- > 0;) {
      Instruction& instruction = code_.instructions[i];
      for (const SlotRef& output : instruction.outputs) {
        if (!output.is_used() || !is_given_[output.index()] || !is_floating(output.dtype)) continue;
        const bool is_open =
            instruction.device == on_host && devices_.asked_by(*instruction.nodes.back()) == SessionDevices::anywhere;
        if (is_open && read_on[output.index()] != on_host) try_device(instruction, read_on[output.index()], false);
      }
      for (const SlotRef& input : instruction.inputs) {
        if (input.is_used() && instruction.device != on_host) read_on[input.index()] = instruction.device;
      }
    }
  }

  Code& code_;
  const SessionDevices& devices_;
  /// For each slot, the device that has it, and whether it follows from constants and shapes alone.
  std::vector<int> homes_;
  std::vector<bool> is_given_;
};

}  // namespace weft::detail::gpu
