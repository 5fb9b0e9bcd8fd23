#pragma once

#include <optional>

#include "weft/ops/integer_arguments.hpp"

// A carrier is a tensor that is there only for its shape; its memory is never touched. An op that takes sizes as
// tensors reads the shape of a carrier, and so is an ordinary op whose shape rule sees only shapes.
namespace weft::detail {

/// A carrier of the shape that the first input lists. If there is a second input, one size may be -1, so that the two
/// have equally many elements.
struct WithShape {};

/// A carrier whose sizes follow from its inputs' shapes, so that it does not end a stage. Size `i` is `numbers[i]` plus
/// that of axis `axes[i]` of input `sources[i]`, or only the number if the source is -1.
struct BorrowedShape {
  /// Adds a size, and to `inputs` the tensor that lends it.
  void add(const KnownInteger& size, Edges& inputs, Dim plus = 0);

  IntegerList numbers{}, sources{}, axes{};
  /// Whether a number may be -1, so that the result has as many elements as the first input.
  bool reshapes = false;
  WEFT_ATTRIBUTES(numbers, sources, axes, reshapes)
};

/// Whether the graph knows a size's value, or a tensor that has it.
inline bool is_traced(const KnownInteger& size) { return size.value || size.size_of != nullptr; }

/// A carrier of a listed shape, with all that the graph knows of it. With `reshaped`, one size may be -1.
Edge carrier_of(const IntegerArguments& sizes, GraphStore& graph, Edge reshaped = nullptr);

/// A carrier with one axis.
Edge carrier_of_length(const IntegerArgument& length, GraphStore& graph);

/// Adds a carrier, which nothing may be fed in place of.
Edge add_carrier(GraphStore& graph, OpPtr op, Edges inputs, const Shape& known = Shape::unknown());

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/shape_carrier.ipp"
#endif
