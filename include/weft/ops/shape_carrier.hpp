#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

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

/// A size as an op gets it: a number for its attributes, or else `None` and a carrier with one axis as its last input.
struct Length {
  Edges after(Edges inputs) const {
    if (carrier != nullptr) inputs.push_back(carrier);
    return inputs;
  }

  Dim number = None;
  Edge carrier = nullptr;
};

inline Length length_of(Dim number) { return {number}; }
Length length_of(const IntegerArgument& length);
template <IndexTensor X> Length length_of(const X& length) { return length_of(IntegerArgument(length)); }

/// In a shape rule, the size that `Length` has given an op with so many `other_inputs`. `what` names it for an error.
Dim given_length(Dim number, const Shapes& inputs, std::size_t other_inputs, const char* what);

/// A `Shape`, or a list with tensors. Only a program that passes tensors compiles the code for them.
class ShapeArgument {
 public:
  ShapeArgument() = default;
  ShapeArgument(const Shape& shape) : shape_(shape) {}
  ShapeArgument(std::initializer_list<AnyInteger> sizes) {
    for (const AnyInteger size : sizes) shape_.push_back(size.value);
  }
  template <IntegerRange Sizes> ShapeArgument(const Sizes& sizes) : shape_(sizes) {}
  template <IndexTensor X> ShapeArgument(const X& vector) : ShapeArgument(Listed{}, vector) {}
  template <IndexTensor X> ShapeArgument(const std::vector<X>& scalars) : ShapeArgument(Listed{}, scalars) {}
  template <IndexTensor X> ShapeArgument(std::initializer_list<X> scalars) : ShapeArgument(std::vector<X>(scalars)) {}
  template <class... Xs>
    requires MixedIntegers<Xs...>
  ShapeArgument(const Xs&... items) : ShapeArgument(Listed{}, TensorIntegers(items...)) {}

  bool has_tensors() const { return carrier_of_ != nullptr; }
  /// The graph of its tensors, or else the default one.
  GraphStore& graph() const { return listed_.graph(); }
  /// The shape as numbers, which is unknown if it has tensors.
  const Shape& numbers() const { return shape_; }
  Edge carrier() const { return carrier_of_(listed_, graph(), nullptr); }

 private:
  struct Listed {};

  ShapeArgument(Listed /*tag*/, IntegerArguments listed)
      : shape_(Shape::unknown()), listed_(std::move(listed)), carrier_of_(&carrier_of) {}

  Shape shape_;
  IntegerArguments listed_;
  Edge (*carrier_of_)(const IntegerArguments&, GraphStore&, Edge) = nullptr;
};

/// Adds a carrier, which nothing may be fed in place of.
Edge add_carrier(GraphStore& graph, OpPtr op, Edges inputs, const Shape& known = Shape::unknown());

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/shape_carrier.ipp"
#endif
