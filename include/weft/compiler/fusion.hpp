#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/compiler/dataflow.hpp"
#include "weft/compiler/plan.hpp"

namespace weft::detail {

/// The instructions of one step: loops and reductions that iterate over one shape together, or any one other kernel.
using Instructions = List<Instruction>;

/// The most inputs and outputs of a fused kernel on a GPU, and the most reductions. OpenCL promises only 1024 bytes of
/// arguments, and 32 kB that a group's threads share.
inline constexpr std::size_t most_gpu_operands = 48, most_gpu_folds = 4;

inline bool reads_slot(const Instruction& instruction, int slot) {
  const auto is_it = [slot](const SlotRef& input) { return input.is_used() && input.slot == slot; };
  return instruction.inputs.any_of(is_it);
}

inline bool reads_output_of(const Instruction& instruction, const Instruction& producer) {
  const auto is_read = [&](const SlotRef& output) { return reads_slot(instruction, output.slot); };
  return producer.outputs.any_of(is_read);
}

inline bool reads_output_of(const Instruction& instruction, const Instructions& producers) {
  const auto is_read = [&](const Instruction& producer) { return reads_output_of(instruction, producer); };
  return producers.any_of(is_read);
}

/// Divides a stage's instructions into steps. A step of fused loops stays open, and lets unrelated work go ahead of it,
/// until something needs its results whole. Open steps never depend on each other, so they may close in any order.
class Fuser {
 public:
  static constexpr std::size_t never = ~std::size_t{0};

  /// Takes the instructions out of `code`. Without `fuses`, each is a step of its own.
  Fuser(Code& code, const Dataflow& flow, const Plan& plan, bool fuses)
      : slots_(code.slots), flow_(flow), most_fused_(fuses ? 32 : 1) {
    for (; at_ < code.instructions.size(); ++at_) {
      Instruction& instruction = code.instructions[at_];
      if (first_late == never && instruction.position >= plan.first_late && !plan.last_write.empty()) {
        close_all();
        first_late = steps.size();
      }
      add(std::move(instruction));
    }
    close_all();
    code.instructions = Instructions();
  }

  List<Instructions> steps;
  /// The first step that must run under the write lock.
  std::size_t first_late = never;

 private:
  static constexpr std::size_t most_open = 8;
  /// Below this, what an open step keeps alive fits the second cache, and one long pass is faster than several.
  static constexpr std::ptrdiff_t most_held_bytes = 1 << 20;

  struct OpenStep {
    Instructions instructions;
    /// The bytes of temporaries that closing it would free, less those that it would then have to store.
    std::ptrdiff_t held_bytes = 0;
  };

  static bool can_join(const Instruction& instruction, const OpenStep& step) {
    // A reduction's result is complete only after the last block.
    const auto awaits = [&](const Instruction& member) {
      return member.kernel.kind == Kernel::Kind::fold && reads_output_of(instruction, member);
    };
    const Instruction& first = step.instructions[0];
    return instruction.is_fusable() && first.iteration_shape() == instruction.iteration_shape() &&
           first.device == instruction.device && (first.device == on_host || fit_one_launch(instruction, step)) &&
           step.instructions.none_of(awaits);
  }

  /// A GPU's kernel has a limited number of operands, and arranges its threads for one way of reducing.
  static bool fit_one_launch(const Instruction& instruction, const OpenStep& step) {
    std::size_t operands = instruction.inputs.size() + instruction.outputs.size(), folds = 1;
    for (const Instruction& member : step.instructions) {
      operands += member.inputs.size() + member.outputs.size();
      if (member.kernel.kind != Kernel::Kind::fold || instruction.kernel.kind != Kernel::Kind::fold) continue;
      if (member.kernel.fold.kept != instruction.kernel.fold.kept || ++folds > most_gpu_folds) return false;
    }
    return operands <= most_gpu_operands;
  }

  /// Whether an instruction could have used the memory that the step keeps alive by staying open. This is what adds a
  /// long sum up term by term.
  static bool competes_for_memory(const Instruction& instruction, const OpenStep& step) {
    const auto is_as_large = [&](const SlotRef& output) {
      return output.is_used() && count_of(output.shape) >= count_of(step.instructions[0].iteration_shape());
    };
    return step.held_bytes >= most_held_bytes && instruction.outputs.any_of(is_as_large);
  }

  static bool must_close_before(const Instruction& instruction, const OpenStep& step) {
    return instruction.writes || reads_output_of(instruction, step.instructions) ||
           competes_for_memory(instruction, step);
  }

  std::ptrdiff_t bytes_freed_by(const Instruction& instruction) const {
    const auto bytes_of = [this](const SlotRef& value) {
      const Slot& slot = slots_[value.index()];
      return slot.is_temporary() ? static_cast<std::ptrdiff_t>(slot.bytes) : 0;
    };
    std::ptrdiff_t bytes = 0;
    for (auto input = instruction.inputs.begin(); input != instruction.inputs.end(); ++input) {
      const bool is_repeated = std::any_of(instruction.inputs.begin(), input,
                                           [&](const SlotRef& earlier) { return earlier.slot == input->slot; });
      if (input->is_used() && !is_repeated && flow_.last_reader[input->index()] == at_) bytes += bytes_of(*input);
    }
    for (const SlotRef& output : instruction.outputs) bytes -= output.is_used() ? bytes_of(output) : 0;
    return bytes;
  }

  void add(Instruction instruction) {
    OpenStep joined;
    for (std::size_t i = 0; i < open_.size();) {
      if (joined.instructions.empty() && can_join(instruction, open_[i])) {
        joined = take(i);
      } else if (must_close_before(instruction, open_[i])) {
        close(i);
      } else {
        ++i;
      }
    }
    // Nothing may follow a loop that can throw: a write in the same pass would be half done.
    const bool stays_open =
        instruction.is_fusable() && !instruction.fallible && joined.instructions.size() + 1 < most_fused_;
    if (stays_open) joined.held_bytes += bytes_freed_by(instruction);
    joined.instructions.push_back(std::move(instruction));
    if (!stays_open) return steps.push_back(std::move(joined.instructions));
    open_.push_back(std::move(joined));
    if (open_.size() > most_open) close(0);
  }

  OpenStep take(std::size_t i) {
    OpenStep step = std::move(open_[i]);
    open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(i));
    return step;
  }

  void close(std::size_t i) { steps.push_back(take(i).instructions); }

  void close_all() {
    while (!open_.empty()) close(0);
  }

  const List<Slot>& slots_;
  const Dataflow& flow_;
  std::size_t most_fused_;
  /// The index of the instruction that is being added.
  std::size_t at_ = 0;
  List<OpenStep> open_;
};

}  // namespace weft::detail
