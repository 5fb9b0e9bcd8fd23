#pragma once

#include "weft/ops/gather.hpp"
#include "weft/ops/slice.hpp"

// The ops behind `x[i]`.
namespace weft::detail {

/// Its first input, a scalar, as an int64 row number of its second. A negative one counts from the end.
struct RowIndex {};

Edge add_subscript(Edge x, const Subscript& index);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/subscript.ipp"
#endif
