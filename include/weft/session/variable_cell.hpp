#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/backend/binding.hpp"
#include "weft/core/buffer.hpp"
#include "weft/graph/node.hpp"

namespace weft::detail {

/// A variable's value in one session.
struct VariableCell {
  VariableCell(const Node& node, VariableVersions* session_versions)
      : variable(&node),
        bytes(count_of(node.output()->shape) * size_of(node.output()->dtype)),
        memory(bytes),
        versions(session_versions) {}

  static VariableCell& of(const Node& variable, Resources& resources) {
    return resources.state<VariableCell>(variable, variable, &resources.versions);
  }

  /// Outdates what was derived from the value. `VariableLock::lock` does that for all variables.
  void note_change() { version = ++versions->latest; }

  void require_initialized() const {
    if (initialized) return;
    fail<FailedPreconditionError>("variable '", variable->name, "' is not initialized in this session; run its ",
                                  "initializer or global_variables_initializer() first (built at ", variable->location,
                                  ")");
  }

  const Node* variable;
  std::size_t bytes;
  Buffer memory;
  bool initialized = false;
  VariableVersions* versions;
  std::uint64_t version = 0;

  /// How much of the value the undo log with this number holds.
  struct Saved {
    std::uint64_t log = 0;
    std::size_t row_bytes = 0;
    bool is_whole = false;
  } saved;
};

}  // namespace weft::detail
