#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "weft/compiler/derived_values.hpp"
#include "weft/compiler/program.hpp"
#include "weft/session/variable_cell.hpp"

namespace weft::detail {

/// Keeps a program's derived values up to date. Its caller holds the variables, for reading or for writing.
class Derivation {
 public:
  Derivation(const Program& program, const List<VariableCell*>& cells, Resources& resources)
      : program_(program),
        cells_(cells),
        clock_(resources.versions),
        versions_(program.first_regular == 0 ? 0 : program.slots.size()),
        is_wanted_(versions_.size()) {
    if (program.first_regular == 0) return;
    store_ = &resources.state<DerivedValues>();
    for (std::size_t at = 0; at < program.first_regular; ++at) {
      for (const int input : program.steps[at].inputs)
        reads_variables_ = reads_variables_ || (input != Driver::unused && cells[index(input)] != nullptr);
    }
  }

  /// Calls `run(step)` for the steps that lead to a value which is out of date.
  template <class RunStep> void refresh(const RunStep& run) {
    const std::uint64_t now = reads_variables_ ? clock_.latest : 0;
    if (store_ == nullptr || now == refreshed_at_) return;
    const std::lock_guard lock(store_->mutex);
    find_wanted();
    for (std::size_t at = 0; at < program_.first_regular; ++at) {
      const Step& step = program_.steps[at];
      if (!is_wanted(step)) continue;
      run(step);
      for (const SlotRef& output : step.stored) {
        if (DerivedValue* kept = program_.slots[output.index()].derived) kept->version = versions_[output.index()];
      }
    }
    refreshed_at_ = now;
  }

 private:
  static std::size_t index(int slot) { return static_cast<std::size_t>(slot); }

  /// Only a rehearsal gets here with a variable that has no value, and it then derives nothing from that.
  std::uint64_t version_of(std::size_t slot) const {
    const VariableCell* cell = cells_[slot];
    if (cell == nullptr) return versions_[slot];
    return cell->initialized ? std::max(cell->version, clock_.of_all) : DerivedValue::never;
  }

  bool is_wanted(const Step& step) const {
    return step.stored.any_of([this](const SlotRef& output) { return is_wanted_[output.index()]; });
  }

  void find_wanted() {
    for (std::size_t at = 0; at < program_.first_regular; ++at) {
      std::uint64_t version = 0;
      for (const int input : program_.steps[at].inputs) {
        if (input != Driver::unused) version = std::max(version, version_of(index(input)));
      }
      for (const SlotRef& output : program_.steps[at].stored) {
        const DerivedValue* kept = program_.slots[output.index()].derived;
        versions_[output.index()] = version;
        is_wanted_[output.index()] = kept != nullptr && kept->version != version;
      }
    }
    for (std::size_t at = program_.first_regular; at-- > 0;) {
      if (!is_wanted(program_.steps[at])) continue;
      for (const int input : program_.steps[at].inputs) {
        if (input != Driver::unused && program_.slots[index(input)].derived == nullptr) is_wanted_[index(input)] = true;
      }
    }
  }

  const Program& program_;
  const List<VariableCell*>& cells_;
  const VariableVersions& clock_;
  DerivedValues* store_ = nullptr;
  bool reads_variables_ = false;
  std::uint64_t refreshed_at_ = DerivedValue::never;
  /// For each slot.
  List<std::uint64_t> versions_;
  List<bool> is_wanted_;
};

}  // namespace weft::detail
