#pragma once

#include <algorithm>

#include "weft/ops/sliding_window.hpp"

// The shape rules of attention. Between its first and last transposes, tensors are [batch, head, position, feature].
namespace weft::detail {

/// The shape of the query, once it has been checked against those of the key and the value.
struct QueryShape {
  Shape operator()(const Shapes& inputs) const {
    const Shape query = four_axes(inputs[0], "the query must be [batch, position, head, feature]");
    const Shape key = four_axes(inputs[1], "the key must be [batch, position, head, feature]");
    const Shape value = four_axes(inputs[2], "the value must be [batch, position, head, feature]");
    const int head_axis = heads_first ? 1 : 2;
    if (!key.with(3, None).is_compatible_with(value))
      fail("a key of shape ", key, " and a value of shape ", value, " may differ only in their features");
    const Shape shared{std::max(key[0], value[0]), None, None, key[3]};
    if (!query.is_compatible_with(shared))
      fail("a query of shape ", query, " and a key of shape ", key, " differ in their batch or their features");
    const Dim heads = query[head_axis], groups = std::max(key[head_axis], value[head_axis]);
    if (heads > 0 && groups != None && (groups == 0 || heads % groups != 0))
      fail("the query's ", heads, " heads are not a multiple of the key's ", groups);
    return query.merge_with(shared);
  }

  bool heads_first = false;
  WEFT_ATTRIBUTES(heads_first)
};

/// The shape of a mask or a bias, once it is known to broadcast to that of the scores.
struct ScoreOperandShape {
  Shape operator()(const Shapes& inputs) const {
    const Shape& scores = inputs[1];
    const auto both = try_broadcast(inputs[0], scores);
    if (inputs[0].rank() == 0 || !both || !both->is_compatible_with(scores)) {
      fail("a mask or bias needs an axis of keys, and must broadcast to [batch, heads, queries, keys], which is ",
           scores, ", but has shape ", inputs[0]);
    }
    return inputs[0];
  }
};

/// Stacks the rows of all heads that share a head of the second input, so that one product serves the whole group.
struct GroupedHeads {
  Shape operator()(const Shapes& inputs) const {
    const Shape& x = inputs[0];
    const Dim groups = inputs[1][1];
    const Dim per_group = x[1] == None || groups == None ? None : x[1] / std::max<Dim>(groups, 1);
    return {x[0], groups, size_product(per_group, x[2]), x[3]};
  }
};

/// Undoes `GroupedHeads`: the second input lends its heads and positions.
struct SeparateHeads {
  Shape operator()(const Shapes& inputs) const { return inputs[1].with(3, inputs[0][3]); }
};

}  // namespace weft::detail
