#pragma once

#include "weft/graph/builder.hpp"

namespace weft::detail {

/// What a run is asked for.
struct Request {
  Edges fetches;
  /// Nodes to run for their effects.
  Nodes targets;
  Edges feeds;

  friend bool operator==(const Request&, const Request&) = default;
};

}  // namespace weft::detail
