#pragma once

#include "weft/graph/constant.hpp"

// Broadcasting to another tensor's shape, and summing back to it: each is the other's gradient.
namespace weft::detail {

void require_broadcasts_to(const Shape& small, const Shape& full);

/// Repeats its first input to fill the shape of its second.
struct BroadcastLike {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

/// Sums its first input down to the shape of its second.
struct SumLike {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

bool surely_same_shape(Edge a, Edge b);

/// Sums a floating tensor over the axes along which `like` would broadcast to it.
Edge sum_like(Edge x, Edge like);

Edge broadcast_like(Edge x, Edge like, Name name = {});

/// A tensor of `like`'s dtype and shape that is `value` throughout.
Edge full_like(Edge like, double value);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/broadcasting.ipp"
#endif
