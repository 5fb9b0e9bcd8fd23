#pragma once

#include <cstdint>

#include "weft/graph/builder.hpp"

// The ops on arrays of tensors. Those that read or write take an input `places`, which says how a tensor is cut into
// elements.
namespace weft::detail {

enum class Places : std::uint8_t {
  indices,  ///< the tensor has the indices' axes, and then an element's
  lengths,  ///< the tensor is the first elements joined along their first axis, which has these lengths
};

/// An array whose size is its input.
struct NewArray {
  DType dtype;
  bool dynamic_size, infer_shape;
  Shape element_shape;
  WEFT_ATTRIBUTES(dtype, dynamic_size, infer_shape, element_shape)
};

struct ArraySize {};

/// The places of all elements of an array, whose `size` may be `None`.
struct AllPlaces {
  Places places;
  Dim size;
  Shape element_shape;
  WEFT_ATTRIBUTES(places, size, element_shape)
};

/// Takes an array, places and a tensor, and gives the array with the tensor's pieces at those places.
struct WriteArray {
  Places places;
  WEFT_ATTRIBUTES(places)
};

/// Takes an array and places, and gives the tensor of the elements there.
struct ReadArray {
  DType dtype;
  Places places;
  Shape element_shape;
  WEFT_ATTRIBUTES(dtype, places, element_shape)
};

/// `ReadArray` of a gradient, in the shape of a third input.
struct ReadArrayGradient {
  DType dtype;
  Places places;
  WEFT_ATTRIBUTES(dtype, places)
};

/// The gradient of a read: takes places and a tensor, and gives an array in which the pieces of one place add up.
struct CollectArray {
  Places places;
  WEFT_ATTRIBUTES(places)
};

/// The gradient of a write: the array without the elements at some places.
struct EraseArray {
  Places places;
  WEFT_ATTRIBUTES(places)
};

/// A loop stacks a value whose shape differs from step to step in boxes: arrays with that value as their one element.
Edge unbox(Edge box, DType dtype, const Shape& shape);

/// The gradient of `value` from that of its box.
Edge unbox_gradient(Edge gradient, Edge value);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/array_access.ipp"
#endif
