#pragma once

#include <type_traits>

#include "weft/graph/builder.hpp"

// A value whose shape differs from step to step of a loop is stacked as bytes: its shape, its elements, and padding.
namespace weft::detail {

static_assert(std::is_trivially_copyable_v<Shape>);

/// The value in one step's row of bytes.
struct UnpackValue {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/packed_value.ipp"
#endif
