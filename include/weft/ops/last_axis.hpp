#pragma once

#include "weft/ops/reshape.hpp"

// Reshapes that split or join the last axis, whatever is known of the others.
namespace weft::detail {

/// Splits the last axis into two, of which one may be `None` to be worked out.
struct SplitLastAxis {
  Shape operator()(const Shapes& inputs) const {
    const Shape& shape = inputs[0];
    const Dim size = shape[-1], given = outer == None ? inner : outer;
    if (size != None && size % given != 0) fail("the last axis of shape ", shape, " is not a multiple of ", given);
    const Dim rest = size == None ? None : size / given;
    return join_shapes(without_axis(shape, -1), outer == None ? Shape{rest, inner} : Shape{outer, rest});
  }

  Dim outer, inner;
  WEFT_ATTRIBUTES(outer, inner)
};

struct JoinLastAxes {
  Shape operator()(const Shapes& inputs) const {
    const Shape& shape = inputs[0];
    return without_axis(shape, -1).with(-1, Shape{shape[-2], shape[-1]}.num_elements());
  }
};

/// `[batch, ..., channels]` as `[batch, pixels, groups, channels of a group]`.
struct ChannelGroups {
  Shape operator()(const Shapes& inputs) const {
    const Shape& shape = inputs[0];
    if (shape.has_rank() && shape.rank() < 2) fail("the input must be [batch, ..., channels], but has shape ", shape);
    if (groups < 1 || (shape[-1] != None && shape[-1] % groups != 0))
      fail("cannot split the channels of shape ", shape, " into ", groups, " equal groups");
    return {shape[0], sub_shape(shape, 1, shape.rank() - 1).num_elements(), groups,
            shape[-1] == None ? None : shape[-1] / groups};
  }

  Dim groups;
  WEFT_ATTRIBUTES(groups)
};

}  // namespace weft::detail
