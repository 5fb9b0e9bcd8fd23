#pragma once

#include <optional>

#include "weft/core/table.hpp"
#include "weft/formula/arithmetic.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/row_joiner.hpp"
#include "weft/ops/sources.hpp"

// The gradient of a look-up touches few rows of its table. Optimizers and `global_norm` find those rows in the graph,
// so the dense tensor is computed only if something else asks for it.
namespace weft::detail {

/// The rows of a tensor that is the gradient of a look-up along axis 0, or a sum or scalar multiple of such.
std::optional<RowGradient> row_gradient(Edge gradient);

/// The rows of a tensor's gradient, which may be null, if it has that form and the graph knows the tensor's shape.
std::optional<RowGradient> row_gradient_of(Edge table, Edge gradient);

/// Numbers the rows of its second input, from its first input on. It also gives the number after the last.
struct RowNumbers {};

/// A gradient of `table` as rows, whatever its form: all rows if it is dense, and none if it is null.
RowGradient all_or_no_rows(Edge gradient, Edge table);

/// The gradient of `table` from the rows that a branch or loop gives, in the form that `row_gradient` finds.
Edge gradient_from_rows(Edge values, Edge indices, Edge table);

/// For each of a vector's indices, the position of the first that equals it.
struct FirstOccurrences {};

/// A tensor with the same nonzero elements as `x`, which is much smaller if `x` is a gradient by rows.
Edge compacted(Edge x);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/row_gradient.ipp"
#endif
