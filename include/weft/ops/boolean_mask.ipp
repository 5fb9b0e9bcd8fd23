#pragma once

#include "weft/ops/boolean_mask.hpp"
#include "weft/ops/integer_arguments.hpp"

namespace weft::detail {

WEFT_INLINE Shape MergedMaskedAxes::operator()(const Shapes& inputs) const {
  const Shape &x = inputs[0], &mask = inputs[1];
  if (mask.rank() == 0) fail("a mask cannot be a scalar");
  if (!x.has_rank() || !mask.has_rank()) return Shape::unknown();
  const int first = normalize_axis(axis, x), last = first + mask.rank();
  if (last > x.rank() || !sub_shape(x, first, last).is_compatible_with(mask))
    fail("a mask of shape ", mask, " does not fit shape ", x, " from axis ", axis, " on");
  return join_shapes(join_shapes(sub_shape(x, 0, first), {sub_shape(x, first, last).num_elements()}),
                     sub_shape(x, last, x.rank()));
}

WEFT_INLINE Edge add_boolean_mask(Edge x, Edge mask, Dim axis, Name name) {
  const Edge merged = add_reshape("Reshape", {x, mask}, MergedMaskedAxes{axis});
  // Counted from the end, the merged axis is as far as the mask's last was.
  if (axis < 0 && !mask->shape.has_rank())
    fail_in(*x->node->graph, "a negative axis needs the rank of the mask; use set_shape");
  const Lookup lookup{axis < 0 ? axis + mask->shape.rank() - 1 : axis};
  const Edge column = add_node(op_for(TruePositions{}), {add_reshape_to(mask, {None}, {})}, {}).output();
  return add_gather(merged, check_indices(add_reshape_to(column, {None}, {}), merged, lookup), lookup, name);
}

}  // namespace weft::detail
