#pragma once

#include "weft/graph/builder.hpp"

// The gradient of an array of tensors is another such array, in which an element that is absent counts as zero.
namespace weft::detail {

struct AddVariants {};

/// Arrays with no elements, in the shape of its input.
struct ZeroVariants {};

/// The sum of two gradients of a floating or variant tensor.
Edge add_gradients(Edge a, Edge b);

Edge zero_gradient(Edge like);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/variant.ipp"
#endif
