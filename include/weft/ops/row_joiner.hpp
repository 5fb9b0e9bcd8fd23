#pragma once

#include <cstddef>
#include <optional>

#include "weft/graph/builder.hpp"

namespace weft::detail {

/// A gradient that is zero but for the `values` that add up at the checked `indices`, a vector.
struct RowGradient {
  Edge values, indices;
  /// What the dense gradient would have waited for.
  Nodes control_inputs;
};

/// A summand of a gradient, and the ops that scale it, outermost first.
struct ScaledTerm {
  Edge term;
  Nodes scalings;
};

/// Which input a node multiplies or divides by a scalar, if it does.
std::optional<std::size_t> scaled_input(const Node& node);

/// A second base of the op that scatters a look-up's gradient. `row_gradient` joins rows through it, so that a
/// header-only program with no look-up does not compile the ops for that.
class RowJoiner {
 public:
  RowJoiner() = default;
  RowJoiner(const RowJoiner&) = delete;
  RowJoiner& operator=(const RowJoiner&) = delete;
  virtual ~RowJoiner() = default;

  WEFT_INLINE virtual RowGradient joined_rows(const List<ScaledTerm>& scatters, const Shape& table,
                                              Nodes control_inputs) const;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/row_joiner.ipp"
#endif
