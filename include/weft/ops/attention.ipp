#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "weft/ops/attention.hpp"
#include "weft/ops/attention_shapes.hpp"
#include "weft/ops/cumsum.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/slice.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/ops/sources.hpp"
#include "weft/ops/transpose.hpp"

// Attention in plain ops.
namespace weft::detail {

/// Multiplies each head of `x` by the head of `shared` that serves its group.
template <class T> Tensor<T> product_by_group(const Tensor<T>& x, const Tensor<T>& shared, bool transposes_shared) {
  const Edge left = edge_of(x), right = edge_of(shared);
  if (left->shape[1] != None && left->shape[1] == right->shape[1])
    return Handles::wrap<Tensor<T>>(add_matmul<T>(left, right, false, transposes_shared));
  const Edge grouped = add_reshape("Reshape", {left, right}, GroupedHeads{});
  const Edge product = add_matmul<T>(grouped, right, false, transposes_shared);
  return Handles::wrap<Tensor<T>>(add_reshape("Reshape", {product, left}, SeparateHeads{}));
}

/// Whether each key is no later than each query. Both count from the end, which aligns their last positions.
template <class T> Tensor<bool> causal_mask(const Tensor<T>& scores) {
  const auto distances_from_end = [&](unsigned axis) -> Tensor<std::int32_t> {
    const StridedSlice along_axis{{0, 0, 0, 0}, {1, 1, 1, 1}, {1, 1, 1, 1}, {.end_mask = 1U << axis}};
    const auto line = Handles::wrap<Tensor<T>>(read_view(edge_of(scores), along_axis));
    return cumsum(ones_like<std::int32_t>(line), {.axis = axis, .reverse = true});
  };
  const Tensor<std::int32_t> of_queries = distances_from_end(2), of_keys = distances_from_end(3);
  return greater_equal(of_keys, of_queries);
}

template <class T> Edge add_attention(const Attention& attrs, const Edges& inputs) {
  const auto swapped = [&](const Tensor<T>& x) { return attrs.heads_first ? x : transpose(x, {0, 2, 1, 3}); };
  const auto key = Handles::wrap<Tensor<T>>(inputs[1]), value = Handles::wrap<Tensor<T>>(inputs[2]);
  const auto checked = Handles::wrap<Tensor<T>>(
      add_reshape("EnsureShape", {inputs.begin(), inputs.begin() + 3}, QueryShape{attrs.heads_first}));

  Tensor<T> scaled;
  if (const Dim features = checked.shape()[3]; attrs.scale || features > 0) {
    scaled = checked * (attrs.scale ? *attrs.scale : 1 / std::sqrt(static_cast<double>(features)));
  } else {
    const Tensor<T> factor = rsqrt(count_along(checked, 3));
    scaled = checked * factor;
  }
  const Tensor<T> queries = swapped(scaled), keys = swapped(key), values = swapped(value);
  Tensor<T> scores = product_by_group(queries, keys, true);
  const auto operand = [like = edge_of(scores)](Edge x) {
    return Handles::wrap(add_reshape("EnsureShape", {x, like}, ScoreOperandShape{}));
  };

  constexpr T hidden = -std::numeric_limits<T>::infinity();
  AnyTensor allowed;
  const auto allow_only = [&](const Tensor<bool>& keys_seen) {
    allowed = allowed ? Tensor<bool>(logical_and(allowed.as<bool>(), keys_seen)) : keys_seen;
  };
  if (attrs.causal) allow_only(causal_mask(scores));
  if (attrs.has_mask) allow_only(operand(inputs.back()).template as<bool>());
  if (attrs.has_bias) {
    const Tensor<T> bias = operand(inputs[3]).template as<T>();
    if (attrs.hides) allow_only(not_equal(bias, hidden));
    scores = scores + bias;
  }
  if (allowed && !attrs.hides) scores = weft::where(allowed.as<bool>(), scores, hidden);
  if (!allowed || !attrs.hides) return edge_of(swapped(product_by_group<T>(nn::softmax(scores), values, false)));

  // The softmax of a row that is all -inf is NaN. Such a row gets constant scores, and then zeros as its result.
  const Tensor<bool> sees_a_key = reduce_any(allowed.as<bool>(), -1, {.keepdims = true});
  const Tensor<T> filler = weft::where(sees_a_key, hidden, T{0});
  scores = weft::where(allowed.as<bool>(), scores, filler);
  const Tensor<T> mixed = product_by_group<T>(nn::softmax(scores), values, false);
  return edge_of(swapped(weft::where(sees_a_key, mixed, T{0})));
}

}  // namespace weft::detail
