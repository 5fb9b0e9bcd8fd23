#pragma once

#include "weft/layers/attention.hpp"
#include "weft/layers/core.hpp"
#include "weft/ops/last_axis.hpp"

namespace weft::detail {

template <class T>
Tensor<T> attention_layer(const Tensor<T>& query, const Tensor<T>& key, const Tensor<T>& value, Dim num_heads,
                          const layers::MultiHeadAttentionOptions& options, Location where) {
  const LayerScope scope(query, "multi_head_attention", options.name, options.reuse, where);
  const Dim features = scope.depth_of(query, 3, 3), heads = scope.positive(num_heads, "num_heads");
  const Dim groups = scope.positive(options.num_key_value_heads.value_or(heads), "num_key_value_heads");
  if (!options.head_size && features % heads != 0) {
    fail("multi_head_attention cannot split ", features, " features into ", heads, " heads; give a head_size (at ",
         where, ")");
  }
  const Dim head_size = scope.positive(options.head_size.value_or(features / heads), "head_size");

  // Every member is given, so that an ArgScope for dense layers does not reach these.
  const auto project = [&](const Tensor<T>& x, Dim units, const char* name) {
    scope.depth_of(x, 3, 3);
    return layers::dense(x, units,
                         {{},
                          {},
                          options.use_bias,
                          options.kernel_initializer,
                          options.bias_initializer,
                          options.kernel_regularizer,
                          options.bias_regularizer,
                          options.trainable,
                          name,
                          Reuse::no},
                         where);
  };
  const auto heads_of = [&](const Tensor<T>& x, Dim count, const char* name) {
    const Tensor<T> projected = project(x, size_product(count, head_size), name);
    return Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(projected)}, SplitLastAxis{count, None}));
  };
  const Tensor<T> queries = heads_of(query, heads, "query"), keys = heads_of(key, groups, "key");
  const Tensor<T> values = heads_of(value, groups, "value");
  const Tensor<T> mixed = nn::attention(
      queries, keys, values, {.mask = options.mask, .bias = options.attention_bias, .causal = options.causal}, where);
  return project(Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(mixed)}, JoinLastAxes{})),
                 scope.positive(options.output_size.value_or(features), "output_size"), "output");
}

}  // namespace weft::detail
