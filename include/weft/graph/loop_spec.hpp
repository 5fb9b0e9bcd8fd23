#pragma once

#include <cstddef>
#include <optional>

#include "weft/graph/subgraph.hpp"

namespace weft::detail {

/// A loop. Its body takes the carries and one slice of each sequence, and gives the next carries and values to stack.
/// It ends with the sequences, or else when `condition` of the carries is false.
struct LoopSpec {
  /// What can be stacked over the steps: the body's further results, then, for the gradient, the carries that went
  /// in and the unrepeatable values.
  Edges stacked() const;

  /// Whether one of those is stacked in boxes, since its shape may vary. It may once it can follow from data, as that
  /// of a branch's value does, or from a carry that varies.
  bool is_boxed(std::size_t stack) const;

  bool varies(std::size_t carry) const;

  bool is_sum(std::size_t carry) const;

  bool is_joined(std::size_t result) const;

  std::size_t sequences() const { return body.parameters.size() - carries; }

  Subgraph body;
  std::size_t carries = 0;
  std::optional<Subgraph> condition{};
  /// Whether it starts at the end of the sequences. Stacks are in the order of the sequences either way.
  bool reverse = false;
  bool differentiable = true;
  /// Carries whose next value may overwrite the present one, since the body only adds to them, as its last act.
  List<std::size_t> sums{};
  /// Carries that may take any shape that their parameter allows. The others keep that of their initial value.
  List<std::size_t> varying{};
  /// Results whose rows are joined along the first axis in place of being stacked, so their number may vary. They are
  /// in the order in which the steps ran.
  struct Joined {
    std::size_t result;
    /// For the gradient: where a step's rows lie in the whole.
    Edge positions;
  };
  List<Joined> joined{};
};

/// Adds a parameter for one step's slice of a sequence.
Edge slice_parameter(BodyBuilder& builder, Edge sequence);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/loop_spec.ipp"
#endif
