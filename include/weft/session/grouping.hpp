#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "weft/session/lowering.hpp"

namespace weft::detail {

inline bool is_blockwise(const Unit& unit) {
  return unit.kernel.kind == Kernel::Kind::map || unit.kernel.kind == Kernel::Kind::fold;
}

/// The shape that a loop or fold sweeps.
inline const Shape& swept_shape(const Unit& unit) {
  if (unit.kernel.kind == Kernel::Kind::fold) return unit.inputs[0].shape;
  return std::find_if(unit.outputs.begin(), unit.outputs.end(), [](const View& view) { return view.is_used(); })->shape;
}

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

  std::vector<std::size_t> producer, last_reader, reads;
};

/// Drops each assignment whose value a loop can write straight into the variable, so that an update is one pass.
inline void write_in_place(Lowering& lowering, const Plan& plan) {
  const Dataflow flow(lowering);
  for (Unit& assign : lowering.units) {
    if (assign.initializes.size() != 1 || assign.nodes[0]->traits().uses[0] != Use::overwrite) continue;
    const std::size_t value = assign.inputs[0].index();
    const std::size_t at = flow.producer[value];
    const Slot& slot = lowering.slots[value];
    if (slot.home != Slot::Home::arena || slot.outlives_stage || flow.reads[value] != 1) continue;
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

/// The units of one call: loops and folds that sweep one shape together, or any one other kernel.
using Group = std::vector<Unit>;

/// Whether a unit reads what a group makes, or with `only_folds` what is complete only after its last block.
inline bool feeds(const Group& group, const Unit& unit, bool only_folds) {
  for (const Unit& member : group) {
    if (only_folds && member.kernel.kind != Kernel::Kind::fold) continue;
    for (const View& output : member.outputs) {
      const auto reads = [&](const View& input) { return input.is_used() && input.slot == output.slot; };
      if (std::any_of(unit.inputs.begin(), unit.inputs.end(), reads)) return true;
    }
  }
  return false;
}

/// Gathers element-wise units into groups. A group stays open, and lets unrelated work go ahead of it, until something
/// needs its results whole. Open groups never depend on each other, so they may close in any order.
class Grouping {
 public:
  Grouping(std::vector<Unit> units, const Plan& plan, std::size_t most_units) {
    for (Unit& unit : units) {
      if (commit == never && unit.position >= plan.commit && !plan.last_write.empty()) {
        close_all();
        commit = groups.size();
      }
      add(std::move(unit), most_units);
    }
    close_all();
  }

  static constexpr std::size_t never = ~std::size_t{0};

  std::vector<Group> groups;
  /// The first group that must run under the write lock.
  std::size_t commit = never;

 private:
  static constexpr std::size_t most_open = 8;

  void add(Unit unit, std::size_t most_units) {
    const auto can_join = [&](const Group& group) {
      return is_blockwise(unit) && swept_shape(group[0]) == swept_shape(unit) && !feeds(group, unit, true);
    };
    Group joined;
    for (std::size_t i = 0; i < open_.size();) {
      if (joined.empty() && can_join(open_[i])) {
        joined = take(i);
      } else if (unit.writes || feeds(open_[i], unit, false)) {
        groups.push_back(take(i));
      } else {
        ++i;
      }
    }
    // Nothing may follow a loop that can throw: a write in the same pass would be half done.
    const bool stays_open = is_blockwise(unit) && !unit.fallible && joined.size() + 1 < most_units;
    joined.push_back(std::move(unit));
    (stays_open ? open_ : groups).push_back(std::move(joined));
    if (open_.size() > most_open) groups.push_back(take(0));
  }

  Group take(std::size_t i) {
    Group group = std::move(open_[i]);
    open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(i));
    return group;
  }

  void close_all() {
    while (!open_.empty()) groups.push_back(take(0));
  }

  std::vector<Group> open_;
};

}  // namespace weft::detail
