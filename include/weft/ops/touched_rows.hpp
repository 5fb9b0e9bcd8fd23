#pragma once

#include "weft/ops/row_gradient.hpp"

// The gradient of an embedding goes to other ranks as a dense table. A vector that is positive for the rows that were
// looked up goes with it, so that it can become a gradient by rows again, and an optimizer leaves the other rows alone.
namespace weft::detail {

/// Ones at some checked indices, and zeros elsewhere.
struct MarkRows {
  DType dtype;
  Dim rows;
  WEFT_ATTRIBUTES(dtype, rows)
};

/// The positions at which a vector is not zero.
struct MarkedRows {};

/// The marks of a variable's gradient if that is by rows, and else null.
Edge touched_rows(Edge gradient, Edge variable);

/// A `dense` gradient, which is zero in the rows without marks, in the form that `row_gradient` finds.
Edge by_touched_rows(Edge dense, Edge marks, Edge variable);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/touched_rows.ipp"
#endif
