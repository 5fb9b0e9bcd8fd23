#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include "weft/compiler/derived_values.hpp"
#include "weft/compiler/instruction.hpp"

namespace weft::detail {

/// Moves the instructions that need not run each time into `Code::derivation`. Of their results, it keeps those that
/// the other instructions read; the rest are temporaries of the derivation.
class Deriver {
 public:
  /// `fetches` says whether the code's results go to the caller.
  static void derive(Code& code, bool fetches, Resources& resources) {
    Deriver deriver(code);
    for (const SlotRef& result : code.results) deriver.note_reader(result, fetches ? Need::delivered : Need::kept);
    for (std::size_t at = code.instructions.size(); at-- > 0;) deriver.decide(at);
    deriver.move_out();
    if (!code.derivation.empty()) deriver.share(resources.state<DerivedValues>());
  }

 private:
  static constexpr std::size_t none = ~std::size_t{0};

  /// What the instructions that run each time want of a value. The greatest counts.
  enum class Need : std::uint8_t {
    nothing,
    /// It leads to a fetch or an assignment that is the same in each run. Such a request is rarely repeated.
    delivered,
    /// Its reader can compute it in the same pass, which is as fast as reading it from memory.
    fused,
    kept,
  };

  struct Value {
    Need need = Need::nothing;
    /// The earliest kept instruction that is derived from it.
    std::size_t group = none;
    /// What stands for it in recipes, once it is derived.
    std::size_t number = none;
  };

  /// What is kept may be a few times as large as its sources: a filter may be both transposed and transformed.
  explicit Deriver(Code& code)
      : code_(code),
        values_(code.slots.size()),
        first_in_group_(code.instructions.size(), none),
        next_in_group_(first_in_group_) {
    for (const Slot& slot : code.slots) budget_ += slot.is_fixed && !is_computed(slot) ? 4 * slot.bytes : 0;
  }

  static bool is_computed(const Slot& slot) { return slot.storage == Slot::Storage::program; }

  void note_reader(const SlotRef& input, Need need) {
    if (input.is_used()) values_[input.index()].need = std::max(values_[input.index()].need, need);
  }

  static bool fuses_with(const Instruction& reader, const SlotRef& input) {
    return reader.is_fusable() && count_of(input.shape) == count_of(reader.iteration_shape());
  }

  void decide(std::size_t at) {
    Instruction& instruction = code_.instructions[at];
    Value all;
    std::size_t bytes = 0;
    for (const SlotRef& output : instruction.outputs) {
      if (!output.is_used()) continue;
      all.need = std::max(all.need, values_[output.index()].need);
      all.group = std::min(all.group, values_[output.index()].group);
      bytes += code_.slots[output.index()].bytes;
    }
    if (instruction.is_fixed && all.need == Need::nothing && all.group == none) {
      instruction.kernel = Nothing{};  // a view whose readers go to its source
      return;
    }
    const bool is_worth_keeping = all.need >= (instruction.kernel.kind == Kernel::Kind::map ? Need::kept : Need::fused);
    if (instruction.is_fixed && (all.group != none || (is_worth_keeping && bytes <= budget_))) {
      const std::size_t group = all.need == Need::nothing ? all.group : at;
      if (group == at) budget_ -= std::min(bytes, budget_);
      next_in_group_[at] = std::exchange(first_in_group_[group], at);
      for (const SlotRef& input : instruction.inputs) {
        if (input.is_used()) values_[input.index()].group = std::min(values_[input.index()].group, group);
      }
      return;
    }
    const bool delivers = instruction.is_fixed ? all.need <= Need::delivered : !instruction.initializes.empty();
    for (const SlotRef& input : instruction.inputs)
      note_reader(input, delivers ? Need::delivered : fuses_with(instruction, input) ? Need::fused : Need::kept);
  }

  /// Each kept instruction comes right after the temporaries that lead to it, so that few of those live at once.
  void move_out() {
    for (const std::size_t first : first_in_group_) {
      for (std::size_t at = first; at != none; at = next_in_group_[at]) {
        code_.derivation.push_back(std::move(code_.instructions[at]));
        code_.instructions[at].kernel = Nothing{};
      }
    }
    erase_dropped(code_);
  }

  DerivedValues::Recipe recipe_of(const Instruction& instruction, DerivedValues& store) const {
    DerivedValues::Recipe recipe;
    const auto add_address = [&](const void* address) { recipe.push_back(reinterpret_cast<std::uintptr_t>(address)); };
    const auto add_list = [&](const auto& list) {
      recipe.push_back(static_cast<std::size_t>(list.end() - list.begin()));
      for (const auto number : list) recipe.push_back(static_cast<std::size_t>(number));
    };
    add_address(instruction.region != nullptr ? instruction.region->table : nullptr);
    if (instruction.region == nullptr) {
      const Node& node = *instruction.nodes[0];
      const Call& call = instruction.kernel.call;
      recipe.push_back(store.number_of(node.op));
      add_list(call.prepared_layout);
      for (std::size_t i = 0; !call.is_preparation() && i < node.inputs.size(); ++i) {
        if (node.op->use(i) == Use::shape) add_list(node.inputs[i]->shape);
      }
    }
    for (const SlotRef& input : instruction.inputs) {
      const Slot& slot = input.is_used() ? code_.slots[input.index()] : Slot();
      const std::size_t number = input.is_used() ? values_[input.index()].number : none;
      add_address(number != none ? nullptr : slot.variable != nullptr ? slot.variable : slot.address);
      recipe.push_back(number);
      add_list(input.shape);
    }
    for (const SlotRef& output : instruction.outputs) {
      recipe.push_back(output.is_used() ? 1 : 0);
      add_list(output.shape);
    }
    return recipe;
  }

  /// An instruction's outputs are kept all or none, so that it never rewrites one which another run is reading.
  void share(DerivedValues& store) {
    const std::lock_guard lock(store.mutex);
    for (const Instruction& instruction : code_.derivation) {
      DerivedValues::Recipe recipe = recipe_of(instruction, store);
      const bool is_kept = instruction.outputs.any_of(
          [&](const SlotRef& out) { return out.is_used() && values_[out.index()].need != Need::nothing; });
      for (const SlotRef& output : instruction.outputs) {
        recipe.push_back(0);
        if (!output.is_used()) continue;
        const std::size_t number = values_[output.index()].number = store.number_of(recipe);
        if (!is_kept) continue;
        Slot& slot = code_.slots[output.index()];
        slot.derived = static_cast<DerivedValue*>(code_.derived.emplace_back(store.share(number, slot.bytes)).get());
        slot.storage = Slot::Storage::op;
        slot.address = slot.derived->memory.data();
      }
    }
  }

  Code& code_;
  List<Value> values_;
  /// A list for each kept instruction, of those that are derived for it.
  List<std::size_t> first_in_group_, next_in_group_;
  std::size_t budget_ = std::size_t{1} << 16U;
};

}  // namespace weft::detail
