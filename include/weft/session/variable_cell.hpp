#pragma once

#include <cstddef>
#include <cstring>

#include "weft/graph/node.hpp"

namespace weft::detail {

/// A variable's value in one session.
struct VariableCell {
  explicit VariableCell(const Node& node)
      : variable(&node), bytes(count_of(node.output()->shape) * size_of(node.output()->dtype)), memory(bytes) {}

  static VariableCell& of(const Node& variable, Resources& resources) {
    return resources.state<VariableCell>(variable, variable);
  }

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
};

}  // namespace weft::detail
