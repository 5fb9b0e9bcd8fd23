#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "weft/compiler/plan.hpp"
#include "weft/compiler/unit.hpp"

namespace weft::detail {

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
