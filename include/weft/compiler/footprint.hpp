#pragma once

#include <algorithm>

#include "weft/graph/builder.hpp"

namespace weft::detail {

/// What a run does with a session's state.
struct Footprint {
  /// A variable that `other` uses and this run writes, or null.
  const Node* written_among(const Footprint& other) const {
    const auto found = std::find_first_of(written.begin(), written.end(), other.used.begin(), other.used.end());
    return found == written.end() ? nullptr : *found;
  }

  Nodes used, written;
  /// Whether it may wait for input after it has begun to use variables.
  bool waits_midway = false;
  /// Whether it moves an iterator or draws random values.
  bool is_stateful = false;
};

}  // namespace weft::detail
